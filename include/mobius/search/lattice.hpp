// Whether the values of f are whole multiples of one unit, as counts are. Different sets of terms
// then share a sum, so that one answer tells less, and terms of opposite signs hide each other.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include <mobius/search/findings.hpp>

namespace mobius::detail::searching {

/// The largest number of which all residuals are multiples, or 0 if that is close to rounding.
inline double common_unit(const Findings& findings) {
  double unit = 0;
  double unit_error = 0;
  for (std::size_t id = 0; id < findings.size(); ++id) {
    if (!findings.open(id)) continue;
    const double value = std::abs(findings.residual(id).value);
    const double error = findings.tolerance(findings.residual(id));
    // Euclid's algorithm, with a bound on the error of each remainder.
    double rest = value;
    double rest_error = error;
    while (rest > rest_error) {
      const double multiple = std::round(unit / rest);
      unit = std::exchange(rest, std::abs(unit - multiple * rest));
      unit_error = std::exchange(rest_error, unit_error + multiple * rest_error);
    }
    constexpr double least_unit = 16;  // errors; unrelated numbers end at about 1
    if (unit < least_unit * unit_error) return 0;
    const double multiple = std::round(value / unit);
    if (error < multiple * unit_error) {
      unit = value / multiple;
      unit_error = error / multiple;
    }
  }
  return unit;
}

/// What is known about the missing terms as a whole.
struct Population {
  double degree = 1;        ///< typical
  double unit = 0;          ///< of the values; 0 if they have none, or are large multiples of it
  bool cancelling = false;  ///< they have a unit and both signs
  bool related = false;     ///< terms may differ in only a feature or two
};

}  // namespace mobius::detail::searching
