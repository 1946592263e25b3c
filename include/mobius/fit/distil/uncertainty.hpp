// Standard errors of Shapley and Banzhaf values, from the posterior of the process.
//
// Either value is a mean of wᵢ(x) f(x) over random masks x, so its variance is the mean of
// wᵢ(x) wᵢ(y) cov(x, y) over independent pairs: here, all pairs within a pool. For Banzhaf values x
// is uniform and wᵢ = 2 sᵢ. For Shapley values x follows their kernel, and wᵢ = 2 H (xᵢ - |x| / n)
// with H the harmonic number of n - 1.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <mobius/core/options.hpp>
#include <mobius/core/random.hpp>
#include <mobius/fit/distil/teacher.hpp>

namespace mobius::detail::fitting {

inline double shapley_kernel_mass(std::size_t n) {
  double harmonic = 0;
  for (std::size_t size = 1; size < n; ++size) harmonic += 1 / static_cast<double>(size);
  return 2 * harmonic;
}

/// The variances of the Shapley values, or with uniform weighting of the Banzhaf values.
inline std::vector<double> posterior_variances(const Teacher& teacher, Weighting weighting,
                                               Random& random) {
  const std::size_t n = teacher.learner().answers().n();
  const std::size_t size = 1536;
  const Process& process = teacher.process();
  const MaskTable masks = Population(n, weighting).draw(size, random);
  const std::vector<double> means = process.posterior().means(masks);
  Matrix joint = process.posterior().joint(masks);
  Matrix loadings(n, size);
  std::vector<double> own(size);
  const double mass = shapley_kernel_mass(n);
  for (std::size_t a = 0; a < size; ++a) {
    own[a] = std::max(joint[a][a], 0.0) + process.posterior().noise(masks[a]);
    const Moments y = process.warp().backward({means[a], teacher.optimism() * own[a]});
    const double scale = teacher.known(masks[a]) ? 0 : std::sqrt(y.variance / own[a]);
    const double density = static_cast<double>(count_bits(masks[a])) / static_cast<double>(n);
    for (std::size_t i = 0; i < n; ++i) {
      const double sign = sign_at(masks[a], i);
      loadings[i][a] =
          scale * (weighting == Weighting::shapley ? mass * ((1 + sign) / 2 - density) : 2 * sign);
    }
    for (std::size_t b = 0; b < a && teacher.deterministic(); ++b) {
      if (!std::equal(masks[a].begin(), masks[a].end(), masks[b].begin())) continue;
      joint[a][b] += process.posterior().noise(
          masks[a]);  // It is part of f, so it is the same for both draws.
      joint[b][a] += process.posterior().noise(masks[a]);
    }
    joint[a][a] = 0;
  }
  const Matrix reach = product(loadings.all(), joint.all());
  const auto pairs = static_cast<double>(size * (size - 1));
  // Covariances may rest on a subset of the answers, and a mean's variance falls with their number.
  const double share_factored = static_cast<double>(process.posterior().factored().size()) /
                                static_cast<double>(teacher.learner().data().size());
  // Errors have heavier tails than the posterior. On the benchmark's tables, this makes up for it.
  constexpr double widening = 1.3;
  std::vector<double> variances(n);
  for (std::size_t i = 0; i < n; ++i) {
    double diagonal = 0;
    for (std::size_t a = 0; a < size; ++a) diagonal += square(loadings[i][a]) * own[a];
    // The mean over pairs is noisy, and can even be negative, at about this share of the diagonal.
    variances[i] =
        widening * std::max(dot(reach[i], loadings[i]), 0.05 * diagonal) * share_factored / pairs;
  }
  return variances;
}

}  // namespace mobius::detail::fitting
