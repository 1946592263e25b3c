// Step 2 of the sparse Möbius transform (Kang et al., 2024): delays.
//
// Repeat step 1 with the features of a row d of a matrix D removed as well. A bin then keeps only
// its terms that avoid d. In a bin with a single term k, each delay shows that term or 0, which
// spells the Boolean product y = Dk. With D = I, y is k itself. For degree ≤ t, D is a
// group-testing matrix of O(t log n) rows, and k is decoded from y:
//
//   1. a feature in a test that missed is not in k;
//   2. a test that hit and has one feature left shows that feature to be in k;
//   3. a short search covers the remaining hits with the fewest features.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/core/random.hpp>
#include <mobius/peeling/test_matrix.hpp>

namespace mobius {
namespace peeling {

/// The smallest set of features that gives the outcomes.
struct Decoded {
  std::vector<int> features{};
  bool certain = false;  ///< no larger set within the degree bound gives them too
};

/// D = I, for terms of any degree.
inline TestMatrix identity_delays(std::size_t n) {
  std::vector<std::vector<int>> rows(detail::checked_feature_count(n));
  for (std::size_t i = 0; i < n; ++i) rows[i] = {static_cast<int>(i)};
  return {n, std::move(rows)};
}

/// D = I without the rows that H has already: a bin's index tells those features.
inline TestMatrix identity_delays(const TestMatrix& aliasing) {
  std::vector<std::vector<int>> rows;
  for (int feature = 0; std::cmp_less(feature, aliasing.n()); ++feature) {
    bool told = false;
    for (const std::uint32_t p : aliasing.column(feature)) told |= aliasing.row(p).size() == 1;
    if (!told) rows.push_back({feature});
  }
  return {aliasing.n(), std::move(rows)};
}

/// A random group-testing matrix whose rows hit half of the terms of degree `max_degree`. Every
/// feature is in equally many rows, which needs fewer rows than independent entries do.
inline TestMatrix group_testing_delays(std::size_t n, std::int64_t max_degree, std::int64_t count,
                                       std::uint64_t seed) {
  detail::require_between("max_degree", max_degree, 1, limits::features);
  detail::require_between("delays", count, 1, limits::features);
  std::vector<std::vector<int>> rows(static_cast<std::size_t>(count));
  const std::size_t weight =
      detail::smt::half_hitting_share(rows.size(), static_cast<std::size_t>(max_degree));
  detail::require_between("the number of ones in D",
                          static_cast<std::int64_t>(detail::checked_feature_count(n) * weight), 0,
                          limits::queries);
  detail::Random random(seed, 0xde1a4);
  Mask column(rows.size());
  for (int feature = 0; std::cmp_less(feature, n); ++feature) {
    random.fill_count(column, weight);
    detail::for_each_bit(column.words(), [&](std::size_t p) { rows[p].push_back(feature); });
  }
  return {n, std::move(rows)};
}

}  // namespace peeling

namespace detail::smt {

/// What the rows of one matrix showed of a term.
struct Tests {
  const peeling::TestMatrix* matrix;
  std::span<const std::uint8_t> hit;
};

/// Finds the subsets of up to 64 features that cover up to 64 tests and have no spare member.
class CoverSearch {
 public:
  /// covers[i] is the set of tests that feature i is in.
  CoverSearch(std::span<const std::uint64_t> covers, std::uint64_t tests, std::size_t most)
      : covers_(covers), most_(most) {
    extend(tests, 0, 0);
  }

  /// The smallest cover, if just one has that size.
  [[nodiscard]] std::optional<std::uint64_t> smallest() const {
    if (steps_ > most_steps || ties_ != 1) return std::nullopt;
    return smallest_;
  }

 private:
  static constexpr int most_steps = 4096;  // a longer search means that the tests are too few

  void extend(std::uint64_t open, std::uint64_t chosen, std::uint64_t barred) {
    const auto size = static_cast<std::size_t>(std::popcount(chosen));
    if (open == 0) {
      ties_ = size < most_ ? 1 : ties_ + 1;
      most_ = size;
      smallest_ = chosen;
      return;
    }
    if (++steps_ > most_steps) return;
    const std::uint64_t test = open & (~open + 1);
    for (std::size_t i = 0; i < covers_.size() && size < most_; ++i) {
      const std::uint64_t bit = std::uint64_t{1} << i;
      if ((covers_[i] & test) == 0 || (barred & bit) != 0) continue;
      barred |= bit;  // so that no cover is reached twice
      extend(open & ~covers_[i], chosen | bit, barred);
    }
  }

