// Random numbers that are the same with every compiler and standard library, which the standard
// distributions are not. The generator is SplitMix64 (Steele, Lea and Flood, 2014).
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <utility>

#include <mobius/core/mask.hpp>

namespace mobius::detail {

inline constexpr std::uint64_t golden_gamma = 0x9e3779b97f4a7c15;

/// A bijection in which every input bit affects every output bit.
constexpr std::uint64_t mix(std::uint64_t x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9;
  x = (x ^ (x >> 27)) * 0x94d049bb133111eb;
  return x ^ (x >> 31);
}

class Random {
 public:
  /// The streams of one seed are independent.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : state_(mix(mix(seed + golden_gamma) + stream)) {}

  std::uint64_t bits() { return mix(state_ += golden_gamma); }

  /// Uniform on [0, bound). The bias, at most bound / 2^64, is far below any sampling error.
  std::size_t below(std::size_t bound) { return static_cast<std::size_t>(bits() % bound); }

  /// Uniform on [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Standard normal. Its last bits depend on the maths library, so no mask may depend on it.
  double normal() {
    const double radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi * uniform());
  }

  template <class Range>
  void shuffle(Range&& items) {
    for (std::size_t i = items.size(); i > 1; --i) std::swap(items[i - 1], items[below(i)]);
  }

  /// Makes each feature present with probability `density`, rounded down to 20 binary digits.
  void fill(Mask& mask, double density = 0.5) {
    constexpr int digits = 20;  // resolves one feature in limits::features
    const auto fixed = static_cast<std::uint32_t>(density * (1U << digits));
    if (fixed == 0 || fixed >= 1U << digits) {
      mask.fill(fixed != 0);
      return;
    }
    // From the last digit up: OR with a fair bit maps p to (1 + p) / 2, and AND to p / 2.
    mask.assign_words([&](std::size_t) {
      std::uint64_t word = 0;
      for (int digit = std::countr_zero(fixed); digit < digits; ++digit) {
        word = ((fixed >> digit) & 1U) != 0 ? word | bits() : word & bits();
      }
      return word;
    });
  }

  /// Makes exactly `count` features present, all such masks being equally likely.
  void fill_count(Mask& mask, std::size_t count) {
    const std::size_t n = mask.size();
    const bool rare = 2 * count <= n;
    mask.fill(!rare);
    // Floyd's sampling, of the rarer of the two states.
    for (std::size_t last = rare ? n - count : count; last < n; ++last) {
      const std::size_t pick = below(last + 1);
      mask.set(mask[pick] == rare ? last : pick, rare);
    }
  }

 private:
  std::uint64_t state_;
};

}  // namespace mobius::detail
