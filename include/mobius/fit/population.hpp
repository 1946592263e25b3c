// The masks on which a fit should be faithful: those of a weighting, or masks like the data's.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include <mobius/core/options.hpp>
#include <mobius/core/random.hpp>
#include <mobius/fit/answers.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/query/check.hpp>

namespace mobius::detail::fitting {

/// Whether uniform sampling often gives a mask of this size: within three standard deviations.
inline bool has_usual_size(std::span<const std::uint64_t> mask, std::size_t n) {
  const auto features = static_cast<double>(n);
  return std::abs(2 * static_cast<double>(count_bits(mask)) - features) <= 3 * std::sqrt(features);
}

/// Whether the sizes and each feature's frequency could come from uniform sampling.
inline bool looks_uniform(const MaskTable& masks) {
  const auto count = static_cast<double>(masks.size());
  std::size_t unusual = 0;
  for (std::size_t a = 0; a < masks.size(); ++a) {
    unusual += has_usual_size(masks[a], masks.width()) ? 0 : 1;
  }
  const MaskTable columns = masks.transposed();
  double chi_squared = 0;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    const double excess = 2 * static_cast<double>(count_bits(columns[i])) - count;
    chi_squared += excess * excess / count;
  }
  const auto n = static_cast<double>(masks.width());
  return static_cast<double>(unusual) <= 2 + count / 16 &&
         chi_squared <= 1.5 * n + 5 * std::sqrt(2 * n);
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

  /// Without the masks of unusual size, which would count for more than their share of a uniform
  /// population; unless there are no others.
  [[nodiscard]] Observations typical(const Observations& data) const {
    Observations kept{MaskTable(n_), {}};
    for (std::size_t a = 0; a < data.size() && is_uniform(); ++a) {
      if (!has_usual_size(data.masks[a], n_)) continue;
      kept.masks.add(data.masks[a]);
      kept.values.push_back(data.values[a]);
    }
    return kept.size() > 0 ? kept : data;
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
