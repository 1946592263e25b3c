// The indices of a model, from its values on far more masks than f could be asked for.
//
// Each size gets random masks with their complements, or all of its masks if they are no more. Most
// of the sampling error would come from the model's main effects and pairs, whose indices are
// known. So those are estimated and taken out first (control variates).
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <numeric>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/fit/population.hpp>
#include <mobius/fit/values/sums.hpp>

namespace mobius::detail::fitting {

using Labeller = std::function<Array(const MaskTable&)>;

/// Masks of some neighbouring sizes up to n / 2, which share their main effects.
class Band {
 public:
  explicit Band(std::size_t n) : masks_(n) {}

  [[nodiscard]] const MaskTable& masks() const { return masks_; }
  /// One over the number of masks of the same size, halved where complements have that size too.
  [[nodiscard]] Array shares() const {
    return Eigen::Map<const Array>(shares_.data(), std::ssize(shares_));
  }

  void draw(std::size_t size, std::size_t count, Random& random) {
    Mask mask(masks_.width());
    for (std::size_t a = 0; a < count; ++a) {
      random.fill_count(mask, size);
      masks_.add(mask.words());
    }
    close(size);
  }

  void list_all(std::size_t size) {
    const std::size_t n = masks_.width();
    Positions set(size);
    std::iota(set.begin(), set.end(), std::size_t{0});
    for (std::size_t moved = 1; moved > 0;) {
      Bits mask(words_for(n));
      for (const std::size_t i : set) flip_bit(mask, i);
      masks_.add(mask);
      for (moved = size; moved > 0 && set[moved - 1] == n - size + moved - 1;) --moved;
      if (moved > 0) std::iota(set.begin() + moved - 1, set.end(), set[moved - 1] + 1);
    }
    close(size);
  }

  /// Takes from `values` their mean at each size and their main effects. Returns the Shapley values
  /// of what it took.
  Array take_main_effects(Array& values) const {
    const std::size_t n = masks_.width();
    const Array weights = shares();
    const double span = weights.sum() / real(n - 1);
    Array taken = Array::Zero(n);
    centre(values);
    // Each pass is a step towards least squares, which overshoots if the masks are few.
    for (int pass = 0; pass < 3; ++pass) {
      const Array found = shapley_sums(masks_, weights * values);
      Array left = values - weighted_sizes(masks_, found / span);
      centre(left);
      if (!(left.square().sum() < values.square().sum())) break;
      values = left;
      taken += found;
    }
    return taken;
  }

 private:
  void close(std::size_t size) {
    const std::size_t count = masks_.size() - shares_.size();
    shares_.resize(masks_.size(), (2 * size == masks_.width() ? 0.5 : 1) / real(count));
    counts_.push_back(count);
  }

  void centre(Array& values) const {
    std::size_t first = 0;
    for (const std::size_t count : counts_) {
      values.segment(first, count) -= values.segment(first, count).mean();
      first += count;
    }
  }

  MaskTable masks_;
  std::vector<double> shares_;
  Positions counts_;  // of each size
};

/// Σ pairs(i, j) sᵢ sⱼ / 4, whose pairs are `pairs`.
inline Array pair_function(const MaskTable& masks, const Matrix& pairs) {
  Array values(masks.size());
  const MatrixOf<float> factor = (pairs / 4).cast<float>();
  for_each_block_of_signs(masks, [&](std::size_t first, const MatrixOf<float>& signs) {
    values.segment(first, signs.rows()) = product(signs, factor, {.b = Shape::lower})
                                              .cwiseProduct(signs)
                                              .rowwise()
                                              .sum()
                                              .cast<double>();
  });
  return values;
}

/// Of `model` with its empty and its full mask set to 0. `counts` gives the pairs of masks for each
/// size up to n / 2.
inline Estimate model_indices(const Labeller& model, std::size_t n, const Array& counts,
                              Random& random) {
  const Array available = masks_by_size(n);
  Band whole(n);
  std::vector<Band> bands;
  const double band_rows = std::max(24 * real(n), counts.sum() / 16);
  for (std::size_t size = 1; size <= n / 2; ++size) {
    // One mask a size would leave nothing once its mean is taken out.
    const double count = std::max(counts[size], 8.0);
    if (size == 1 || available[size] <= 2 * count) {
      whole.list_all(size);
      continue;
    }
    if (bands.empty() || real(bands.back().masks().size()) >= band_rows) bands.emplace_back(n);
    bands.back().draw(size, static_cast<std::size_t>(count), random);
  }

  Estimate total{Indices::zero(n), Indices::zero(n)};
  const Array own = model(whole.masks()) * whole.shares();
  const Array other = model(whole.masks().complements()) * whole.shares();
  total.value.shapley = shapley_sums(whole.masks(), own - other);
  if (has_pairs(n)) total.value.pairs = pair_sums(whole.masks(), own + other);

  std::vector<Array> evens;
  Matrix pairs = Indices::zero(n).pairs;
  for (const Band& band : bands) {
    const Array small = model(band.masks());
    const Array large = model(band.masks().complements());
    Array odd = small - large;
    total.value.shapley += band.take_main_effects(odd);
    odd *= band.shares();
    total.value.shapley += shapley_sums(band.masks(), odd);
    total.variance.shapley += shapley_sums(band.masks(), odd.square(), Power::squared);
    if (!has_pairs(n)) continue;
    Array& even = evens.emplace_back(small + large);
    band.take_main_effects(even);
    pairs += pair_sums(band.masks(), even * band.shares());
  }
  if (evens.empty()) return total;

  // Pairs that sum to 0 at each feature, as these do, get the same share from each size but 1.
  double span = 0;
  for (const Band& band : bands) span += 2 * band.shares().sum() / real(n - 3);
  total.value.pairs += pairs;
  for (std::size_t b = 0; b < bands.size(); ++b) {
    const MaskTable& masks = bands[b].masks();
    const Array left = (evens[b] - 2 / span * pair_function(masks, pairs)) * bands[b].shares();
    total.value.pairs += pair_sums(masks, left);
    const Array sizes =
        tabulate(masks.size(), [&](std::size_t a) { return real(count_bits(masks[a])); });
    total.variance.pairs.array() += (left * real(n) / (sizes * (real(n) - sizes))).square().sum();
  }
  return total;
}

}  // namespace mobius::detail::fitting
