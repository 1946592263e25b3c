// The first half of step 3: is a bin empty, does it hold a single term, or is it crowded?
//
// Without noise, a bin is empty when all its values are 0, and may hold a single term when each is
// either 0 or the undelayed value. With noise σ, W values are empty when their energy Σ u²/σ² fits
// χ² with W degrees of freedom and their sum fits N(0, Wσ²). A single term is then the likeliest
// one, if it is unlikely to be chance and leaves the bin empty.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/spectrum.hpp>
#include <mobius/peeling/bins.hpp>
#include <mobius/peeling/delays.hpp>
#include <mobius/peeling/soft_delays.hpp>

namespace mobius {
namespace detail::smt {

/// Noise passes this many standard deviations in about one test of 16,000.
inline constexpr double noise_score = 4;
/// The same for a value that is the best of millions of candidates.
inline constexpr double term_score = 6;

inline double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

/// Squares are taken in multiples of `unit`, to stay within a double's range.
inline double root_mean_square(std::span<const double> values, double unit) {
  double energy = 0;
  for (const double value : values) energy += (value / unit) * (value / unit);
  return unit * std::sqrt(energy / static_cast<double>(values.size()));
}

/// Whether the values are nothing but their noise. `free` of them were fitted, and so add up to 0.
inline bool is_empty(std::span<const double> values, peeling::Noise noise, double free = 0) {
  if (noise.deviation == 0) {
    return std::all_of(values.begin(), values.end(),
                       [&](double value) { return std::abs(value) <= noise.rounding; });
  }
  double sum = 0;
  double energy = 0;
  for (const double value : values) {
    const double beyond = value - std::clamp(value, -noise.rounding, noise.rounding);
    sum += beyond / noise.deviation;
    energy += (beyond / noise.deviation) * (beyond / noise.deviation);
  }
  const auto width = static_cast<double>(values.size());
  // The cube root of χ²/W is close to normal (Wilson and Hilferty, 1931).
  const double variance = 2 / (9 * width);
  return std::cbrt(energy / width) <= 1 - variance + noise_score * std::sqrt(variance) &&
         std::abs(sum) <= noise_score * std::sqrt(std::max(1.0, width - free));
}

/// A term's value, and the delays that hit it. Its features are still to be decoded.
struct Sighting {
  double value = 0;
  peeling::Outcomes hit{};
};

/// The one term that a bin without noise shows, if each value is 0 or the undelayed one.
inline std::optional<Sighting> sight_single(std::span<const double> values, double rounding) {
  const double total = values.front();
  if (std::abs(total) <= rounding) return std::nullopt;
  Sighting single{0, peeling::Outcomes(values.size() - 1)};
  double excess = 0;  // from the total, so that equal values average without rounding
  double shown = 1;
  for (std::size_t p = 1; p < values.size(); ++p) {
    const double to_total = std::abs(values[p] - total);
    const double to_zero = std::abs(values[p]);
    if (std::min(to_total, to_zero) > rounding) return std::nullopt;
    const bool shows = to_total < to_zero;
    single.hit[p - 1] = shows ? 0 : 1;
    excess += (values[p] - total) * static_cast<int>(shows);
    shown += static_cast<int>(shows);
  }
  single.value = total + excess / shown;
  return single;
}

/// The bits of a bin's index, which are the outcomes of H.
inline peeling::Outcomes bin_outcomes(const peeling::Group& group, std::size_t j) {
  peeling::Outcomes hit(group.aliasing().rows());
  for (std::size_t p = 0; p < hit.size(); ++p) hit[p] = (j >> p) & 1U;
  return hit;
}

inline std::array<Tests, 2> tests_of(const peeling::Group& group, const peeling::Outcomes& index,
                                     const peeling::Outcomes& hit) {
  return {Tests{&group.aliasing(), index}, Tests{&group.delays(), hit}};
}

inline std::optional<peeling::Decoded> decode_sighting(const peeling::Group& group, std::size_t j,
                                                       const Sighting& sighting,
                                                       std::size_t max_degree) {
  return decode_tests(tests_of(group, bin_outcomes(group, j), sighting.hit), max_degree);
}

/// Whether a group tells the term from all others, were there no noise. One that is far larger than
/// the group was made for is hit by every delay, as countless others are.
inline bool is_identifiable(const peeling::Group& group, std::span<const int> features,
                            std::size_t max_degree) {
  const Sighting sighting{0, group.delays().outcomes(features)};
  const auto decoded =
      decode_sighting(group, bin_of(group.aliasing(), features), sighting, max_degree);
  return decoded && decoded->certain && decoded->features.size() == features.size();
}

/// The term with these features, if it stands out from the noise and leaves bin j empty.
inline std::optional<Term> fit_single(const peeling::Bins& bins, std::size_t j,
                                      std::vector<int> features) {
  const peeling::Noise noise = bins.noise(j);
  const peeling::Signature shows = bins.group().signature(features);
  const double shown = times_shown(shows);
  const double value = sum_where(bins[j], shows) / shown;
  if (std::abs(value) <= noise.rounding + term_score * noise.deviation / std::sqrt(shown)) {
    return std::nullopt;
  }
  std::vector<double> residual(bins[j].begin(), bins[j].end());
  add_where(residual, shows, -value);
  if (!is_empty(residual, noise, shown)) return std::nullopt;
  return Term{std::move(features), value};
}

/// The one term that explains a noisy bin.
inline std::optional<Term> find_noisy_single(const peeling::Bins& bins, std::size_t j,
                                             std::size_t max_degree, int starts) {
  if (j == 0) {  // the soft decoder leaves the offset free, so it cannot see the constant
    if (std::optional<Term> constant = fit_single(bins, j, {})) return constant;
  }
  const peeling::Noise noise = bins.noise(j);
  SoftDecoder decoder(bins.group(), j, bins[j], noise.deviation + noise.rounding, max_degree);
  decoder.expect_sign_of(std::accumulate(bins[j].begin(), bins[j].end(), 0.0));
  const std::optional<SoftTerm>& found = decoder.search(starts).in_bin;
  std::optional<Term> term = found ? fit_single(bins, j, found->features) : std::nullopt;
  return term && is_identifiable(bins.group(), term->features, max_degree) ? term : std::nullopt;
}

}  // namespace detail::smt

namespace peeling {

enum class BinKind : std::uint8_t { empty, single, crowded };

struct Detection {
  BinKind kind = BinKind::crowded;
  Term term{};  ///< of a single bin
};

/// Tests bin j. One whose only term cannot be decoded counts as crowded.
inline Detection detect(const Bins& bins, std::size_t j, std::optional<std::int64_t> max_degree) {
  const std::size_t bound = detail::smt::degree_bound(max_degree, bins.group().n());
  const Noise noise = bins.noise(j);
  if (detail::smt::is_empty(bins[j], noise)) return {.kind = BinKind::empty};
  if (noise.deviation > 0) {
    std::optional<Term> term =
        detail::smt::find_noisy_single(bins, j, bound, detail::smt::thorough_starts);
    return term ? Detection{BinKind::single, std::move(*term)} : Detection{};
  }
  const std::optional<detail::smt::Sighting> sighting =
      detail::smt::sight_single(bins[j], noise.rounding);
  if (!sighting) return {};
  std::optional<Decoded> decoded = detail::smt::decode_sighting(bins.group(), j, *sighting, bound);
  if (!decoded) return {};
  return {BinKind::single, {std::move(decoded->features), sighting->value}};
}

}  // namespace peeling
}  // namespace mobius
