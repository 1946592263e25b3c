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
#include <mobius/search/lattice.hpp>
#include <mobius/search/mask_table.hpp>
#include <mobius/search/subset_sums.hpp>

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
  CHECK(findings.open_count() == 0);
  CHECK(findings.term_count() == 1);
  CHECK(findings.spectrum().coefficient({0}) == 3);
}

TEST_CASE("A feature is sure only if it alone can explain a hit") {
  const auto test = [](const parts::Features& features) { return parts::mask_of(6, features); };
  parts::Bins bins{.window = mobius::Mask::full(6),
                   .tests = {test({0, 1}), test({1, 5}), test({2, 3})}};
  bins.add(0b101, {});
  const parts::Beliefs beliefs = parts::infer_beliefs(bins.bins[0], bins.tests, 2, 6);
  CHECK(beliefs.consistent);
  CHECK(beliefs.features == parts::Features{0, 2, 3, 4});
  CHECK(beliefs.sure() == parts::Features{0});
  CHECK(beliefs.chances[1] > beliefs.chances[3]);

  bins.tests.push_back(test({1}));
  bins.bins[0].record(bins.tests.back(), true);
  CHECK_FALSE(parts::infer_beliefs(bins.bins[0], bins.tests, 2, 6).consistent);
}
