#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include <mobius/core/spectrum.hpp>

namespace support {

struct Difference {
  std::size_t missing = 0;   ///< true terms that were not found
  std::size_t spurious = 0;  ///< found terms that are not true
  double largest = 0;        ///< the largest error of any coefficient

  [[nodiscard]] bool within(double tolerance) const {
    return missing == 0 && spurious == 0 && largest <= tolerance;
  }
};

inline Difference compare(const mobius::Spectrum& found, const mobius::Spectrum& truth) {
  Difference difference;
  for (const mobius::Term& term : truth) {
    const double value = found.coefficient(term.features);
    if (value == 0) ++difference.missing;
    difference.largest = std::max(difference.largest, std::abs(value - term.value));
  }
  for (const mobius::Term& term : found) {
    if (truth.coefficient(term.features) != 0) continue;
    ++difference.spurious;
    difference.largest = std::max(difference.largest, std::abs(term.value));
  }
  return difference;
}

}  // namespace support
