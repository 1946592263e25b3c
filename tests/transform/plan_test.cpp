#include <mobius/plan.hpp>

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/compare.hpp"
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
}

TEST_CASE("A plan for Fit is decoded from its stored masks, whichever they are") {
  const mobius::Spectrum truth = support::low_degree(30, 10, 2, 1);
  mobius::Plan plan = mobius::plan(30, mobius::Fit{}, {.budget = 300});
  plan.masks = support::uniform_masks(30, 300, 9);
  const mobius::Result unchecked = mobius::decode(plan, answer_shuffled(plan.masks, truth));
  CHECK(support::compare(unchecked.spectrum, truth).within(1e-9));
  CHECK(unchecked.status == mobius::Status::approximate);

  support::Random random(2);
  for (int i = 0; i < 400; ++i) random.fill(plan.masks.emplace_back(30), random.uniform());
  const mobius::Result checked = mobius::decode(plan, answer_shuffled(plan.masks, truth));
  CHECK(support::compare(checked.spectrum, truth).within(1e-9));
  CHECK(checked.status == mobius::Status::exact);
  CHECK(checked ==
        mobius::decode(plan, answer_shuffled({plan.masks.rbegin(), plan.masks.rend()}, truth)));
}

TEST_CASE("A plan is decoded without its missing answers, which are counted") {
  const mobius::Spectrum truth = support::low_degree(200, 40, 4, 1);
  const mobius::Plan plan = mobius::plan(200, mobius::Peeling{.sparsity = 40, .max_degree = 4});
  const auto empty = std::ranges::find(plan.masks, Mask(200)) - plan.begin();
  const auto last = std::ssize(plan) - 1;
  using Positions = std::vector<std::ptrdiff_t>;  // descending
  for (const Positions& lost :
       {Positions{0}, Positions{empty}, Positions{empty + 5}, Positions{last / 2}, Positions{last},
        Positions{4000, 3000, 2001, 2000, 1000}}) {
    CAPTURE(lost);
    std::vector<Mask> masks = plan.masks;
    for (const std::ptrdiff_t i : lost) masks.erase(masks.begin() + i);
    const mobius::Result result = mobius::decode(plan, answer_shuffled(masks, truth));
    CHECK(result.status == mobius::Status::exact);
    CHECK(support::compare(result.spectrum, truth).within(1e-9));
    CHECK(std::cmp_equal(result.queries, masks.size()));
    CHECK_THAT(result.advice, ContainsSubstring("lack " + std::to_string(lost.size()) + " of") &&
                                  ContainsSubstring("number " + std::to_string(lost.back())));
  }
  CHECK_THROWS_WITH(mobius::decode(plan, Samples(200)), ContainsSubstring("none of the plan's"));
  CHECK_THROWS_WITH(mobius::decode(plan, Samples(5)), ContainsSubstring("5 features"));
}

TEST_CASE("A table with a gap is fitted") {
  const mobius::Spectrum truth = support::low_degree(8, 6, 2, 1);
  const mobius::Plan plan = mobius::plan(8, mobius::Dense{});
  const mobius::Result result =
      mobius::decode(plan, answer_shuffled({plan.begin() + 1, plan.end()}, truth));
  CHECK(support::compare(result.spectrum, truth).within(1e-9));
  CHECK_THAT(result.advice, ContainsSubstring("lack 1 of the plan's 256"));
}

TEST_CASE("Noise that was not declared is noticed, and gives no false term") {
  const std::int64_t degree = GENERATE(2, 3);  // small masks alone, or groups too
  const mobius::Spectrum truth = support::low_degree(40, 8, degree, 1);
  const mobius::Plan plan = mobius::plan(40, mobius::Peeling{.sparsity = 8, .max_degree = degree});
  support::Random random(1);
  const auto decode_under = [&](double noise) {
    const auto f = [&](const Mask& mask) { return truth(mask) + noise * random.normal(); };
    return mobius::decode(plan, answer_shuffled(plan.masks, f));
  };
  const mobius::Result slight = decode_under(1e-3);
  CHECK(slight.status == mobius::Status::approximate);
  CHECK(support::compare(slight.spectrum, truth).within(1e-2));
  CHECK((slight.noise > 0.5e-3 && slight.noise < 5e-3));
  CHECK_THAT(slight.advice, ContainsSubstring("noise"));
  CHECK(support::compare(decode_under(0.5).spectrum, truth).spurious == 0);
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
  plan.masks.erase(plan.masks.begin() + 300);
  CHECK_THROWS_WITH(mobius::decode(plan, samples), ContainsSubstring("was changed"));
}
