#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <mobius/search/beliefs.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/habits.hpp>
#include <mobius/search/lattice.hpp>
#include <mobius/search/mask_table.hpp>
#include <mobius/search/positions.hpp>
#include <mobius/search/separation.hpp>
#include <mobius/search/subset_sums.hpp>
#include <mobius/search/tailor.hpp>

#include "support/synthetic.hpp"

namespace parts = mobius::detail::searching;

TEST_CASE("The mask table gives back what was appended, in pieces of any size") {
  constexpr std::size_t n = 131;
  const std::vector<mobius::Mask> masks = support::uniform_masks(n, 1100, 1);
  parts::MaskTable table(n);
  for (std::size_t first = 0, size = 1; first < masks.size(); first += size, size += 3) {
    table.append(std::span(masks).subspan(first, std::min(size, masks.size() - first)));
  }
  const parts::Features term{0, 64, 130};
  constexpr std::size_t from = 70;
  std::vector<std::size_t> expected;
  for (std::size_t id = 0; id < masks.size(); ++id) {
    REQUIRE(table.features(id) == masks[id].features());
    if (id >= from && mobius::detail::contains_all(masks[id], term)) expected.push_back(id);
  }
  std::vector<std::size_t> visited;
  table.for_each_containing(term, from, [&](std::size_t id) { visited.push_back(id); });
  CHECK(visited == expected);
}

