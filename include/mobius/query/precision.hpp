// Which differences between answers are rounding, inferred from the answers themselves.
//
// Too tight a tolerance turns rounding into hundreds of terms; too loose a one hides real terms.
// Single precision that arrives as it is shows in the bits. Once averaged it does not, so there are
// two levels, and a method moves to `loose` only when what lies between them behaves like rounding:
// it touches nearly every mask and no few terms explain it.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

namespace mobius::detail {

class Precision {
 public:
  /// A tolerance that the user gave overrides every level.
  explicit Precision(std::optional<double> given = {}) : given_(given) {}

  void observe(double value) {
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
    if (!all_single_) return;
    all_single_ = std::abs(value) <= std::numeric_limits<float>::max() &&
                  static_cast<double>(static_cast<float>(value)) == value;
    if (!all_single_) return;
    // Counts and short binary fractions fit a float too, but were never rounded to one.
    constexpr double splitter = 0x1p33 + 1;           // Veltkamp's split: keeps the top 20 bits
    const volatile double scaled = value * splitter;  // volatile: a fused multiply would undo it
    const bool short_mantissa = scaled - (scaled - value) == value;
    const bool count = std::abs(value) <= 0x1p24 && value == std::trunc(value);
    some_rounded_ = some_rounded_ || !(short_mantissa || count);
  }

  [[nodiscard]] double spread() const { return highest_ > lowest_ ? highest_ - lowest_ : 0; }

  [[nodiscard]] double magnitude() const { return std::max({0.0, highest_, -lowest_}); }

  /// Every answer fits a float, and some need nearly all of its digits.
  [[nodiscard]] bool looks_single() const { return all_single_ && some_rounded_; }

  /// Rounding in double precision: 64 ulps of f for its own sums, and 2^-40 of its spread for
  /// terms that are larger than their sum and for errors that gather in the coefficients.
  [[nodiscard]] double finest() const {
    return given_.value_or(capped(0x1p-46 * magnitude() + 0x1p-40 * spread()));
  }

  /// Rounding in single precision: 4 to 8 ulps of the largest answer.
  [[nodiscard]] double loose() const {
    return given_.value_or(std::max(finest(), capped(0x1p-21 * magnitude())));
  }

  /// The level that the bits of the answers suggest.
  [[nodiscard]] double tolerance() const { return looks_single() ? loose() : finest(); }

  /// A tolerance of this size could hide much of f, so no result within it counts as exact.
  [[nodiscard]] bool rivals_spread(double tolerance) const {
    return spread() > 0 && tolerance > spread() / least_resolution;
  }

 private:
  static constexpr double least_resolution = 64;
  // An inferred level resolves f finer still, so that a method may widen it a few times over.
  static constexpr double inferred_resolution = 4096;

  [[nodiscard]] double capped(double tolerance) const {
    return std::min(tolerance, spread() / inferred_resolution);
  }

  std::optional<double> given_;
  double lowest_ = std::numeric_limits<double>::infinity();
  double highest_ = -std::numeric_limits<double>::infinity();
  bool all_single_ = true;
  bool some_rounded_ = false;
};

}  // namespace mobius::detail
