// Density evolution: what peeling recovers as K grows, for terms that hash evenly.
// Luby, Mitzenmacher, Shokrollahi and Spielman, 2001; for this decoder, Kang et al., 2024.
//
// A bin of group c holds a Poisson number of other terms, with mean K / 2^b. It frees a term when
// fewer than r of those are still unknown, r being the decoder's capacity. So the chance q_c that
// group c has not freed a term falls from 1 to the largest solution of
//
//     q_c = P[ Poisson(K / 2^b_c · Π q_d over the groups d ≠ c) ≥ r ],
//
// and the share of the terms that is recovered is 1 - Π q_c.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>

namespace mobius {
namespace detail::smt {

inline constexpr std::int64_t most_groups = 64;
inline constexpr std::int64_t most_capacity = 64;

/// P[Poisson(mean) ≥ least].
inline double poisson_tail(double mean, std::int64_t least) {
  double term = std::exp(-mean);
  double tail = -std::expm1(-mean);
  for (std::int64_t i = 1; i < least; ++i) {
    term *= mean / static_cast<double>(i);
    tail -= term;
  }
  return std::max(0.0, tail);
}

/// Π q_c after at most so many steps, for groups with these means of terms in a bin.
inline double lost_share(const std::vector<double>& loads, std::int64_t capacity, int steps) {
  constexpr double settled = 1e-13;  // near the rounding of q_c
  std::vector<double> blocked(loads.size(), 1);
  for (double change = 1; steps > 0 && change > settled; --steps) {
    change = 0;
    for (std::size_t c = 0; c < loads.size(); ++c) {
      const double before = std::exchange(blocked[c], 1);
      const double mean =
          std::accumulate(blocked.begin(), blocked.end(), loads[c], std::multiplies());
      blocked[c] = poisson_tail(mean, capacity);
      change = std::max(change, before - blocked[c]);
    }
  }
  return std::accumulate(blocked.begin(), blocked.end(), 1.0, std::multiplies());
}

}  // namespace detail::smt

namespace peeling {

/// The share of `terms` terms that peeling recovers from groups with these numbers of bins, when it
/// can solve a bin of up to `capacity` terms.
inline double recovered_share(std::int64_t terms, const std::vector<std::int64_t>& bins,
                              std::int64_t capacity = 1) {
  constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
  detail::require_between("the number of terms", terms, 0, unlimited);
  detail::require_between("the number of groups", std::ssize(bins), 1, detail::smt::most_groups);
  detail::require_between("capacity", capacity, 1, detail::smt::most_capacity);
  for (const std::int64_t count : bins) detail::require_between("bins", count, 1, unlimited);

  constexpr int most_steps = 100'000;  // reached only within 1e-8 of a threshold
  std::vector<double> loads(bins.size());
  std::ranges::transform(bins, loads.begin(), [&](std::int64_t count) {
    return static_cast<double>(terms) / static_cast<double>(count);
  });
  return 1 - detail::smt::lost_share(loads, capacity, most_steps);
}

/// The least 2^b / K at which `groups` equal groups recover nearly all terms: 0.4073, 0.3237 and
/// 0.2850 for 3, 4 and 5 groups and a capacity of 1. Infinite for one group.
inline double threshold(std::int64_t groups, std::int64_t capacity = 1) {
  detail::require_between("the number of groups", groups, 1, detail::smt::most_groups);
  detail::require_between("capacity", capacity, 1, detail::smt::most_capacity);
  if (groups == 1) return std::numeric_limits<double>::infinity();
  // Peeling stalls with x unknown terms a bin exactly when 2^b / K equals this, which has one peak.
  const auto stalls_at = [&](double x) {
    return std::pow(detail::smt::poisson_tail(x, capacity), static_cast<double>(groups - 1)) / x;
  };
  double low = 0;
  double high = 3 * static_cast<double>(capacity) + 10;
  while (high - low > 1e-7) {
    const double third = (high - low) / 3;
    if (stalls_at(low + third) <= stalls_at(high - third)) {
      low += third;
    } else {
      high -= third;
    }
  }
  return stalls_at((low + high) / 2);
}

}  // namespace peeling
}  // namespace mobius
