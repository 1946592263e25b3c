// A faithful spectrum from a search that ended early.
//
// The terms found are exact, but their sum can be far from f, because the missing terms would have
// cancelled them. So the terms of each degree get one common factor, and single features get
// corrections, by matching pursuit on uniform masks. Other uniform masks then give the R².
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/query/check.hpp>

namespace mobius::detail::searching {

/// Subtracts the mean, and returns it.
inline double centre(std::vector<double>& values) {
  double mean = 0;
  for (const double value : values) mean += value / static_cast<double>(values.size());
  for (double& value : values) value -= mean;
  return mean;
}

/// Weights for the centred columns that explain a centred residual, where they do so beyond chance.
inline std::vector<double> pursue(const std::vector<std::vector<double>>& columns,
                                  std::vector<double> residual) {
  constexpr int most_steps = 256;
  const auto dot = [](const std::vector<double>& a, const std::vector<double>& b) {
    double sum = 0;
    for (std::size_t i = 0; i < a.size(); ++i) sum += a[i] * b[i];
    return sum;
  };
  // The best of c useless columns explains about 2 ln c of as many parts as there are masks.
  const double chance = std::min(0.75, 2 * std::log(static_cast<double>(columns.size()) + 1) /
                                           static_cast<double>(residual.size()));
  std::vector<double> weights(columns.size());
  for (int step = 0; step < most_steps; ++step) {
    std::size_t best = columns.size();
    double best_gain = 0;
    const double error = dot(residual, residual);
    for (std::size_t c = 0; c < columns.size(); ++c) {
      const double overlap = dot(columns[c], residual);
      const double gain = overlap == 0 ? 0 : overlap * overlap / dot(columns[c], columns[c]);
      if (gain > best_gain && gain > (weights[c] == 0 ? chance : 1e-3) * error) {
        best = c;
        best_gain = gain;
      }
    }
    if (best == columns.size()) break;
    const double weight = best_gain / dot(columns[best], residual);
    weights[best] += weight;
    for (std::size_t i = 0; i < residual.size(); ++i) residual[i] -= weight * columns[best][i];
  }
  return weights;
}

/// `found`, adjusted to the values at uniform masks. `spread` is that of f, and not 0.
inline Spectrum adjust(const Spectrum& found, std::span<const Mask> masks,
                       std::span<const double> values, double spread) {
  constexpr std::size_t degrees = 6;  // the last factor serves all higher degrees too
  const auto group_of = [&](const Term& term) {
    return std::min(term.features.size(), degrees) - 1;
  };
  std::vector<Spectrum> groups(degrees, Spectrum(found.n()));
  for (const Term& term : found) {
    if (!term.features.empty()) groups[group_of(term)].add(term.features, term.value / spread);
  }
  std::vector<std::vector<double>> columns;
  columns.reserve(degrees);
  for (const Spectrum& group : groups) columns.push_back(evaluate(group, masks));
  // Only features that are known to matter, so that the others keep exactly 0.
  Mask used(found.n());
  for (const Term& term : found) {
    for (const int i : term.features) used.set(static_cast<std::size_t>(i));
  }
  const std::vector<int> features = used.features();
  for (const int i : features) {
    std::vector<double>& column = columns.emplace_back();
    for (const Mask& mask : masks) column.push_back(mask[static_cast<std::size_t>(i)] ? 1 : 0);
  }
  std::vector<double> means;
  means.reserve(columns.size());
  for (std::vector<double>& column : columns) means.push_back(centre(column));

  std::vector<double> target(values.begin(), values.end());
  double constant = centre(target);
  for (double& value : target) value /= spread;
  // Start from the terms as they are if they beat a constant, and else from nothing.
  std::vector<double> residual = target;
  double advantage = 0;
  for (std::size_t i = 0; i < target.size(); ++i) {
    for (std::size_t d = 0; d < degrees; ++d) residual[i] -= columns[d][i];
    advantage += target[i] * target[i] - residual[i] * residual[i];
  }
  std::vector<double> weights = pursue(columns, advantage > 0 ? residual : target);
  for (std::size_t d = 0; d < degrees && advantage > 0; ++d) weights[d] += 1;

  Spectrum adjusted(found.n());
  for (const Term& term : found) {
    if (!term.features.empty()) adjusted.add(term.features, weights[group_of(term)] * term.value);
  }
  for (std::size_t k = 0; k < features.size(); ++k) {
    adjusted.add({features[k]}, spread * weights[degrees + k]);
  }
  for (std::size_t c = 0; c < columns.size(); ++c) constant -= spread * weights[c] * means[c];
  adjusted.add({}, constant);
  return adjusted;
}

struct Salvage {
  Spectrum spectrum{};
  double r2 = 0;
};

/// `masks` are uniform, and `found` was not fitted to them.
inline Salvage salvage(Spectrum found, std::span<const Mask> masks, std::span<const double> values,
                       double spread, double tolerance) {
  constexpr std::size_t least_to_adjust = 4;
  constexpr double good_as_it_is = 0.999;  // exact values are worth more than the last digit of R²
  const double r2 = r_squared(values, evaluate(found, masks), tolerance);
  if (r2 >= good_as_it_is || masks.size() < least_to_adjust || spread == 0) {
    return {std::move(found), r2};
  }
  const std::size_t half = masks.size() / 2;
  Spectrum adjusted = adjust(found, masks.first(half), values.first(half), spread);
  const double adjusted_r2 =
      r_squared(values.subspan(half), evaluate(adjusted, masks.subspan(half)), tolerance);
  return {std::move(adjusted), adjusted_r2};
}

}  // namespace mobius::detail::searching
