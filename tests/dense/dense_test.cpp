#include <mobius/dense/dense.hpp>

#include <bit>
#include <cmath>
#include <stdexcept>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/compare.hpp"
#include "support/data.hpp"
#include "support/synthetic.hpp"

using Catch::Matchers::ContainsSubstring;
using mobius::Dense;
using mobius::Mask;
using mobius::Result;
using mobius::Spectrum;
using mobius::Status;

TEST_CASE("Dense gives the alternating sums that define the transform") {
  const std::size_t n = GENERATE(0U, 1U, 2U, 7U);
  support::Random random(n);
  support::Table f{std::vector<double>(std::size_t{1} << n)};
  for (double& value : f.values) value = random.normal();

  const Result result = mobius::transform(f, n, Dense{});
  CHECK(result.status == Status::exact);
  CHECK(result.queries == std::ssize(f.values));
  CHECK(result.rounds == 1);
  REQUIRE(result.spectrum.size() == f.values.size());
  for (const mobius::Term& term : result.spectrum) {
    std::size_t k = 0;
    for (const int i : term.features) k |= std::size_t{1} << i;
    double sum = 0;
    for (std::size_t m = 0; m <= k; ++m) {
      if ((m & ~k) == 0) sum += (std::popcount(k ^ m) % 2 == 0 ? 1 : -1) * f.values[m];
    }
    CHECK(std::abs(term.value - sum) < 1e-12);
  }
}

TEST_CASE("Dense tells terms from single-precision rounding, also once it is averaged") {
  const Spectrum truth = support::low_degree(12, GENERATE(18U, 100U), 5, GENERATE(1U, 2U, 3U));
  const int rows = GENERATE(1, 10);
  const auto f = [&](const Mask& mask) {
    double sum = 0;
    for (int row = 0; row < rows; ++row) {
      sum += static_cast<float>(truth(mask) + 0.137 * (row - (rows - 1) / 2.0));
    }
    return sum / rows;
  };
  const Result result = mobius::transform(f, 12, Dense{});
  CHECK(result.status == Status::exact);
  CHECK(support::compare(result.spectrum, truth).within(1e-4));
}

TEST_CASE("Dense keeps small terms that are real") {
  SECTION("beside large ones") {
    Spectrum truth = support::low_degree(12, 20, 2, 1);
    for (const auto& term : support::low_degree(12, 20, 4, 2)) {
      truth.add(term.features, 1e-8 * (2 + term.value));
    }
    CHECK(support::compare(mobius::transform(truth, 12, Dense{}).spectrum, truth).within(1e-13));
  }
  SECTION("in whole numbers that happen to fit a float") {
    const auto f = [](const Mask& m) { return (m[0] ? 10'000'000 : 0) + (m[1] ? 1 : 0); };
    CHECK(mobius::transform(f, 2, Dense{}).spectrum.coefficient({1}) == 1);
  }
  SECTION("in a smooth function") {
    const auto f = [](const Mask& m) { return std::pow(1.01, m.count()); };
    const double found = mobius::transform(f, 10, Dense{}).spectrum.coefficient({0, 1, 2, 3, 4});
    CHECK(std::abs(found - 1e-10) < 1e-13);
  }
}

TEST_CASE("A tolerance that rivals the spread of f gives no exact result") {
  const auto f = [](const Mask& m) { return 1e9 + 1e-3 * static_cast<double>(m.count()); };
  const Result result = mobius::transform(f, 4, Dense{}, {.tolerance = 1});
  CHECK(result.status == Status::approximate);
  CHECK_THAT(result.advice, ContainsSubstring("tolerance"));
  CHECK(mobius::transform(f, 4, Dense{}).spectrum.size() == 5);
}

TEST_CASE("Dense names its limit and its least budget before any call") {
  const auto f = [](const Mask&) -> double { throw std::logic_error("called"); };
  CHECK_THROWS_WITH(mobius::transform(f, 60, Dense{}), ContainsSubstring("limit is n = 26"));
  CHECK_THROWS_WITH(mobius::transform(f, 10, Dense{}, {.budget = 1023}),
                    ContainsSubstring("at least 1024"));
}

TEST_CASE("A stopped Dense run returns the true terms of the features that it covered") {
  const Spectrum truth = support::low_degree(10, 40, 2, 5);
  const auto stop = [](const mobius::Progress& progress) {
    return progress.queries >= 100 ? mobius::Action::stop : mobius::Action::proceed;
  };
  const Result result = mobius::transform(truth, 10, Dense{}, {.progress = stop});
  CHECK(result.status == Status::approximate);
  CHECK(result.stop == mobius::Stop::requested);
  CHECK(result.queries == 100);
  Spectrum covered(10);
  for (const auto& term : truth) {
    if (term.features.back() < 6) covered.add(term.features, term.value);
  }
  CHECK(support::compare(result.spectrum, covered).within(1e-12));
}
