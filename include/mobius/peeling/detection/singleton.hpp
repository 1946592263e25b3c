// The tests for a zeroton and a singleton.
//
// Without noise, a zeroton's values are all 0, and each of a singleton's is 0 or the undelayed one.
// With noise σ, W values are a zeroton when their energy Σ u²/σ² fits χ² with W degrees of freedom
// and their sum fits N(0, Wσ²). A singleton's term is then the likeliest one, if it is unlikely to
// be chance and leaves a zeroton.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/spectrum.hpp>
#include <mobius/peeling/delays/soft_decoding.hpp>
#include <mobius/peeling/detection/vectors.hpp>

namespace mobius::detail::smt {

/// The same as noise_score, for a value that is the best of millions of candidates.
inline constexpr double term_score = 6;

/// Whether the values are nothing but their noise. `free` of them were fitted, and so add up to 0.
inline bool is_zeroton(std::span<const double> values, peeling::Noise noise, double free = 0) {
  const auto u = view(values);
  if (noise.deviation == 0) return (u.abs() <= noise.rounding).all();
  const auto z = (u - u.max(-noise.rounding).min(noise.rounding)) / noise.deviation;
  const auto width = static_cast<double>(values.size());
  // The cube root of χ²/W is close to normal (Wilson and Hilferty, 1931).
  const double variance = 2 / (9 * width);
  return std::cbrt(z.square().mean()) <= 1 - variance + noise_score * std::sqrt(variance) &&
         std::abs(z.sum()) <= noise_score * std::sqrt(std::max(1.0, width - free));
}

/// The one term that a bin without noise shows, if each value is 0 or the undelayed one.
inline std::optional<CodedTerm> read_singleton(const Bin& bin) {
  const double total = bin.values.front();
  if (std::abs(total) <= bin.noise.rounding) return std::nullopt;
  const auto u = view(bin.values.subspan(1));
  const auto to_total = (u - total).abs();
  if ((to_total.min(u.abs()) > bin.noise.rounding).any()) return std::nullopt;
  CodedTerm term{total, peeling::Outcomes(u.size())};
  for (Eigen::Index p = 0; p < u.size(); ++p) term.hit[p] = to_total[p] >= std::abs(u[p]) ? 1 : 0;
  // Averaging the excess over the total leaves equal values without rounding.
  const double shown = static_cast<double>(bin.values.size()) - times_shown(term.hit);
  if (u.size() > 0) term.value += ((u - total) * (1 - column(term.hit))).sum() / shown;
  return term;
}

/// Whether a bin tells this term of its own from all others, were there no noise. One that is far
/// larger than the group was made for is hit by every delay, as countless others are.
inline bool is_identifiable(const Bin& bin, std::span<const int> features, std::size_t max_degree) {
  const auto decoded = decode_tests(bin.tests(bin.group.delays().outcomes(features)), max_degree);
  return decoded && decoded->certain && decoded->features.size() == features.size();
}

/// The term with these features, if it stands out from the noise and leaves a zeroton.
inline std::optional<Term> fit_singleton(const Bin& bin, std::vector<int> features) {
  const peeling::Signature shows = bin.group.signature(features);
  const double shown = times_shown(shows);
  const double value = (view(bin.values) * column(shows)).sum() / shown;
  const double chance = bin.noise.rounding + term_score * bin.noise.deviation / std::sqrt(shown);
  if (std::abs(value) <= chance) return std::nullopt;
  const Vector residual = view(bin.values) - value * column(shows);
  if (!is_zeroton(span_of(residual), bin.noise, shown)) return std::nullopt;
  return Term{std::move(features), value};
}

inline std::optional<Term> find_noisy_singleton(const Bin& bin, std::size_t max_degree,
                                                int starts) {
  if (bin.j == 0) {  // the soft decoder leaves the offset free, so it cannot see the constant
    if (std::optional<Term> constant = fit_singleton(bin, {})) return constant;
  }
  SoftDecoder decoder(bin, bin.values, bin.error(), max_degree);
  decoder.expect_sign_of(std::accumulate(bin.values.begin(), bin.values.end(), 0.0));
  const std::optional<SoftTerm>& found = decoder.search(starts).in_bin;
  std::optional<Term> term = found ? fit_singleton(bin, found->features) : std::nullopt;
  return term && is_identifiable(bin, term->features, max_degree) ? term : std::nullopt;
}

}  // namespace mobius::detail::smt