  std::span<const std::uint64_t> covers_;
  std::size_t most_;
  std::uint64_t smallest_ = 0;
  int ties_ = 0;
  int steps_ = 0;
};

/// Calls visit(test) for each test that holds the feature, numbering them through all matrices.
template <class Visit>
void for_each_test(std::span<const Tests> evidence, int feature, Visit visit) {
  std::size_t first = 0;
  for (const Tests& tests : evidence) {
    for (const std::uint32_t p : tests.matrix->column(feature)) visit(first + p);
    first += tests.hit.size();
  }
}

/// Rule 3: adds the fewest of `undecided` that cover the `open` tests. False if no one way is best.
inline bool cover_open_tests(std::span<const Tests> evidence, std::vector<std::uint8_t> open,
                             std::span<const int> undecided, std::size_t room,
                             std::vector<int>& features) {
  std::size_t count = 0;
  for (std::uint8_t& test : open) {  // from a flag to a number that counts from 1
    if (test != 0) test = static_cast<std::uint8_t>(++count);
    if (count >= 64) return false;
  }
  if (count == 0) return true;
  std::vector<int> useful;
  std::vector<std::uint64_t> covers;
  for (const int feature : undecided) {
    std::uint64_t cover = 0;
    for_each_test(evidence, feature,
                  [&](std::size_t test) { cover |= std::uint64_t{1} << open[test]; });
    if (cover < 2) continue;
    if (covers.size() == 64) return false;
    useful.push_back(feature);
    covers.push_back(cover / 2);
  }
  const auto cover = CoverSearch(covers, (std::uint64_t{1} << count) - 1, room).smallest();
  if (!cover) return false;
  for_each_bit({&*cover, 1}, [&](std::size_t i) { features.push_back(useful[i]); });
  std::sort(features.begin(), features.end());
  return true;
}

/// Rule 1.
inline std::vector<int> possible_features(std::span<const Tests> evidence) {
  Mask left = Mask::full(evidence.front().matrix->n());
  for (const Tests& tests : evidence) {
    for (std::size_t p = 0; p < tests.hit.size(); ++p) {
      if (tests.hit[p] == 0) tests.matrix->remove_row(p, left);
    }
  }
  return left.features();
}

/// What rules 1 and 2 leave.
struct Deduction {
  std::vector<int> definite{};
  std::vector<int> undecided{};
  std::vector<std::uint8_t> open{};  ///< by test: a hit that no definite feature accounts for
};

/// Rules 1 and 2. Nothing if they show that no term within the bound gives these outcomes.
inline std::optional<Deduction> deduce(std::span<const Tests> evidence, std::size_t max_degree) {
  const std::vector<int> possible = possible_features(evidence);
  Deduction known;
  for (const Tests& tests : evidence) {
    known.open.insert(known.open.end(), tests.hit.begin(), tests.hit.end());
  }
  // Nearly every test hit, as they do for a term far larger than the design is made for.
  if (possible.size() > 4 * max_degree + 64) {
    known.undecided = possible;
    return known;
  }
  std::vector<int> members(known.open.size());
  for (const int feature : possible) {
    for_each_test(evidence, feature, [&](std::size_t test) { ++members[test]; });
  }
  for (std::size_t test = 0; test < members.size(); ++test) {
    if (known.open[test] != 0 && members[test] == 0) return std::nullopt;
  }
  known.definite.reserve(std::min(possible.size(), max_degree));
  for (const int feature : possible) {
    bool alone = false;
    for_each_test(evidence, feature, [&](std::size_t test) { alone |= members[test] == 1; });
    (alone ? known.definite : known.undecided).push_back(feature);
    if (alone) for_each_test(evidence, feature, [&](std::size_t test) { known.open[test] = 0; });
  }
  if (known.definite.size() > max_degree) return std::nullopt;
  return known;
}

/// Decodes one term from the tests of several matrices together.
inline std::optional<peeling::Decoded> decode_tests(std::span<const Tests> evidence,
                                                    std::size_t max_degree) {
  std::optional<Deduction> known = deduce(evidence, max_degree);
  if (!known) return std::nullopt;
  const std::size_t possible = known->definite.size() + known->undecided.size();
  const std::size_t room = max_degree - known->definite.size();
  std::vector<int> features = std::move(known->definite);
  if (!cover_open_tests(evidence, std::move(known->open), known->undecided, room, features)) {
    return std::nullopt;
  }
  const bool certain = features.size() == possible || features.size() == max_degree;
  return peeling::Decoded{std::move(features), certain};
}

/// An absent bound is no bound.
inline std::size_t degree_bound(std::optional<std::int64_t> max_degree, std::size_t n) {
  if (!max_degree) return n;
  require_between("max_degree", *max_degree, 0, limits::features);
  return std::min(n, static_cast<std::size_t>(*max_degree));
}

}  // namespace detail::smt

namespace peeling {

/// The set k with Dk = y. Nothing if there is none, or if several are equally small.
inline std::optional<Decoded> decode_delays(const TestMatrix& delays, const Outcomes& y,
                                            std::optional<std::int64_t> max_degree) {
  const auto rows = static_cast<std::int64_t>(delays.rows());
  detail::require_between("the number of outcomes", std::ssize(y), rows, rows);
  const detail::smt::Tests tests{&delays, y};
  return detail::smt::decode_tests({&tests, 1}, detail::smt::degree_bound(max_degree, delays.n()));
}

}  // namespace peeling
}  // namespace mobius
