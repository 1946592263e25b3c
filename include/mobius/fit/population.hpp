// The masks on which a fit should be faithful: those of a weighting, or masks like the data's.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include <mobius/core/options.hpp>
#include <mobius/core/random.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/query/check.hpp>

namespace mobius::detail::fitting {

/// Whether uniform sampling often gives a mask of this size: within three standard deviations.
inline bool has_usual_size(std::span<const std::uint64_t> mask, std::size_t n) {
  const auto features = static_cast<double>(n);
  return std::abs(2 * static_cast<double>(count_bits(mask)) - features) <= 3 * std::sqrt(features);
}

/// The share of all masks that has each size from 0 to n.
inline Array binomial_shares(std::size_t n) {
  Array shares = Array::Zero(n + 1);
  shares[n / 2] = 1;
  for (std::size_t s = n / 2; s > 0; --s) shares[s - 1] = shares[s] * real(s) / real(n - s + 1);
  for (std::size_t s = 0; s <= n / 2; ++s) shares[n - s] = shares[s];
  return shares / shares.sum();
}

/// The number of masks of each size from 0 to n; infinite where a double cannot hold it.
inline Array masks_by_size(std::size_t n) {
  Array counts = Array::Ones(n + 1);
  for (std::size_t s = 1; s <= n / 2; ++s) {
    counts[s] = counts[n - s] = counts[s - 1] * real(n - s + 1) / real(s);
  }
  return counts;
}

/// Whether no feature is much more frequent than another, as when masks are random given their
/// size.
inline bool treats_features_alike(const MaskTable& masks) {
  const auto n = real(masks.width());
  double variance = 0;
  for (const std::size_t size : masks.sizes()) variance += real(size) / n * (1 - real(size) / n);
  const Array counts = feature_sums(masks, all_bits(masks.size()), Array::Ones(masks.size()));
  return variance_of(counts) <= variance * (1.5 + 5 * std::sqrt(2 / n));
}

/// Whether the sizes and each feature's frequency could come from uniform sampling.
inline bool looks_uniform(const MaskTable& masks) {
  const auto n = real(masks.width());
  const auto count = real(masks.size());
  double unusual = 0;
  for (std::size_t a = 0; a < masks.size(); ++a) {
    unusual += has_usual_size(masks[a], masks.width()) ? 0 : 1;
  }
  const Array counts = feature_sums(masks, all_bits(masks.size()), Array::Ones(masks.size()));
  const double chi_squared = (2 * counts - count).square().sum() / count;
  return unusual <= 2 + count / 16 && chi_squared <= 1.5 * n + 5 * std::sqrt(2 * n);
}

class Population {
 public:
  Population(std::size_t n, Weighting weighting) : n_(n), weighting_(weighting) {}
  /// Masks like `data`, to which it refers.
  explicit Population(const MaskTable& data) : n_(data.width()), data_(&data) {}

  [[nodiscard]] std::size_t n() const { return n_; }
  [[nodiscard]] bool follows_data() const { return data_ != nullptr; }
  [[nodiscard]] bool is_shapley() const { return weighting_ == Weighting::shapley; }
  [[nodiscard]] bool is_uniform() const { return !follows_data() && !is_shapley(); }

  /// Its share of each size from 0 to n.
  [[nodiscard]] Array size_shares() const {
    if (is_uniform() || n_ < 2) return binomial_shares(n_);
    Array shares = Array::Zero(n_ + 1);
    if (follows_data()) {
      for (const std::size_t size : data_->sizes()) shares[size] += 1;
    } else {
      for (std::size_t s = 1; s < n_; ++s) shares[s] = 1 / real(s * (n_ - s));
    }
    return shares / shares.sum();
  }

  void draw(Random& random, Mask& mask) const {
    if (!follows_data()) {
      draw_weighted(weighting_, random, mask);
      return;
    }
    // One of the data's masks, with about a quarter of its features taken from another.
    const auto own = (*data_)[random.below(data_->size())];
    const auto other = (*data_)[random.below(data_->size())];
    mask.assign_words([&](std::size_t w) {
      const std::uint64_t half = random.bits();
      return own[w] ^ ((own[w] ^ other[w]) & half & random.bits());
    });
  }

  [[nodiscard]] MaskTable draw(std::size_t count, Random& random) const {
    MaskTable masks(n_);
    Mask mask(n_);
    while (masks.size() < count) {
      draw(random, mask);
      masks.add(mask.words());
    }
    return masks;
  }

  /// About `count` masks that stand for the population: all of them, if they are no more.
  [[nodiscard]] MaskTable represent(std::size_t count, Random& random) const {
    if (!is_uniform() || n_ >= 32 || std::size_t{1} << n_ > count) return draw(count, random);
    MaskTable masks(n_, std::size_t{1} << n_);
    for (std::size_t m = 1; m < masks.size(); ++m) masks[m][0] = m;
    return masks;
  }

 private:
  std::size_t n_;
  Weighting weighting_ = Weighting::uniform;
  const MaskTable* data_ = nullptr;
};

}  // namespace mobius::detail::fitting
