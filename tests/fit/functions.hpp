// Seeded functions that are not sparse, and the true error of a spectrum.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/random.hpp>
#include <mobius/query/check.hpp>

#include "support/data.hpp"

namespace support {

/// One hidden layer of 16 rectifiers, on features of unequal weight, then `output`.
inline Network random_network(std::size_t n, std::uint64_t seed, const char* output = "identity") {
  constexpr std::size_t units = 16;
  mobius::detail::Random random(seed, 105);
  Network::Layer hidden{"relu", std::vector<double>(units), {}};
  for (std::size_t i = 0; i < n; ++i) {
    const double scale = 2 * random.normal() / std::sqrt(static_cast<double>(n));
    std::vector<double>& weights = hidden.weights.emplace_back(units);
    for (std::size_t j = 0; j < units; ++j) {
      weights[j] = scale * random.normal();
      hidden.bias[j] -= weights[j] / 2;
    }
  }
  Network::Layer last{output, {0.0}, {}};
  for (std::size_t j = 0; j < units; ++j) last.weights.push_back({j % 2 == 0 ? 1.0 : -1.0});
  return {{hidden, last}};
}

/// 1 - R² on fresh masks.
template <class F>
double true_error(const mobius::Spectrum& spectrum, F&& f, std::size_t count = 4000,
                  mobius::Weighting weighting = mobius::Weighting::uniform) {
  mobius::detail::Random random(0, 106);
  std::vector<mobius::Mask> masks(count, mobius::Mask(spectrum.n()));
  std::vector<double> values;
  for (mobius::Mask& mask : masks) {
    mobius::detail::draw_weighted(weighting, random, mask);
    values.push_back(f(mask));
  }
  return 1 - mobius::detail::r_squared(values, mobius::evaluate(spectrum, masks));
}

/// Whether 1 - `r2` is within 0.01 + 30% of the true error.
inline bool is_honest(double r2, double error) {
  return std::abs(1 - r2 - error) <= 0.01 + 0.3 * error;
}

}  // namespace support
