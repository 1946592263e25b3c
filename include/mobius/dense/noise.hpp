// Noise in a table that has each mask once.
//
// Independent errors of deviation s give every Walsh coefficient the same deviation s, whatever its
// order, and are spread evenly over the masks. A model's own coefficients fade with their order,
// and its irregularities sit on a few masks. Only a repeated answer can prove noise, though.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include <mobius/kernel/dense.hpp>

namespace mobius::detail {

/// The fourth moment over the square of the second, which is 3 for normal errors.
inline double kurtosis(std::span<const double> values) {
  double second = 0;
  double fourth = 0;
  for (const double value : values) {
    second += value * value;
    fourth += value * value * value * value;
  }
  return fourth * static_cast<double>(values.size()) / (second * second);
}

/// Whether sums of `counts` squares could all have one variance, by Bartlett's test.
inline bool have_one_variance(std::span<const double> squares, std::span<const double> counts) {
  constexpr double deviations = 4;  // of chi-square; equal variances pass 997 times in 1,000
  const double pooled =
      std::reduce(squares.begin(), squares.end()) / std::reduce(counts.begin(), counts.end());
  double chi_square = 0;
  double freedom = -1;
  for (std::size_t g = 0; g < counts.size(); ++g) {
    if (counts[g] == 0) continue;
    chi_square -= counts[g] * std::log(squares[g] / counts[g] / pooled);
    ++freedom;
  }
  return freedom > 0 && chi_square <= freedom + deviations * std::sqrt(2 * freedom);
}

/// Noise gives nearly every mask a value of its own, and labels or counts do not.
inline bool has_few_ties(std::vector<double> values) {
  std::ranges::sort(values);
  return 2 * std::ranges::unique(values).size() < values.size();
}

/// The deviation of what looks like noise beneath a signal; 0 if nothing does. `spread` is that of
/// the table, and not 0.
inline double noise_floor(std::span<const double> table, double spread) {
  constexpr std::size_t least_size = 128;      // in smaller tables, many networks look the same
  constexpr double median_of_normal = 0.6745;  // of its absolute value
  constexpr double standing_out = 5;           // deviations
  constexpr double most_standing_out = 0.1;    // of the coefficients of high order
  constexpr double most_kurtosis = 4.5;        // allows for errors that vary somewhat in size
  if (table.size() < least_size) return 0;
  const int n = std::countr_zero(table.size());
  const auto is_high = [n](std::size_t k) { return std::popcount(k) >= n / 2 - 1; };
  std::vector<double> walsh(table.size());
  std::ranges::transform(table, walsh.begin(), [&](double y) { return (y - table[0]) / spread; });
  walsh_hadamard(walsh);

  std::vector<double> sizes;
  for (std::size_t k = 0; k < walsh.size(); ++k) {
    if (is_high(k)) sizes.push_back(std::abs(walsh[k]));
  }
  const auto middle = sizes.begin() + std::ssize(sizes) / 2;
  std::nth_element(sizes.begin(), middle, sizes.end());
  const double limit = standing_out * *middle / median_of_normal;
  const auto stands_out = [&](double coefficient) { return std::abs(coefficient) >= limit; };
  // A table without any signal is as likely to be a random game as to be noise.
  if (std::none_of(walsh.begin() + 1, walsh.end(), stands_out)) return 0;

  std::vector<double> squares(static_cast<std::size_t>(n) + 1);  // by order
  std::vector<double> counts(squares.size());
  for (std::size_t k = 0; k < walsh.size(); ++k) {
    if (!is_high(k) || stands_out(walsh[k])) walsh[k] = 0;
    const auto order = static_cast<std::size_t>(std::popcount(k));
    squares[order] += walsh[k] * walsh[k];
    counts[order] += walsh[k] == 0 ? 0 : 1;
  }
  const double count = std::reduce(counts.begin(), counts.end());
  if (count < (1 - most_standing_out) * static_cast<double>(sizes.size()) ||
      !have_one_variance(squares, counts)) {
    return 0;
  }
  walsh_hadamard(walsh);
  if (kurtosis(walsh) > most_kurtosis || !has_few_ties({table.begin(), table.end()})) return 0;
  const double variance = std::reduce(squares.begin(), squares.end()) / count;
  return spread * std::sqrt(variance / static_cast<double>(table.size()));
}

}  // namespace mobius::detail
