// Masks for checking and for scoring a spectrum, and its R².
//
// Uniform masks almost never contain a large term. So checks take the empty mask, the full mask,
// and masks of every size alike. One of those has a given a features present and a given b absent
// with probability a! b! / (a + b + 1)!, whatever n is.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/fingerprint.hpp>
#include <mobius/core/random.hpp>
#include <mobius/core/result.hpp>
#include <mobius/query/oracle.hpp>

namespace mobius {

/// The fewest checks of an exact result, unless all 2^n masks were asked or Options::checks is set.
inline constexpr std::int64_t least_checks = 256;

namespace detail {

/// `count` distinct masks that the oracle was never asked, from draw(mask); or all that are left.
template <class Draw>
std::vector<Mask> draw_unasked(const Oracle& oracle, std::int64_t count, Draw draw) {
  count = std::min(count, oracle.unasked());
  std::vector<Mask> masks;
  FingerprintSet drawn;
  Mask mask(oracle.n());
  while (std::ssize(masks) < count) {
    draw(mask);
    if (!oracle.has(mask) && drawn.insert(fingerprint(mask.words())).second) masks.push_back(mask);
  }
  return masks;
}

/// A size from 1 to twice `scale`, with each octave as likely as any other.
inline std::size_t draw_by_octaves(std::size_t scale, Random& random) {
  const std::size_t floor = std::size_t{1} << random.below(std::bit_width(scale));
  return floor + random.below(floor);
}

/// Every size is as likely as any other, and so is every mask of one size.
inline void draw_any_size(Mask& mask, Random& random) {
  random.fill(mask, random.uniform());
}

/// So many of the least checks are nearly full, for large terms that cancel on the full mask.
inline constexpr std::int64_t nearly_full_checks = least_checks / 8;

/// The k-th of them. It lacks feature k at small n, and else from one feature to an eighth of them.
inline void draw_nearly_full(std::size_t k, Mask& mask, Random& random) {
  if (mask.size() > nearly_full_checks) {
    random.fill_count(mask, mask.size() - draw_by_octaves(mask.size() / 16, random));
  } else {
    mask.fill(true);
    mask.reset(k);
  }
}

/// The checks of a design of one round, which cannot be aimed. Unless they are known, they begin
/// with the empty and the full mask. Stored plans depend on this sequence.
inline std::vector<Mask> draw_checks(const Oracle& oracle, std::int64_t count, Random& random) {
  const bool few_features = oracle.n() <= nearly_full_checks;
  std::size_t draws = 0;
  return draw_unasked(oracle, count, [&](Mask& mask) {
    if (draws < 2) {
      mask.fill(draws > 0);
    } else if (few_features ? draws - 2 < oracle.n() : draws % 8 == 7) {
      draw_nearly_full(draws - 2, mask, random);
    } else {
      draw_any_size(mask, random);
    }
    ++draws;
  });
}

/// At least this many of the draws behind `count` of those checks came from draw_any_size.
inline std::int64_t least_random_checks(std::size_t n, std::int64_t count) {
  const std::int64_t nearly_full =
      n <= nearly_full_checks ? static_cast<std::int64_t>(n) : count / 8;
  return std::max<std::int64_t>(count - 2 - nearly_full, 0);
}

/// The mask size that the Shapley kernel draws: s in [1, n - 1], in proportion to 1 / (s (n - s)).
inline std::size_t draw_shapley_size(std::size_t n, Random& random) {
  while (true) {
    // Thin the sizes of each octave to 1 / s; then mirror, for 1/s + 1/(n - s).
    const std::size_t size = draw_by_octaves(n - 1, random);
    if (size >= n || random.below(size) >= std::bit_floor(size)) continue;
    return random.below(2) == 0 ? size : n - size;
  }
}

/// One mask from the distribution that `weighting` names.
inline void draw_weighted(Weighting weighting, Random& random, Mask& mask) {
  if (weighting == Weighting::shapley && mask.size() > 1) {
    random.fill_count(mask, draw_shapley_size(mask.size(), random));
  } else {
    random.fill(mask);
  }
}

inline double largest_error(std::span<const double> values, std::span<const double> predictions) {
  double largest = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    largest = std::max(largest, std::abs(values[i] - predictions[i]));
  }
  return largest;
}

/// 1 - squared error / variance. For values that do not vary: 1 if they are matched within the
/// tolerance, else 0. With no values nothing was shown, which gives 0.
inline double r_squared(std::span<const double> values, std::span<const double> predictions,
                        double tolerance = 0) {
  if (values.empty()) return 0;
  const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
  const double spread = *highest - *lowest;
  if (spread <= tolerance) return largest_error(values, predictions) <= tolerance ? 1 : 0;
  // In units of the spread and from the lowest value, so that no scale or offset harms the sums.
  double mean = 0;
  for (const double value : values) mean += (value - *lowest) / spread;
  mean /= static_cast<double>(values.size());
  double error = 0;
  double variance = 0;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const double miss = (values[i] - predictions[i]) / spread;
    const double deviation = (values[i] - *lowest) / spread - mean;
    error += miss * miss;
    variance += deviation * deviation;
  }
  return 1 - error / variance;
}

}  // namespace detail
}  // namespace mobius
