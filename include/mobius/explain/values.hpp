// Shapley and Banzhaf values from Möbius terms, summed over the terms k that contain feature i:
//
//   SV(i) = sum of F(k) / |k|        BZ(i) = sum of F(k) / 2^(|k| - 1)
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include <mobius/core/spectrum.hpp>

namespace mobius {
namespace detail {

/// Gives each feature of each term share(value, degree).
template <class Share>
std::vector<double> share_out(const Spectrum& spectrum, Share share) {
  std::vector<double> values(spectrum.n());
  for (const Term& term : spectrum) {
    if (term.features.empty()) continue;
    const double part = share(term.value, static_cast<int>(term.features.size()));
    for (const int i : term.features) values[static_cast<std::size_t>(i)] += part;
  }
  return values;
}

}  // namespace detail

/// One value for each feature. They sum to f(all) - f(none).
inline std::vector<double> shapley(const Spectrum& spectrum) {
  return detail::share_out(spectrum, [](double value, int degree) { return value / degree; });
}

/// One value for each feature: its mean effect over all masks.
inline std::vector<double> banzhaf(const Spectrum& spectrum) {
  return detail::share_out(spectrum,
                           [](double value, int degree) { return std::ldexp(value, 1 - degree); });
}

}  // namespace mobius
