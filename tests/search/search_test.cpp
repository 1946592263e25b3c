#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/search/search.hpp>

#include "support/compare.hpp"
#include "support/synthetic.hpp"

namespace {

using mobius::Mask;
using mobius::Result;
using mobius::Search;
using mobius::Spectrum;
using mobius::Status;
using mobius::Stop;

Result search_for(const Spectrum& truth, const mobius::Options& options = {}) {
  return mobius::transform(support::batched(truth), truth.n(), Search{}, options);
}

Result require_exact(const Spectrum& truth, double tolerance = 1e-10) {
  Result result = search_for(truth);
  const support::Difference difference = support::compare(result.spectrum, truth);
  CAPTURE(difference.missing, difference.spurious, difference.largest, result.queries);
  REQUIRE(result.status == Status::exact);
  REQUIRE(difference.within(tolerance));
  return result;
}

Spectrum staircase(std::size_t n) {
  Spectrum spectrum(n);
  for (std::size_t i = 0; i < n; ++i) spectrum.add({i}, static_cast<double>(i + 1));
  return spectrum;
}

double true_r2(const Spectrum& found, const Spectrum& truth) {
  const std::vector<Mask> masks = support::uniform_masks(truth.n(), 2000, 1);
  return mobius::detail::r_squared(mobius::evaluate(truth, masks), mobius::evaluate(found, masks));
}

double in_single(double value) {
  return static_cast<double>(static_cast<float>(value));
}

double parity(const Mask& mask) {
  return static_cast<double>(mask.count() % 2);
}

}  // namespace

TEST_CASE("Search finds an additive function at any scale and offset") {
  require_exact(staircase(50));
  require_exact(support::rescaled(staircase(50), 1e-20), 1e-30);
  require_exact(support::rescaled(staircase(50), 1e12), 1e2);
  require_exact(support::rescaled(staircase(50), 1, 1e9));
  require_exact(support::rescaled(staircase(50), 1e-3, 1e9), 1e-6);
  require_exact(support::rescaled(support::forest(20, 10, 4, 1), 1e-300), 1e-310);
  require_exact(support::rescaled(support::forest(20, 10, 4, 1), 1e300), 1e290);
}

TEST_CASE("Search finds nested and cancelling terms") {
  const std::size_t n = GENERATE(3U, 9U, 70U);
  Spectrum nested(n);
  nested.add({0}, 1);
  nested.add({0, 1}, 1);
  nested.add({0, 1, 2}, 1);
  require_exact(nested);
  Spectrum cancelling(n);
  cancelling.add({0, 1}, 1);
  cancelling.add({0, 2}, -1);
  require_exact(cancelling);
}

TEST_CASE("Search finds the AND of all features") {
  const std::size_t n = GENERATE(1U, 5U, 64U, 65U, 1000U);
  Spectrum all(n);
  all.add(Mask::full(n).features(), 2.5);
  CHECK(require_exact(all).queries < static_cast<std::int64_t>(3 * n / 2) + 450);
}

TEST_CASE("Search gives a constant no other term") {
  const std::size_t n = GENERATE(0U, 1U, 2U, 8U, 9U, 100U);
  Spectrum constant(n);
  constant.add({}, GENERATE(0.0, 0.1));
  const Result result = require_exact(constant, 0);
  CHECK(result.constant);
  CHECK(result.r2 == 1);
}

TEST_CASE("Search asks for all masks where they are fewer than the checks") {
  const Spectrum truth = support::forest(6, 5, 4, 2);
  const Result result = search_for(truth, {.budget = 64});
  CHECK(result.status == Status::exact);
  CHECK(result.queries == 64);
  CHECK(support::compare(result.spectrum, truth).within(1e-12));
}

