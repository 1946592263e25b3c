#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <vector>

namespace mobius::detail::smt {

/// Numbers that are equal but for their errors.
struct Level {
  double mean;
  std::size_t count;
};

/// Orders the numbers roughly, by one pass of a counting sort. That spares the exact sort most of
/// its mispredicted branches, which would be a third of the time of decoding.
inline std::vector<double> presort(const std::vector<double>& numbers) {
  if (numbers.empty()) return {};
  const auto [low, high] = std::ranges::minmax(numbers);
  const double scale = static_cast<double>(numbers.size() - 1) / (high - low);
  if (!std::isnormal(scale)) return numbers;
  const auto bucket = [&, low = low](double x) {
    return static_cast<std::size_t>((x - low) * scale);
  };
  std::vector<std::size_t> ends(numbers.size());
  for (const double x : numbers) ++ends[bucket(x)];
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  std::vector<double> ordered(numbers.size());
  for (const double x : numbers) ordered[--ends[bucket(x)]] = x;
  return ordered;
}

/// In ascending order: each run of the numbers that lie within `gap` of its least.
inline std::vector<Level> find_levels(const std::vector<double>& unsorted, double gap) {
  std::vector<double> numbers = presort(unsorted);
  std::ranges::sort(numbers);
  std::vector<Level> levels;
  levels.reserve(numbers.size());
  for (std::size_t first = 0, end = 0; first < numbers.size(); first = end) {
    double excess = 0;
    for (; end < numbers.size() && numbers[end] - numbers[first] <= gap; ++end) {
      excess += numbers[end] - numbers[first];
    }
    levels.push_back({numbers[first] + excess / static_cast<double>(end - first), end - first});
  }
  return levels;
}

}  // namespace mobius::detail::smt
