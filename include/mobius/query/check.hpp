// The final check, which alone decides whether a result is exact, and the R² of one that is not.
//
// Uniform masks almost never contain a large term. So the check takes the empty mask, the full
// mask, and masks that each draw their density uniformly from [0, 1]. One of those has a given a
// features present and a given b absent with probability a! b! / (a + b + 1)!, whatever n is.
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

/// An exact result has passed at least this many check masks, unless all 2^n masks were asked.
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

/// Masks for the final check. Unless they are known, they begin with the empty and the full mask.
/// An eighth are nearly full, for large terms that cancel on that one: at small n those that lack
/// one feature, and else masks that lack anything from one feature to an eighth of them.
inline std::vector<Mask> draw_checks(const Oracle& oracle, std::int64_t count, Random& random) {
  constexpr std::size_t most_lacking_one = least_checks / 8;
  const std::size_t n = oracle.n();
  const std::size_t fixed = 2 + (n <= most_lacking_one ? n : 0);
  std::size_t draws = 0;
  return draw_unasked(oracle, count, [&](Mask& mask) {
    if (draws < fixed) {
      mask.fill(draws > 0);
      if (draws > 1) mask.reset(draws - 2);
    } else if (n > most_lacking_one && draws % 8 == 7) {
      random.fill_count(mask, n - draw_by_octaves(n / 16, random));
    } else {
      random.fill(mask, random.uniform());
    }
    ++draws;
  });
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

inline constexpr const char* rival_tolerance_advice =
    "The tolerance rivals the spread of f and may hide terms. Lower it.";

/// What a method has established about its spectrum.
struct Evidence {
  double tolerance = 0;
  bool reproduces_all = false;  ///< every answer of the run, within the tolerance
  std::int64_t checks = 0;      ///< masks from draw_checks that played no part in finding it
};

inline Status judge(const Oracle& oracle, const Evidence& evidence) {
  const bool saw_all = oracle.unasked() == 0 && !oracle.stop_requested();
  const bool exact = evidence.reproduces_all && (evidence.checks >= least_checks || saw_all) &&
                     !oracle.precision().rivals_spread(evidence.tolerance) &&
                     oracle.noise() <= evidence.tolerance;
  return exact ? Status::exact : Status::approximate;
}

/// A method's result. `transform` adds the facts of the run: queries, rounds, noise and the stop.
inline Result conclude(const Oracle& oracle, Method method, Spectrum spectrum,
                       const Evidence& evidence, double r2) {
  spectrum.sort();
  Result result{.spectrum = std::move(spectrum),
                .status = judge(oracle, evidence),
                .r2 = r2,
                .method = method,
                .tolerance = evidence.tolerance,
                .checks = evidence.checks};
  if (oracle.precision().rivals_spread(evidence.tolerance)) {
    result.advice = rival_tolerance_advice;
  }
  return result;
}

}  // namespace detail
}  // namespace mobius
