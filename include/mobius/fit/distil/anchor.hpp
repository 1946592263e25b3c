// Moves a series as little as possible so that it matches f(none) and f(all), and nears the
// teacher's Shapley values. Both depend on very small and very large masks, on which a series that
// was cut for uniform masks can be far off.
//
// χ_S is 1 on the empty mask and (-1)^|S| on the full one, and if |S| is odd it gives each of its
// features the Shapley value -2 / |S|. So the even terms must sum to (f(none) + f(all)) / 2, and
// the odd terms c get the change Aᵀ (A Aᵀ + slack · P)⁻¹ (φ - A c), where A holds those shares
// and P projects off the sum, which is thus met exactly.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/algebra/whitener.hpp>
#include <mobius/fit/distil/series.hpp>

namespace mobius::detail::fitting {

inline double shapley_share(const Series::Wave& wave) {
  return wave.features.size() % 2 == 0 ? 0 : -2 / static_cast<double>(wave.features.size());
}

inline std::vector<double> shapley_of(const Series& series) {
  std::vector<double> values(series.n());
  for (const Series::Wave& wave : series.waves()) {
    for (const std::size_t i : wave.features) values[i] += shapley_share(wave) * wave.value;
  }
  return values;
}

/// Makes the terms of even or of odd size sum to `total`. Returns the squared error that this adds.
inline double match_sum(Series& series, std::size_t parity, double total) {
  double count = 0;
  for (const Series::Wave& wave : series.waves()) {
    if (wave.features.size() % 2 != parity) continue;
    total -= wave.value;
    count += 1;
  }
  for (Series::Wave& wave : series.waves()) {
    if (wave.features.size() % 2 == parity) wave.value += total / count;
  }
  return count > 0 ? total * total / count : 0;
}

/// Nears `shapley` for at most `allowance` of squared error, beyond what its sum takes. Returns the
/// squared error that this adds.
inline double pull_shapley(Series& series, std::span<const double> shapley, double allowance) {
  const std::size_t n = series.n();
  Matrix overlap(n, n);
  for (const Series::Wave& wave : series.waves()) {
    for (const std::size_t i : wave.features) {
      for (const std::size_t j : wave.features) overlap[i][j] += square(shapley_share(wave));
    }
  }
  std::vector<double> gap(shapley.begin(), shapley.end());
  add_scaled(gap, -1, shapley_of(series));
  double odd_terms = 0;
  for (const Series::Wave& wave : series.waves()) {
    odd_terms += static_cast<double>(wave.features.size() % 2);
  }
  if (odd_terms == 0) return 0;
  double sum = 0;
  for (const double part : gap) sum += part;
  allowance += square(sum / 2) / odd_terms;

  std::vector<double> steps(series.size());
  for (const double slack : {1e-6, 4.0, 32.0, 256.0, 1e6}) {
    Matrix system = overlap;
    for (std::size_t i = 0; i < n; ++i) {
      for (double& entry : system[i]) entry -= slack / static_cast<double>(n);
      system[i][i] += slack;
    }
    const std::vector<double> multipliers = Whitener(std::move(system)).solve(gap);
    for (std::size_t j = 0; j < series.size(); ++j) {
      const Series::Wave& wave = series.waves()[j];
      steps[j] = 0;
      for (const std::size_t i : wave.features) steps[j] += shapley_share(wave) * multipliers[i];
    }
    if (dot(steps, steps) <= allowance) break;
  }
  for (std::size_t j = 0; j < series.size(); ++j) series.waves()[j].value += steps[j];
  return dot(steps, steps);
}

}  // namespace mobius::detail::fitting
