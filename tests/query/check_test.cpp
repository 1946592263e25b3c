#include <mobius/query/check.hpp>

#include <cmath>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include "support/synthetic.hpp"

using mobius::Mask;
using mobius::detail::Oracle;
using mobius::detail::refer_to;

TEST_CASE("Check masks hit a pattern at the documented rate") {
  const mobius::Spectrum f(200);
  const Oracle oracle(refer_to(f), 200, {});
  support::Random random(1);
  const std::vector<Mask> masks = mobius::detail::draw_checks(oracle, 16'000, random);
  CHECK(masks[0].count() == 0);
  CHECK(masks[1].count() == 200);
  const auto hits = std::ranges::count_if(
      masks, [](const Mask& m) { return m[3] && m[70] && m[150] && !m[4] && !m[71] && !m[199]; });
  CHECK(std::abs(hits - 14'000 / 140) < 35);  // 3! 3! / 7! = 1 / 140, of seven in eight
}

TEST_CASE("Check masks tell two very large terms apart") {
  constexpr std::size_t n = 4000;
  const mobius::Spectrum none(n);
  const Oracle oracle(refer_to(none), n, {});
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    support::Random random(seed);
    mobius::Spectrum pair(n);
    Mask features(n);
    for (const double value : {1, -1}) {
      random.fill_count(features, 1000);
      pair.add(features.features(), value);
    }
    const std::vector<Mask> masks = mobius::detail::draw_checks(oracle, 256, random);
    CHECK(std::ranges::any_of(masks, [&](const Mask& mask) { return pair(mask) != 0; }));
  }
}

TEST_CASE("Check masks are new, and at small n they are all that is left") {
  const mobius::Spectrum f(6);
  Oracle oracle(refer_to(f), 6, {});
  oracle.ask(support::uniform_masks(6, 30, 1));
  const std::int64_t left = oracle.unasked();
  support::Random random(1);
  const std::vector<Mask> masks = mobius::detail::draw_checks(oracle, 256, random);
  CHECK(std::ssize(masks) == left);
  oracle.ask(masks);
  CHECK(oracle.queries() == 64);
}

TEST_CASE("Shapley-kernel sizes fall as 1 / (s (n - s))") {
  constexpr std::size_t n = 12;
  support::Random random(2);
  std::vector<double> seen(n + 1);
  for (int i = 0; i < 100'000; ++i) ++seen[mobius::detail::draw_shapley_size(n, random)];
  CHECK(seen[0] + seen[n] == 0);
  for (std::size_t s = 1; s < n; ++s) {
    CHECK(std::abs(seen[s] * static_cast<double>(s * (n - s)) / (seen[1] * (n - 1)) - 1) < 0.06);
  }
}

TEST_CASE("R² follows its definition at any scale and offset") {
  using mobius::detail::r_squared;
  for (const double scale : {1e-200, 1.0, 1e200}) {
    const std::vector values{1e6 * scale, (1e6 + 2) * scale, (1e6 + 4) * scale};
    const std::vector predictions{(1e6 + 1) * scale, (1e6 + 2) * scale, (1e6 + 3) * scale};
    CHECK(std::abs(r_squared(values, predictions) - 0.75) < 1e-9);
  }
  CHECK(r_squared(std::vector{2.0, 2.0}, std::vector{2.0, 2.0}) == 1);
  CHECK(r_squared(std::vector{2.0, 2.0}, std::vector{2.0, 3.0}) == 0);
}

TEST_CASE("Single precision shows in the bits, but counts and short fractions are not rounded") {
  const auto looks_single = [](std::initializer_list<double> values) {
    mobius::detail::Precision precision;
    for (const double value : values) precision.observe(value);
    return precision.looks_single();
  };
  CHECK(looks_single({0.0, 0.1F, 0.7F}));
  CHECK(looks_single({1.1e12F, 3.3e12F}));
  CHECK_FALSE(looks_single({0.1F, 0.7}));
  CHECK_FALSE(looks_single({1, 16'777'215}));
  CHECK_FALSE(looks_single({0.5, 1000.125}));
  CHECK_FALSE(looks_single({1e300}));
}
