// Which masks to ask for, and in how many rounds.
//
// Once there is a process, most masks are chosen from a random pool, one after another, for how
// much of the pool's variance their answer would remove. That spends queries where f is steep.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/random.hpp>
#include <mobius/fit/learner.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/oracle.hpp>

namespace mobius::detail::fitting {

/// How many rows the learner holds after each stage, on its way to `total`.
inline std::vector<std::size_t> stages(std::size_t total) {
  std::vector<std::size_t> sizes;
  if (total > Posterior::most_factored) {
    // Growing stages let a sparse f end early. The last one is mostly there to test the models.
    const std::size_t untested = total - std::min<std::size_t>(total / 8, 2048);
    sizes = {768, 1280};
    for (std::size_t size = 2048; 3 * size <= 2 * untested; size *= 4) sizes.push_back(size);
    sizes.push_back(untested);
    sizes.push_back(total);
    return sizes;
  }
  constexpr std::size_t least_stage = 8;
  const bool cheap = total <= 640;
  const std::size_t first = std::max(least_stage, cheap ? total / 4 : 2 * total / 5);
  const std::size_t later =
      total <= first ? 0 : std::min<std::size_t>(cheap ? 6 : 3, (total - first) / least_stage);
  for (std::size_t k = 0; k < later; ++k) sizes.push_back(first + (total - first) * k / later);
  sizes.push_back(total);
  return sizes;
}

/// The masks of one round: distinct, and new to the oracle.
class Round {
 public:
  /// Refers to its arguments.
  Round(const Oracle& oracle, Random& random) : oracle_(&oracle), random_(&random) {}

  [[nodiscard]] const std::vector<Mask>& masks() const { return masks_; }

  /// Returns whether the mask was new.
  bool add(const Mask& mask) {
    if (!is_new(mask)) return false;
    chosen_.insert(fingerprint(mask.words()));
    masks_.push_back(mask);
    return true;
  }

  /// Fills the round up to `count` from the population. For Shapley values a mask comes with its
  /// complement, which cancels the terms of even order.
  void draw(std::size_t count, const Population& population) {
    Mask mask(oracle_->n());
    while (masks_.size() < count) {
      population.draw(*random_, mask);
      add(mask);
      if (!population.is_shapley() || masks_.size() == count) continue;
      mask.assign_words([&](std::size_t w) { return ~mask.words()[w]; });
      add(mask);
    }
  }

  /// Fills the round up to at most `count` with the masks that would teach the process most.
  void choose(std::size_t count, const Population& population, const Process& process) {
    if (count <= masks_.size()) return;
    Pool pool = shortlist(count - masks_.size(), population, process);
    const std::size_t size = pool.masks.size();
    // Covariances of f's values, as far as the warp is straight near each mask.
    Matrix left = process.posterior().joint(pool.masks);
    for (std::size_t a = 0; a < size; ++a) {
      left[a][a] += process.posterior().noise(pool.masks[a]);
      for (std::size_t b = 0; b < size; ++b) left[a][b] *= pool.scale[a] * pool.scale[b];
    }
    Matrix reach =
        population.is_shapley() ? product(left.all(), shapley_loadings(pool).all()) : Matrix();
    Mask mask(oracle_->n());
    std::vector<bool> taken(size);
    std::vector<double> gains(size);
    const auto score = [&](std::size_t a) {
      const std::span<const double> row = population.is_shapley() ? reach[a] : left[a];
      gains[a] = left[a][a] > 0 && !taken[a] ? dot(row, row) / left[a][a] : 0;
    };
    for (std::size_t a = 0; a < size; ++a) score(a);
    while (masks_.size() < count && size > 0) {
      const auto best =
          static_cast<std::size_t>(std::max_element(gains.begin(), gains.end()) - gains.begin());
      if (gains[best] <= 0) break;
      taken[best] = true;
      mask.assign_words([&](std::size_t w) { return pool.masks[best][w]; });
      add(mask);
      gains[best] = 0;
      for (std::size_t a = 0; a < size; ++a) {
        if (taken[a]) continue;
        const double share = left[best][a] / left[best][best];
        add_scaled(left[a], -share, left[best]);
        if (population.is_shapley()) add_scaled(reach[a], -share, reach[best]);
        score(a);
      }
    }
  }

 private:
  struct Pool {
    MaskTable masks;
    std::vector<double> scale;  ///< the deviation of f over that of z
    std::vector<double> draws;  ///< how often the population gave the mask
  };

  [[nodiscard]] bool is_new(const Mask& mask) const {
    return !oracle_->has(mask) && !chosen_.find(fingerprint(mask.words()));
  }

  /// The most uncertain of many new masks.
  Pool shortlist(std::size_t wanted, const Population& population, const Process& process) {
    const std::size_t drawn = std::clamp<std::size_t>(8 * wanted, 2048, 4096);
    const std::size_t kept = std::clamp<std::size_t>(3 * wanted, 384, 1536);
    Pool all{MaskTable(oracle_->n()), {}, {}};
    FingerprintSet seen;
    Mask mask(oracle_->n());
    for (std::size_t i = 0; i < drawn; ++i) {
      population.draw(*random_, mask);
      if (!is_new(mask)) continue;
      const auto [row, first] = seen.insert(fingerprint(mask.words()));
      if (first) all.masks.add(mask.words());
      all.draws.resize(all.masks.size());
      all.draws[row] += 1;
    }
    std::vector<double> doubts;
    for (const Moments& z : process.posterior().at(all.masks)) {
      const double variance = process.warp().backward(z).variance;
      doubts.push_back(variance * (population.is_shapley() ? all.draws[doubts.size()] : 1));
      all.scale.push_back(std::sqrt(variance / z.variance));
    }
    Pool pool{MaskTable(oracle_->n()), {}, {}};
    for (const std::size_t row : largest(doubts, kept)) {
      pool.masks.add(all.masks[row]);
      pool.scale.push_back(all.scale[row]);
      pool.draws.push_back(all.draws[row]);
    }
    return pool;
  }

  /// Under the Shapley kernel, value i is in proportion to the mean of (xᵢ - |x| / n) f(x).
  static Matrix shapley_loadings(const Pool& pool) {
    Matrix loadings(pool.masks.size(), pool.masks.width());
    for (std::size_t a = 0; a < loadings.rows(); ++a) {
      const double density =
          static_cast<double>(count_bits(pool.masks[a])) / static_cast<double>(loadings.cols());
      for (std::size_t i = 0; i < loadings.cols(); ++i) {
        loadings[a][i] = pool.draws[a] * (static_cast<double>(bit_at(pool.masks[a], i)) - density);
      }
    }
    return loadings;
  }

  const Oracle* oracle_;
  Random* random_;
  std::vector<Mask> masks_;
  FingerprintSet chosen_;
};

}  // namespace mobius::detail::fitting
