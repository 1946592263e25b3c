// Which differences between answers are rounding, inferred from the answers themselves.
//
// Too tight a tolerance turns rounding into hundreds of terms; too loose a one hides real terms.
// Single and half precision that arrive as they are show in the bits. Once averaged they do not, so
// there are two levels, and a method moves to `loose` only when what lies between them behaves like
// rounding: it touches nearly every mask and no few terms explain it.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <set>

#include <mobius/core/errors.hpp>

namespace mobius::detail {

/// For a difference of answers, such as a term.
inline void require_no_overflow(double difference) {
  if (std::isfinite(difference)) return;
  throw AnswerError(
      "mobius: the values of f are so large that their differences overflow; scale f down");
}

class Precision {
 public:
  /// A tolerance that the user gave overrides every level.
  explicit Precision(std::optional<double> given = {}) : given_(given) {}

  void observe(double value) {
    lowest_ = std::min(lowest_, value);
    highest_ = std::max(highest_, value);
    require_no_overflow(spread());
    if (most_digits_ > single_digits || value == 0) return;
    const int digits = digits_of(value);
    most_digits_ = std::max(most_digits_, digits);
    // Counts and short binary fractions fit a float too, but were never rounded to one.
    constexpr int short_digits = 20;
    const bool count = std::abs(value) <= 0x1p24 && value == std::trunc(value);
    some_long_ = some_long_ || (digits > short_digits && !count);
    if (fits_half()) observe_short(value, digits);
  }

  [[nodiscard]] std::optional<double> given() const { return given_; }

  [[nodiscard]] double spread() const { return highest_ > lowest_ ? highest_ - lowest_ : 0; }

  [[nodiscard]] double magnitude() const { return std::max({0.0, highest_, -lowest_}); }

  /// Every answer fits a float, and some need nearly all of its digits.
  [[nodiscard]] bool looks_single() const { return most_digits_ <= single_digits && some_long_; }

  /// Every answer fits a float16, or a bfloat16. So do small counts.
  [[nodiscard]] bool fits_half() const { return most_digits_ <= float16_digits; }

  /// Answers use all digits of such a type, and larger ones lack places that smaller ones have. In
  /// exact sums, those places would carry over.
  [[nodiscard]] bool looks_half() const {
    return may_be_half() && std::ssize(longest_) >= least_witnesses &&
           std::ldexp(*longest_.begin(), -most_digits_) >= finest_place_;
  }

  /// Rounding to half precision would explain the digits of the answers, but so would fractions.
  [[nodiscard]] bool may_be_half() const {
    return (most_digits_ == float16_digits || most_digits_ == bfloat16_digits) &&
           (finest_place_ < 1 || ulp() > finest_place_);
  }

  [[nodiscard]] bool looks_rounded() const { return looks_single() || looks_half(); }

  /// The last place of the largest answer, if f looks rounded or may be of half precision.
  [[nodiscard]] double ulp() const {
    return std::ldexp(1.0,
                      std::ilogb(magnitude()) + 1 - (fits_half() ? most_digits_ : single_digits));
  }

  /// Rounding in double precision: 64 ulps of f for its own sums, and 2^-40 of its spread for
  /// terms that are larger than their sum and for errors that gather in the coefficients.
  [[nodiscard]] double finest() const {
    return given_.value_or(capped(0x1p-46 * magnitude() + 0x1p-40 * spread()));
  }

  /// Rounding in single precision: 4 to 8 ulps of the largest answer, and fewer where f spans few.
  /// In half precision, which has no digit to spare, it is one.
  [[nodiscard]] double loose() const {
    if (given_) return *given_;
    if (looks_half()) return ulp();
    const double least = looks_single() ? 2 * ulp() : finest();
    return std::max(least, capped(0x1p-21 * magnitude()));
  }

  /// The level that the bits of the answers suggest. One that would rival the spread needs more
  /// evidence than they give, since a function with a few values may have no other terms.
  [[nodiscard]] double tolerance() const {
    return looks_rounded() && (looks_half() || !rivals_spread(2 * loose())) ? loose() : finest();
  }

  /// A tolerance of this size could hide much of f, so no result within it counts as exact.
  [[nodiscard]] bool rivals_spread(double tolerance) const {
    return spread() > 0 && tolerance > spread() / least_resolution;
  }

 private:
  static constexpr int single_digits = std::numeric_limits<float>::digits;
  static constexpr int float16_digits = 11;
  static constexpr int bfloat16_digits = 8;
  // Each exact sum lacks a place by chance at most half of the time.
  static constexpr int least_witnesses = 5;
  static constexpr double least_resolution = 64;
  // An inferred level resolves f finer still, so that a method may widen it a few times over.
  static constexpr double inferred_resolution = 4096;

  /// From the first binary 1 to the last. Beyond the range of a float, all that a double has.
  static int digits_of(double value) {
    constexpr int all = std::numeric_limits<double>::digits;
    if (std::abs(value) > std::numeric_limits<float>::max()) return all;
    const std::uint64_t leading_one = std::uint64_t{1} << (all - 1);
    return all - std::countr_zero(std::bit_cast<std::uint64_t>(value) | leading_one);
  }

  void observe_short(double value, int digits) {
    finest_place_ = std::min(finest_place_, std::ldexp(1.0, std::ilogb(value) + 1 - digits));
    if (digits < most_digits_) return;
    if (!longest_.empty() && digits_of(*longest_.begin()) < digits) longest_.clear();
    longest_.insert(std::abs(value));
    if (std::ssize(longest_) > least_witnesses) longest_.erase(longest_.begin());
  }

  [[nodiscard]] double capped(double tolerance) const {
    return std::min(tolerance, spread() / inferred_resolution);
  }

  std::optional<double> given_;
  double lowest_ = std::numeric_limits<double>::infinity();
  double highest_ = -std::numeric_limits<double>::infinity();
  int most_digits_ = 0;
  bool some_long_ = false;
  double finest_place_ = std::numeric_limits<double>::infinity();  // of any answer's last 1
  std::set<double> longest_;  // the largest few of the answers with the most digits
};

}  // namespace mobius::detail