TEST_CASE("Subset sums find every explanation, with its probability") {
  const std::vector<parts::Outcome> coin{{0, 0.25}, {1, 0.75}};
  parts::SubsetSums sums;

  std::vector<parts::Coin> powers;
  powers.reserve(20);
  for (int j = 0; j < 20; ++j) powers.push_back({coin, std::exp2(j)});
  const parts::Explanations binary = sums.solve(powers, 654'321, 0.1);
  REQUIRE(binary.list.size() == 1);
  CHECK(binary.list.front().digits == 654'321);
  CHECK(sums.solve(powers, 654'321.5, 0.1).list.empty());

  // Of 12 equal coins, 6 can be chosen in 924 ways, which are too many to list.
  const parts::Explanations equal = sums.solve(std::vector<parts::Coin>(12, {coin, 1}), 6, 0.1);
  CHECK(std::abs(equal.probability - 924 * std::pow(0.25 * 0.75, 6)) < 1e-6);
  CHECK(equal.list.size() == parts::SubsetSums::most_listed);
  for (const parts::Explanation& explanation : equal.list)
    CHECK(std::popcount(explanation.digits) == 6);
}

TEST_CASE("A wrong term vanishes once the term inside it is found") {
  const auto f = [](const mobius::Mask& mask) { return mask[0] ? 3.0 : 0.0; };
  mobius::detail::Oracle oracle(mobius::detail::refer_to(f), 3, {});
  parts::Findings findings(oracle);
  const std::size_t pair = findings.request(parts::Features{0, 1});
  const std::size_t other = findings.request(parts::Features{0, 2});
  const std::size_t single = findings.request(parts::Features{0});
  REQUIRE(findings.flush(3));
  findings.set_tolerance(1e-12);
  CHECK(parts::common_unit(findings) == 3);
  findings.accept(pair, {0, 1});
  CHECK(findings.open(other));
  findings.accept(single, {0});
  CHECK(findings.missed_count() == 0);
  CHECK(findings.term_count() == 1);
  CHECK(findings.spectrum().coefficient({0}) == 3);
}

TEST_CASE("A feature is sure only if it alone can explain a hit") {
  const auto test = [](const parts::Features& features) { return parts::mask_of(6, features); };
  parts::Bins bins{.window = mobius::Mask::full(6),
                   .tests = {test({0, 1}), test({1, 5}), test({2, 3})}};
  bins.add(0b101, {});
  const parts::Habits habits(6);
  const parts::Beliefs beliefs = parts::Inference::about(bins.bins[0], bins.tests, habits, 2, 6);
  CHECK(beliefs.consistent);
  CHECK(beliefs.features == parts::Features{0, 2, 3, 4});
  CHECK(beliefs.sure() == parts::Features{0});
  CHECK(beliefs.chances[1] > beliefs.chances[3]);
  CHECK(beliefs.slots == parts::Indices{0, 1, 1, 0});

  bins.tests.push_back(test({1}));
  bins.bins[0].record(bins.tests.back(), true);
  CHECK_FALSE(parts::Inference::about(bins.bins[0], bins.tests, habits, 2, 6).consistent);
}

TEST_CASE("Positions are those in the list of features") {
  const mobius::Mask mask = parts::mask_of(300, parts::Features{3, 63, 64, 299});
  const parts::Positions positions(mask);
  CHECK(positions.count() == 4);
  CHECK(positions.of(299) == 3);
  CHECK_FALSE(positions.has(4));
  CHECK(positions.shared_with(parts::mask_of(300, parts::Features{0, 63, 299})) ==
        parts::Indices{1, 3});
}

TEST_CASE("Habits are learnt only where they hold") {
  constexpr int n = 1000;
  const auto lift = [](const parts::Habits& habits, int feature, int other) {
    double sum = 0;
    habits.for_each_favoured(feature, [&](int i, double part) { sum += i == other ? part : 0; });
    return sum;
  };
  mobius::detail::Random random(1);
  const auto below = [&](std::size_t bound) { return static_cast<int>(random.below(bound)); };
  parts::Habits unrelated(n);
  parts::Habits phrases(n);
  parts::Habits cliques(n);
  for (int k = 0; k < 400; ++k) {
    unrelated.learn({below(n / 2), n / 2 + below(n / 2)});
    phrases.learn({2 * k, 2 * k + 1});
    const int clique = 100 * below(5);
    cliques.learn({clique + 2 * below(3), clique + 10 + 2 * below(3)});
  }
  CHECK(lift(unrelated, 900, 901) == 0);
  CHECK(lift(phrases, 900, 901) > 50);
  CHECK(lift(cliques, 100, 110) > 50);
  CHECK(lift(cliques, 100, 210) == 0);
  CHECK(phrases.demand(0) < phrases.demand(900) / 4);  // no feature is used twice
  CHECK(cliques.demand(0) > 10 * cliques.demand(900));
}

TEST_CASE("Tailored tests tell rivals apart, and are certain only where they may be") {
  constexpr std::size_t n = 64;
  const parts::Beliefs rivals{.features = mobius::Mask::full(n).features(),
                              .chances = std::vector<double>(n, 1.0 / n),
                              .slots = parts::Indices(n, 1),
                              .rivalry = {0, 1},
                              .bits = 6};
  const parts::Beliefs known{
      .features = {n}, .chances = {1}, .slots = {0}, .rivalry = {0}, .finished = true};
  const std::vector<parts::Beliefs> beliefs{rivals, known};
  mobius::detail::Random random(2);
  const std::vector<parts::DesignedTest> tests = parts::Tailor(beliefs, n + 1, random).tests(2);
  REQUIRE(tests.size() == 2);
  std::vector<int> by_outcomes(4);
  for (std::size_t i = 0; i < n; ++i)
    ++by_outcomes[(tests[0].features[i] ? 1U : 0U) + (tests[1].features[i] ? 2U : 0U)];
  for (const int count : by_outcomes) CHECK(std::abs(count - 16) <= 4);
  for (const parts::DesignedTest& test : tests) {
    CHECK(std::abs(test.survival[0] - 0.5) < 0.1);
    CHECK(test.survival[1] == 1);
  }
}

TEST_CASE("Separation gives a bin to each of some terms that sum to 0") {
  constexpr std::size_t n = 60;
  constexpr std::size_t terms = 12;
  mobius::Spectrum truth(n);
  for (const mobius::Term& term : support::any_degree(n, terms, 3))
    truth.add(term.features, truth.size() % 2 == 0 ? 1 : -1);
  const auto f = support::batched(truth);
  mobius::detail::Oracle oracle(mobius::detail::refer_to(f), n, {});
  parts::Findings findings(oracle);
  findings.set_tolerance(1e-12);
  mobius::detail::Random random(3);
  parts::Bins bins{.window = mobius::Mask::full(n)};
  parts::Separation separation(findings, random, bins, {.degree = 30, .unit = 1});
  while (!separation.advance()) REQUIRE(findings.flush(findings.waiting()));
  REQUIRE(bins.bins.size() == terms);
  for (const mobius::Term& term : truth) {
    CHECK(std::any_of(bins.bins.begin(), bins.bins.end(), [&](const parts::Bin& bin) {
      return bin.total.value == term.value &&
             mobius::detail::contains_all(bin.candidates, term.features);
    }));
  }
  CHECK(findings.size() < 25 * terms);
}
