// Group testing: the set k of at most t features from the outcomes y = Dk.
//
//   1. A feature in a test that missed is not in k.
//   2. A test that hit and has one feature left shows that feature to be in k.
//   3. A short search covers the remaining hits with the fewest features.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/peeling/aliasing/test_matrix.hpp>

namespace mobius {
namespace peeling {

/// The smallest set of features that gives the outcomes.
struct Decoded {
  std::vector<int> features{};
  bool certain = false;  ///< no larger set within the degree bound gives them too
};

}  // namespace peeling

namespace detail::smt {

/// What the rows of one matrix showed of a term.
struct Tests {
  const peeling::TestMatrix* matrix;
  peeling::Outcomes hit;
  friend bool operator==(const Tests&, const Tests&) = default;
};

/// What several matrices showed of one term.
using TermTests = std::vector<Tests>;

/// Calls visit(test) for each test that holds the feature, numbering them through all matrices.
template <class Visit>
void for_each_test(const TermTests& all_tests, int feature, Visit visit) {
  std::size_t first = 0;
  for (const Tests& tests : all_tests) {
    for (const std::uint32_t p : tests.matrix->column(feature)) visit(first + p);
    first += tests.hit.size();
  }
}

/// What rules 1 and 2 leave.
struct Deduction {
  std::vector<int> definite{};
  std::vector<int> undecided{};
  peeling::Outcomes open{};  ///< by test: a hit that no definite feature accounts for
};

/// More features than this pass rule 1 only for a term that the tests were not made for.
inline std::size_t most_possible(std::size_t max_degree) {
  return 4 * max_degree + 64;
}

/// Rules 1 and 2. Nothing if they show that no term within the bound gives these outcomes.
inline std::optional<Deduction> deduce(const TermTests& all_tests, std::size_t max_degree) {
  Deduction known;
  Mask left = Mask::full(all_tests.front().matrix->n());
  for (const Tests& tests : all_tests) {
    known.open.insert(known.open.end(), tests.hit.begin(), tests.hit.end());
    for (std::size_t p = 0; p < tests.hit.size(); ++p) {
      if (tests.hit[p] == 0) tests.matrix->remove_row(p, left);
    }
  }
  const std::vector<int> possible = left.features();
  if (possible.size() > most_possible(max_degree)) return Deduction{{}, possible, known.open};
  std::vector<int> members(known.open.size());
  for (const int feature : possible) {
    for_each_test(all_tests, feature, [&](std::size_t test) { ++members[test]; });
  }
  for (std::size_t test = 0; test < members.size(); ++test) {
    if (known.open[test] != 0 && members[test] == 0) return std::nullopt;
  }
  known.definite.reserve(std::min(possible.size(), max_degree));
  for (const int feature : possible) {
    bool alone = false;
    for_each_test(all_tests, feature, [&](std::size_t test) { alone |= members[test] == 1; });
    (alone ? known.definite : known.undecided).push_back(feature);
    if (alone) for_each_test(all_tests, feature, [&](std::size_t test) { known.open[test] = 0; });
  }
  if (known.definite.size() > max_degree) return std::nullopt;
  return known;
}

/// Seeks the smallest sets that meet every test. Sets and tests have a bit for each candidate.
struct CoverSearch {
  static constexpr int most_steps = 1024;  // a longer search means that the tests are too few

  void extend(std::span<const std::uint64_t> tests, std::uint64_t chosen, std::uint64_t barred) {
    while (!tests.empty() && (tests.front() & chosen) != 0) tests = tests.subspan(1);
    if (tests.empty()) {
      ties = std::popcount(chosen) < most ? 1 : ties + 1;
      most = std::popcount(chosen);
      smallest = chosen;
    } else if (++steps <= most_steps) {
      const std::uint64_t choices = tests.front() & ~barred;
      for_each_bit({&choices, 1}, [&](std::size_t i) {
        barred |= std::uint64_t{1} << i;  // so that no set is reached twice
        if (std::popcount(chosen) < most) extend(tests, chosen | std::uint64_t{1} << i, barred);
      });
    }
  }

  int most;  ///< members of a set
  std::uint64_t smallest = 0;
  int ties = 0;
  int steps = 0;
};

/// Rule 3: the fewest of the undecided features that cover the open tests, if one set is smallest.
inline std::optional<std::vector<int>> smallest_cover(const TermTests& all_tests,
                                                      const Deduction& known, std::size_t room) {
  constexpr std::size_t most_candidates = 63;  // the bits of a word, less one for the next
  if (std::ranges::count(known.open, 1) == 0) return std::vector<int>{};
  std::vector<int> candidates;
  std::vector<std::uint64_t> members(known.open.size());  // by open test: a set of candidates
  for (const int feature : known.undecided) {
    bool useful = false;
    for_each_test(all_tests, feature, [&](std::size_t test) {
      useful |= known.open[test] != 0;
      members[test] |= std::uint64_t{known.open[test]} << candidates.size();
    });
    if (useful) candidates.push_back(feature);
    if (candidates.size() > most_candidates) return std::nullopt;
  }
  std::erase(members, 0);
  if (std::ssize(members) != std::ranges::count(known.open, 1)) return std::nullopt;
  // Tests with few members first, to branch least.
  std::ranges::sort(members, {},
                    [](std::uint64_t test) { return std::pair(std::popcount(test), test); });
  CoverSearch search{static_cast<int>(room)};
  search.extend(members, 0, 0);
  if (search.ties != 1 || search.steps > CoverSearch::most_steps) return std::nullopt;
  std::vector<int> cover;
  for_each_bit({&search.smallest, 1}, [&](std::size_t i) { cover.push_back(candidates[i]); });
  return cover;
}

/// Decodes one term from the tests of several matrices together.
inline std::optional<peeling::Decoded> decode_tests(const TermTests& all_tests,
                                                    std::size_t max_degree) {
  std::optional<Deduction> known = deduce(all_tests, max_degree);
  if (!known) return std::nullopt;
  const auto cover = smallest_cover(all_tests, *known, max_degree - known->definite.size());
  if (!cover) return std::nullopt;
  std::vector<int> features = std::move(known->definite);
  features.insert(features.end(), cover->begin(), cover->end());
  if (!cover->empty()) std::ranges::sort(features);
  const bool certain = cover->size() == known->undecided.size() || features.size() == max_degree;
  return peeling::Decoded{std::move(features), certain};
}

/// An absent bound is no bound.
inline std::size_t degree_bound(std::optional<std::int64_t> max_degree, std::size_t n) {
  if (!max_degree) return n;
  require_between("max_degree", *max_degree, 0, limits::features);
  return std::min(n, static_cast<std::size_t>(*max_degree));
}

}  // namespace detail::smt
}  // namespace mobius
