// Step 2 of the sparse Möbius transform (Kang et al., 2024): delays.
//
// Repeat step 1 with the features of a row d of a matrix D removed as well. A bin then keeps only
// its terms that avoid d. In a singleton, a bin with one term k, each delay shows that term or 0,
// which spells the Boolean product y = Dk. With D = I, y is k itself. For degree ≤ t, D is a
// group-testing matrix of O(t log n) rows, and k is decoded from y (delays/group_testing.hpp).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/core/random.hpp>
#include <mobius/peeling/delays/group_testing.hpp>

namespace mobius::peeling {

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
    const auto tells = [&](std::size_t p) { return aliasing.row(p).size() == 1; };
    if (std::ranges::none_of(aliasing.column(feature), tells)) rows.push_back({feature});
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

/// The set k with Dk = y. Nothing if there is none, or if several are equally small.
inline std::optional<Decoded> decode_delays(const TestMatrix& delays, const Outcomes& y,
                                            std::optional<std::int64_t> max_degree) {
  const auto rows = static_cast<std::int64_t>(delays.rows());
  detail::require_between("the number of outcomes", std::ssize(y), rows, rows);
  Outcomes hit(y.size());
  std::ranges::transform(y, hit.begin(), [](std::uint8_t outcome) { return outcome != 0; });
  return detail::smt::decode_tests({{&delays, hit}},
                                   detail::smt::degree_bound(max_degree, delays.n()));
}

}  // namespace mobius::peeling
