// A number that was computed from answers, with the rounding error that it inherits from them.
//
// A coefficient or a residual is a signed sum of answers, sum of w(a) f(a). If every answer is off
// by an independent error of size s, the sum is off by s |w|, and |w| ranges from 1 to thousands.
// Tracking w would be too costly, so each answer carries a few simulated errors of size 1, which
// go through the same sums. Their root mean square estimates |w|.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include <mobius/core/random.hpp>

namespace mobius::detail::searching {

struct Estimate {
  /// With 8, the estimate of |w| is below a third of the truth once in a thousand times.
  static constexpr std::size_t simulations = 8;

  double value = 0;
  std::array<float, simulations> errors{};

  static Estimate of_answer(double value, std::size_t id, double size_of_error = 1) {
    constexpr double deviation_of_byte = 73.9;
    const auto step = static_cast<float>(size_of_error / deviation_of_byte);
    Estimate answer{.value = value};
    const std::uint64_t bytes = mix(id + golden_gamma);
    for (std::size_t k = 0; k < simulations; ++k) {
      answer.errors[k] = (static_cast<float>((bytes >> (8 * k)) & 0xffU) - 127.5F) * step;
    }
    return answer;
  }

  /// Takes its argument by value, so that the compiler need not fear an overlap.
  void subtract(Estimate other) {
    value -= other.value;
    for (std::size_t k = 0; k < simulations; ++k) errors[k] -= other.errors[k];
  }

  [[nodiscard]] Estimate negated() const {
    Estimate negative;
    negative.subtract(*this);
    return negative;
  }

  /// The estimate of |w|, and at least 1.
  [[nodiscard]] double amplification() const {
    float squares = 0;
    for (const float error : errors) squares += error * error;
    return static_cast<double>(std::sqrt(1 + squares / simulations));
  }
};

inline Estimate difference(Estimate a, const Estimate& b) {
  a.subtract(b);
  return a;
}

}  // namespace mobius::detail::searching
