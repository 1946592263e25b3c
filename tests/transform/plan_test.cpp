#include <mobius/plan.hpp>

#include <cmath>
#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/synthetic.hpp"

using Catch::Matchers::ContainsSubstring;
using mobius::Mask;
using mobius::Samples;

namespace {

template <class F>
Samples answer_shuffled(std::vector<Mask> masks, const F& f) {
  support::Random(1).shuffle(masks);
  Samples samples(masks.front().size());
  for (const Mask& mask : masks) samples.add(mask, f(mask));
  return samples;
}

}  // namespace

TEST_CASE("Decoding shuffled answers gives what transform gives") {
  const auto check = [](const auto& f, std::size_t n, auto method, const mobius::Options& options) {
    const mobius::Plan plan = mobius::plan(n, method, options);
    const mobius::Result result = mobius::decode(plan, answer_shuffled(plan.masks, f));
    CHECK(result == mobius::transform(f, n, method, options));
    CHECK(std::cmp_equal(result.queries, plan.size()));
    CHECK(result.rounds == 1);
  };
  const mobius::Spectrum wide = support::low_degree(70, 30, 3, 1);
  const auto smooth = [&](const Mask& mask) { return std::tanh(wide(mask)); };
  check(support::forest(8, 3, 3, 1), 8, mobius::Dense{}, {});
  check(wide, 70, mobius::Peeling{.sparsity = 30, .max_degree = 3}, {.seed = 5});
  check(smooth, 70, mobius::Peeling{.sparsity = 30, .max_degree = 3}, {});
  check(wide, 70, mobius::Fit{.adaptive = false}, {.budget = 700});
  check(smooth, 70, mobius::Fit{.adaptive = false}, {.budget = 300});
}

TEST_CASE("Missing answers are counted, and the first is named") {
  const mobius::Plan plan = mobius::plan(4, mobius::Dense{});
  Samples samples(4);
  for (const Mask& mask : plan) {
    if (!(mask[0] && mask[2])) samples.add(mask, 1);
  }
  CHECK_THROWS_WITH(mobius::decode(plan, samples),
                    ContainsSubstring("lack 4 of") && ContainsSubstring("{0, 2}"));
  CHECK_THROWS_WITH(mobius::decode(plan, Samples(5)), ContainsSubstring("5 features"));
}

TEST_CASE("Repeats are averaged, and samples that contradict the spectrum are not ignored") {
  const mobius::Spectrum truth = support::low_degree(40, 5, 2, 1);
  const mobius::Plan plan = mobius::plan(40, mobius::Peeling{.sparsity = 5, .max_degree = 2});
  Samples samples = answer_shuffled(plan.masks, truth);
  samples.add(plan[3], truth(plan[3]));
  CHECK(mobius::decode(plan, samples).status == mobius::Status::exact);

  SECTION("a repeat") {
    samples.add(plan[3], truth(plan[3]) + 1);
    samples.add(plan[3], truth(plan[3]) - 1);
    const mobius::Result result = mobius::decode(plan, samples);
    CHECK(result.status == mobius::Status::approximate);
    CHECK(std::abs(result.noise - std::sqrt(2.0 / 3)) < 1e-12);
    CHECK(result.spectrum.size() == 5);
  }
  SECTION("a mask outside the plan") {
    samples.add(support::uniform_masks(40, 1, 7)[0], 100);
    CHECK(mobius::decode(plan, samples).status == mobius::Status::approximate);
  }
}

TEST_CASE("A plan that was changed is refused") {
  mobius::Plan plan = mobius::plan(40, mobius::Peeling{.sparsity = 5, .max_degree = 2});
  const Samples samples = answer_shuffled(plan.masks, mobius::Spectrum(40));
  ++plan.options.seed;
  CHECK_THROWS_WITH(mobius::decode(plan, samples), ContainsSubstring("was changed"));
}

TEST_CASE("A plan's masks never change, since saved plans are decoded by building them again") {
  // The same with g++ and libstdc++, and with Clang, libc++ and -march=native.
  const auto digest = [](const mobius::Plan& plan) {
    std::uint64_t sum = 0;
    for (const Mask& mask : plan) {
      sum = mobius::detail::mix(sum + mobius::detail::fingerprint(mask.words()).low);
    }
    return sum;
  };
  using mobius::Fit;
  using mobius::Peeling;
  using mobius::plan;
  CHECK(digest(plan(70, Peeling{.sparsity = 30})) == 0xd37a0d88e5689b47);
  CHECK(digest(plan(200, Peeling{.sparsity = 100, .max_degree = 5, .distinct_values = true},
                    {.seed = 3})) == 0x8eb92e9fb900ac7c);
  CHECK(digest(plan(20, Peeling{.sparsity = 10, .max_degree = 2, .noise = 0.1})) ==
        0x4c8d3ffcd901c318);
  CHECK(digest(plan(70, Fit{}, {.budget = 100})) == 0x0debf0c49d1f6f96);
  CHECK(digest(plan(20, Fit{}, {.budget = 100, .weighting = mobius::Weighting::shapley})) ==
        0x724fc4431c922ff1);
}
