// The distinct values among the answers, and whether they are few.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/matrix.hpp>

namespace mobius::detail::fitting {

struct Levels {
  std::vector<double> values;  ///< ascending
  std::vector<double> counts;
};

/// Values that differ by at most `rounding` times their range are one level.
inline Levels levels_of(const Array& values, double rounding = 1e-13) {
  std::vector<double> sorted(values.begin(), values.end());
  std::sort(sorted.begin(), sorted.end());
  const double resolution = rounding * (sorted.back() - sorted.front());
  Levels levels;
  for (const double value : sorted) {
    if (levels.values.empty() || value - levels.values.back() > resolution) {
      levels.values.push_back(value);
      levels.counts.push_back(0);
    }
    levels.counts.back() += 1;
  }
  return levels;
}

/// Whether nine values in ten keep returning to a few levels, as a class label does, so that no
/// warp makes them look Gaussian. The rest may be anywhere, as masks of unusual size often are.
inline bool has_few_levels(const Array& values) {
  constexpr std::size_t few = 23;
  if (std::cmp_less_equal(values.size(), 2 * few)) return false;
  const std::vector<double> counts = levels_of(values).counts;
  double held = 0;
  for (const std::size_t level : largest(counts, few)) held += counts[level];
  return held >= 0.9 * static_cast<double>(values.size());
}

}  // namespace mobius::detail::fitting