TEST_CASE("Search finds a few terms among 10,000 features") {
  CHECK(require_exact(support::low_degree(10'000, 20, 3, 3)).queries < 1500);
}

TEST_CASE("Search finds unrelated terms whatever their values") {
  const auto values =
      GENERATE(support::Values::generic, support::Values::signs, support::Values::counts);
  require_exact(support::low_degree(200, 150, 5, 4, values));
  require_exact(support::any_degree(40, 100, 5, values));
}

TEST_CASE("Search takes few queries and rounds") {
  const auto require_within = [](const Spectrum& truth, double queries_a_term) {
    const Result result = require_exact(truth);
    CHECK(static_cast<double>(result.queries - 400) <=
          queries_a_term * static_cast<double>(truth.size()));
    CHECK(result.rounds <= 200 + result.queries / 25);
  };
  require_within(support::forest(30, 40, 4, 1), 7);
  require_within(support::low_degree(100, 300, 4, 1), 6);
  require_within(support::any_degree(100, 200, 1), 11);
  require_within(support::low_degree(200, 200, 3, 1, support::Values::counts), 11);
  require_within(support::any_degree(60, 100, 1, support::Values::signs), 48);
  require_within(support::any_degree(2000, 3, 1), 900);
}

TEST_CASE("Search takes few rounds for terms of a thousand features") {
  const Spectrum truth = support::any_degree(2000, 20, 1);
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const Result result = search_for(truth, {.seed = seed});
    CAPTURE(seed);
    CHECK(result.status == Status::exact);
    CHECK(result.rounds <= 200 + result.queries / 25);
  }
}

TEST_CASE("Search recovers where a few signs look like counts") {
  const mobius::Spectrum truth = support::low_degree(200, 10, 5, 1, support::Values::signs);
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const Result result = search_for(truth, {.seed = seed});
    CAPTURE(seed);
    CHECK(support::compare(result.spectrum, truth).within(1e-10));
    CHECK(result.queries < 5000);
  }
}

TEST_CASE("Search finds the deep leaves of a forest") {
  for (std::uint64_t seed = 0; seed < 3; ++seed) require_exact(support::forest(40, 4, 7, seed));
}

TEST_CASE("Search takes rounding to single precision for what it is") {
  const Spectrum truth = support::rescaled(support::forest(30, 20, 4, 6), 0.7);
  const bool averaged = GENERATE(false, true);
  const auto f = [&](const Mask& mask) {
    const double value = truth(mask);
    if (!averaged) return in_single(value);
    return (in_single(value + 0.3) + in_single(value - 0.1) + in_single(value - 0.2)) / 3;
  };
  const Result result = mobius::transform(f, truth.n(), Search{});
  CHECK(result.status == Status::exact);
  CHECK(support::compare(result.spectrum, truth).within(1e-4));
  CHECK(result.tolerance > 1e-8);
}

TEST_CASE("Search keeps faint terms that are real") {
  Spectrum truth = support::rescaled(support::forest(30, 20, 3, 7), 1e-2);
  truth.add({0}, 1e6);
  require_exact(truth, 1e-8);
}

TEST_CASE("Search notices noise") {
  const Spectrum truth = staircase(20);
  const double deviation = GENERATE(1e-2, 10.0);
  mobius::detail::Random random(8);
  const auto f = [&](const Mask& mask) { return truth(mask) + deviation * random.normal(); };
  const Result result = mobius::transform(f, truth.n(), Search{});
  CHECK(result.status == Status::approximate);
  CHECK(result.noise > deviation / 10);
  CHECK(result.advice.find("Fit") != std::string::npos);
  CHECK(result.queries < 2000);
}

TEST_CASE("Search gives up on parity") {
  const Result result = mobius::transform(parity, 40, Search{.max_terms = 2000});
  CHECK(result.status == Status::approximate);
  CHECK(result.stop == Stop::bound);
  CHECK(std::abs(result.r2) < 0.15);
  CHECK(result.queries < 20'000);
}

TEST_CASE("Search refuses a bad bound before it calls f") {
  const auto f = [](const Mask&) -> double { throw std::logic_error("called"); };
  CHECK_THROWS_AS(mobius::transform(f, 5, Search{.max_terms = 0}), std::invalid_argument);
}

TEST_CASE("Search keeps to any budget") {
  const Spectrum truth = GENERATE(support::forest(25, 12, 4, 9), support::low_degree(60, 60, 3, 9));
  for (std::int64_t budget = 1; budget < 1500; budget += 1 + budget / 4) {
    std::int64_t calls = 0;
    const auto f = [&](const Mask& mask) {
      ++calls;
      return truth(mask);
    };
    const Result result = mobius::transform(f, truth.n(), Search{}, {.budget = budget});
    CAPTURE(budget);
    REQUIRE(calls == result.queries);
    REQUIRE(calls <= budget);
    if (result.status == Status::exact) {
      REQUIRE(support::compare(result.spectrum, truth).within(1e-10));
    } else {
      REQUIRE(result.stop == Stop::budget);
      REQUIRE(!result.advice.empty());
      if (budget >= 500) REQUIRE(std::abs(result.r2 - true_r2(result.spectrum, truth)) < 0.2);
    }
  }
}

TEST_CASE("A budget that just suffices changes nothing") {
  const Spectrum truth = support::forest(25, 12, 4, 10);
  const Result free = search_for(truth);
  CHECK(search_for(truth, {.budget = free.queries}) == free);
}

TEST_CASE("Search stops when asked, at any moment") {
  const Spectrum truth = GENERATE(support::forest(25, 12, 4, 9), support::low_degree(60, 60, 3, 9));
  for (std::int64_t moment = 0; moment < 500; moment += 1 + moment / 3) {
    const auto progress = [&](const mobius::Progress& state) {
      return state.queries >= moment ? mobius::Action::stop : mobius::Action::proceed;
    };
    const Result result = search_for(truth, {.max_batch = 3, .progress = progress});
    CAPTURE(moment);
    REQUIRE(result.status == Status::approximate);
    REQUIRE(result.stop == Stop::requested);
    REQUIRE(result.queries <= moment + 3);
    REQUIRE(std::isfinite(result.r2));
  }
}

TEST_CASE("Search gives the same bits whatever the threads and batches") {
  const Spectrum truth = GENERATE(support::forest(25, 12, 4, 9), support::low_degree(60, 60, 3, 9));
  CHECK(search_for(truth, {.threads = 3, .max_batch = 1}) == search_for(truth));
  CHECK(search_for(truth, {.seed = 1}) != search_for(truth));
}

TEST_CASE("The report tells a network from a sparse function within 50 queries") {
  const auto seems_dense = [](auto f, std::size_t n) {
    mobius::detail::Oracle oracle(mobius::detail::refer_to(f), n, {});
    bool dense = false;
    mobius::detail::search(oracle, [&](const mobius::detail::SearchReport& report) {
      dense = report.dense;
      return !dense && report.queries < 50;
    });
    CHECK(oracle.queries() < (dense ? 50 : 70));
    return dense;
  };
  const Spectrum additive = support::rescaled(staircase(30), 0.01);
  CHECK(seems_dense([&](const Mask& mask) { return std::tanh(additive(mask) - 1); }, 30));
  CHECK_FALSE(seems_dense(additive, 30));
  CHECK_FALSE(seems_dense(support::forest(30, 30, 4, 11), 30));
  CHECK_FALSE(seems_dense(support::low_degree(100, 100, 4, 12), 100));
}
