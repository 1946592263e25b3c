// Masks chosen for what they would teach the process. Where the answers are dense enough for it to
// know which masks are in doubt, that halves the error. With more features it gains nothing.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/random.hpp>
#include <mobius/fit/design.hpp>
#include <mobius/fit/models/process/process.hpp>

namespace mobius::detail::fitting {

/// Whether a fit of `total` answers chooses masks: from 2^(0.4 n) answers on, as long as the
/// process holds them all.
inline bool pays_to_choose(std::size_t n, std::size_t total) {
  return real(n) <= 2.5 * std::log2(real(total)) && total <= Process::most_held(total);
}

/// Adds masks to `round` until it has `count`, or none is in doubt. They come from a random pool,
/// one after another, for how much variance their answer would remove: that of f on the pool, or
/// under Shapley's weighting that of the Shapley values.
inline void choose_masks(Round& round, std::size_t count, const Population& population,
                         const Process& process, Random& random) {
  if (count <= round.size()) return;
  // Larger pools choose no better.
  constexpr std::size_t least_drawn = 2048;
  constexpr std::size_t least_pool = 256;
  const std::size_t n = population.n();
  const std::size_t wanted = count - round.size();
  MaskTable drawn(n);
  std::vector<double> draws;
  FingerprintSet seen;
  Mask mask(n);
  for (std::size_t i = 0; i < std::clamp<std::size_t>(8 * wanted, least_drawn, 2 * least_drawn);
       ++i) {
    population.draw(random, mask);
    if (!round.is_new(mask)) continue;
    const auto [row, first] = seen.insert(fingerprint(mask.words()));
    if (first) drawn.add(mask.words());
    draws.resize(drawn.size());
    draws[row] += 1;
  }
  const Array frequency = Eigen::Map<const Array>(draws.data(), std::ssize(draws));
  const Array doubts = process.variances(drawn);
  const Positions shortlist =
      largest(Array(doubts * frequency), std::max<std::size_t>(2 * wanted, least_pool));
  const MaskTable pool = drawn.subset(shortlist);

  Array own = gather(doubts, shortlist);  // the variance of each answer
  const Matrix joint = process.covariances(pool, own);
  Matrix reach = joint;  // each answer's covariance with what is to be learned
  if (population.is_shapley()) {
    // Under the Shapley kernel, value i is in proportion to the mean of (xᵢ - |x| / n) f(x).
    Matrix loadings(pool.size(), n);
    for (std::size_t a = 0; a < pool.size(); ++a) {
      const double density = real(count_bits(pool[a])) / real(n);
      for (std::size_t i = 0; i < n; ++i)
        loadings(a, i) = draws[shortlist[a]] * ((bit_at(pool[a], i) ? 1 : 0) - density);
    }
    reach = product(joint, loadings);
  }

  // A Cholesky factorisation whose pivots are the chosen masks.
  Matrix factor(wanted, pool.size());
  for (std::size_t k = 0; k < std::min(wanted, pool.size()); ++k) {
    const Array gains = (own > 0).select(reach.rowwise().squaredNorm().array() / own, 0);
    Eigen::Index best = 0;
    if (!(gains.maxCoeff(&best) > 0)) break;
    mask.assign_words([&](std::size_t w) { return pool[best][w]; });
    round.add(mask);
    const double deviation = std::sqrt(own[best]);
    const Array column = (joint.row(best).transpose().array() -
                          times(factor.topRows(k).transpose(), factor.col(best).head(k))) /
                         deviation;
    factor.row(k) = column.transpose();
    const Array learned = reach.row(best) / deviation;
    for (std::size_t a = 0; a < pool.size(); ++a)
      reach.row(a).array() -= column[a] * learned.transpose();
    own -= column.square();
    own[best] = 0;
  }
}

}  // namespace mobius::detail::fitting
