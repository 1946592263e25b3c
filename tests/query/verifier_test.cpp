#include <mobius/query/verifier.hpp>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include "support/leaves.hpp"
#include "support/synthetic.hpp"

namespace verifying {

using mobius::Mask;
using mobius::Method;
using mobius::Result;
using mobius::Spectrum;
using mobius::Status;
using mobius::detail::Oracle;
using mobius::detail::refer_to;
using mobius::detail::Verifier;

constexpr double tolerance = 1e-10;

Result conclude(const Verifier& verifier, const Spectrum& candidate) {
  return verifier.conclude(Method::fit, candidate, {tolerance, true}, 1);
}

Result verdict(const Spectrum& f, const Spectrum& candidate, const mobius::Options& options = {}) {
  Oracle oracle(refer_to(f), f.n(), options);
  Verifier verifier(oracle);
  verifier.test(candidate, tolerance);
  return conclude(verifier, candidate);
}

TEST_CASE("Only the spectrum that passed the checks is exact") {
  const Spectrum f = support::low_degree(50, 30, 3, 1);
  Oracle oracle(refer_to(f), 50, {});
  Verifier verifier(oracle);
  CHECK(conclude(verifier, f).status == Status::approximate);

  const mobius::detail::Trial trial = verifier.test(f, tolerance);
  CHECK_FALSE(trial.surprised);
  CHECK(trial.answers.size() == mobius::least_checks);
  const Result result = conclude(verifier, f);
  CHECK(result.status == Status::exact);
  CHECK(result.checks == mobius::least_checks);
  CHECK(result.miss_rate < 0.015);
  CHECK(conclude(verifier, support::rescaled(f, 2)).status == Status::approximate);
  CHECK(verifier.conclude(Method::fit, f, {tolerance, false}, 1).status == Status::approximate);
}

TEST_CASE("A surprise ends the test, and later candidates must stay clean for longer") {
  const Spectrum f = support::low_degree(50, 30, 3, 1);
  Oracle oracle(refer_to(f), 50, {});
  Verifier verifier(oracle);
  verifier.propose(f, tolerance);
  std::int64_t clean = 0;
  const auto matches = [&](std::size_t) { return ++clean < 200; };
  while (verifier.review(oracle.ask(verifier.draw()).size(), matches)) continue;
  CHECK(conclude(verifier, f).checks == 0);
  CHECK(verifier.test(Spectrum(50), tolerance).surprised);
  CHECK_FALSE(verifier.test(f, tolerance).surprised);
  CHECK(conclude(verifier, f).checks > 800);
}

TEST_CASE("All masks are a proof") {
  const Spectrum f = support::forest(6, 3, 3, 1);
  const Result result = verdict(f, f);
  CHECK(result.status == Status::exact);
  CHECK(result.miss_rate == 0);
}

TEST_CASE("Options::checks is the number of checks, and the miss rate follows it") {
  const Spectrum f = support::forest(40, 5, 5, 1);
  const std::int64_t checks = GENERATE(1, 20, 3000);
  const Result result = verdict(f, f, {.checks = checks});
  CHECK(result.status == Status::exact);
  CHECK(result.checks == checks);
  CHECK(std::abs(std::pow(1 - result.miss_rate, checks) - 0.04) < 1e-9);
  CHECK(verdict(f, f, {.budget = checks, .checks = checks + 1}).status == Status::approximate);
  CHECK_THROWS_AS(verdict(f, f, {.checks = 0}), std::invalid_argument);
}

TEST_CASE("The miss rate is a 95% bound, also for a method that tries again and again") {
  const Spectrum f = support::Leaves{{{{0, 1}, {2, 3}, 1}}}.spectrum(40);
  constexpr double wrong_share = 1.0 / 30;  // 2! 2! / 5!
  constexpr int runs = 400;
  int understated = 0;
  for (std::uint64_t seed = 0; seed < runs; ++seed) {
    Oracle oracle(refer_to(f), 40, {.seed = seed, .checks = 96});
    Verifier verifier(oracle);
    for (int attempt = 0; attempt < 20 && !verifier.has_candidate(); ++attempt) {
      verifier.test(Spectrum(40), tolerance);
    }
    understated += conclude(verifier, Spectrum(40)).miss_rate < wrong_share ? 1 : 0;
  }
  CHECK(understated > 0);  // the bound is not slack
  CHECK(understated < runs * 0.07);
}

TEST_CASE("A split under a deep leaf shows at once where values differ") {
  support::Leaves tree;
  support::Leaf path{{0, 1, 2, 3, 4, 5, 6}, {7, 8, 9, 10, 11, 12}, 1};
  tree.all.push_back(path);
  const Spectrum shallow = tree.spectrum(60);
  path.present.push_back(40);
  path.value = 0.5;
  tree.all.push_back(path);
  const Spectrum f = tree.spectrum(60);
  Oracle oracle(refer_to(f), 60, {});
  CHECK(Verifier(oracle).test(shallow, tolerance).surprised);
  CHECK(oracle.queries() <= 64);
}

TEST_CASE("The leaves of a tree are read off its spectrum") {
  const support::Leaves tree{{{{}, {0, 1}, 0.3}, {{1}, {0}, 1}, {{0}, {2}, 2.5}, {{0, 2}, {}, 7}}};
  std::vector<std::vector<int>> absent;
  for (const mobius::detail::Leaf& leaf : mobius::detail::find_leaves(tree.spectrum(3), 0)) {
    Mask mask = Mask::full(3);
    leaf.impose(mask);
    absent.emplace_back();
    for (const int i : {0, 1, 2}) {
      if (!mask[i]) absent.back().push_back(i);
    }
  }
  for (const support::Leaf& leaf : tree.all) CHECK(std::ranges::count(absent, leaf.absent) == 1);
  CHECK(mobius::detail::looks_like_trees(tree.spectrum(3), tolerance));
  CHECK_FALSE(mobius::detail::looks_like_trees(support::low_degree(30, 300, 3, 1), tolerance));
}

TEST_CASE("A kink at the extremes of an additive function is found") {
  Spectrum line(40);
  for (int i = 0; i < 40; ++i) line.add({i}, std::sin(i + 1.0));
  const auto clipped = [&](const Mask& mask) { return std::min(line(mask), 11.0); };
  Oracle oracle(refer_to(clipped), 40, {});
  CHECK(Verifier(oracle).test(line, tolerance).surprised);
}

TEST_CASE("A short budget suffices for shallow leaves, but not for deep ones") {
  const Spectrum shallow = support::Leaves{{{{0}, {1}, 1}}}.spectrum(30);
  const Spectrum deep = support::Leaves{{{{0, 1, 2, 3}, {4, 5, 6, 7}, 1}}}.spectrum(30);
  CHECK(verdict(shallow, shallow, {.budget = 300}).status == Status::exact);
  CHECK(verdict(shallow, shallow).checks > 1000);
  const Result cut = verdict(deep, deep, {.budget = 300});
  CHECK(cut.status == Status::approximate);
  CHECK(cut.miss_rate == 1);
  CHECK_FALSE(cut.advice.empty());
  CHECK(verdict(deep, deep).status == Status::exact);
  const Spectrum deeper =
      support::Leaves{{{{0, 1, 2, 3, 4, 5, 6, 7, 8, 9}, {10, 11, 12}, 1}}}.spectrum(30);
  CHECK(verdict(deeper, deeper, {.budget = 10'000}).status == Status::approximate);
  CHECK(verdict(deeper, deeper, {.budget = 20'000}).status == Status::exact);
}

TEST_CASE("Held-out checks count only if they were answered and matched") {
  const Spectrum f = support::low_degree(50, 30, 3, 1);
  Oracle oracle(refer_to(f), 50, {});
  support::Random random(1);
  const std::vector<Mask> checks = draw_checks(oracle, mobius::least_checks, random);
  const auto status = [&](const Spectrum& candidate) {
    Verifier verifier(oracle);
    verifier.test_held_out(candidate, tolerance, checks);
    return conclude(verifier, candidate).status;
  };
  oracle.ask(std::span(checks).subspan(1));
  CHECK(status(f) == Status::approximate);
  oracle.ask(checks);
  CHECK(status(f) == Status::exact);
  CHECK(status(support::rescaled(f, 2)) == Status::approximate);
}

}  // namespace verifying
