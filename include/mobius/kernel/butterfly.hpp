// The butterflies. Level i of a dense transform applies one to every pair (low, high) of entries
// whose indices differ in bit i alone:
//
//   Difference  (low, high - low)          the Möbius transform
//   Sum         (low, high + low)          its inverse, the zeta transform
//   Hadamard    (low + high, low - high)   the Walsh-Hadamard transform
//
// `across` pairs the lanes of two vectors. `within<T, Span>` pairs the lanes of one vector that lie
// Span bytes apart.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <mobius/kernel/dispatch.hpp>

namespace mobius::detail {

/// Moves of the low and high halves of each group of 2·Span bytes in a vector. They work on 64-bit
/// words, for which every instruction set has cheap shifts and shuffles, whatever the lanes hold.
template <std::size_t Span, class V>
class Halves {
 public:
  /// (low, high) becomes (0, low).
  MOBIUS_ALWAYS_INLINE static void raise(V& vector) {
    auto words = reinterpret_cast<Words>(vector);
    if constexpr (Span < word) {
      words = (words & low_halves()) << (8 * Span);
    } else {
      exchange</*KeepHigh=*/false>(words, std::make_index_sequence<count>{});
    }
    vector = reinterpret_cast<V>(words);
  }

  /// (low, high) becomes (high, low).
  MOBIUS_ALWAYS_INLINE static void swap(V& vector) {
    auto words = reinterpret_cast<Words>(vector);
    if constexpr (Span < word) {
      words = ((words & low_halves()) << (8 * Span)) | ((words >> (8 * Span)) & low_halves());
    } else {
      exchange</*KeepHigh=*/true>(words, std::make_index_sequence<count>{});
    }
    vector = reinterpret_cast<V>(words);
  }

 private:
  using Words = Vector<std::uint64_t, sizeof(V)>;
  static constexpr std::size_t word = sizeof(std::uint64_t);
  static constexpr std::size_t count = sizeof(V) / word;

  /// 0x00ff00ff00ff00ff for a span of 1, and so on.
  static consteval std::uint64_t low_halves() {
    return ~std::uint64_t{0} / ((std::uint64_t{1} << (8 * Span)) + 1);
  }

  template <bool KeepHigh, std::size_t... I>
  MOBIUS_ALWAYS_INLINE static void exchange(Words& words, std::index_sequence<I...> /*lanes*/) {
    constexpr std::size_t step = Span / word;
    // Indices below `count` pick from the zeros.
#ifdef __clang__
    words = __builtin_shufflevector(Words{}, words,
                                    (KeepHigh || (I & step) != 0 ? count + (I ^ step) : I)...);
#elif defined(__GNUC__)
    words = __builtin_shuffle(Words{}, words,
                              Words{(KeepHigh || (I & step) != 0 ? count + (I ^ step) : I)...});
#endif
  }
};

/// (low, high + Sign·low). It leaves `low` as it is, so a pass need not write its first row.
template <int Sign>
struct OneSided {
  static constexpr bool changes_low = false;

  template <class V>
  MOBIUS_ALWAYS_INLINE static void across(const V& low, V& high) {
    if constexpr (Sign > 0) {
      high += low;
    } else {
      high -= low;
    }
  }

  template <class T, std::size_t Span, class V>
  MOBIUS_ALWAYS_INLINE static void within(V& vector) {
    V low = vector;
    Halves<Span, V>::raise(low);
    across(low, vector);
  }
};

using Difference = OneSided<-1>;
using Sum = OneSided<1>;

struct Hadamard {
  static constexpr bool changes_low = true;

  template <class V>
  MOBIUS_ALWAYS_INLINE static void across(V& low, V& high) {
    const V old_low = low;
    low += high;
    high = old_low - high;
  }

  template <class T, std::size_t Span, class V>
  MOBIUS_ALWAYS_INLINE static void within(V& vector) {
    V partner = vector;
    Halves<Span, V>::swap(partner);
    negate_high<T, Span>(vector, std::make_index_sequence<sizeof(V) / sizeof(T)>{});
    vector += partner;
  }

 private:
  template <class T, std::size_t Span, class V, std::size_t... I>
  MOBIUS_ALWAYS_INLINE static void negate_high(V& vector, std::index_sequence<I...> /*lanes*/) {
    vector *= V{static_cast<T>(((I * sizeof(T)) & Span) != 0 ? -1 : 1)...};
  }
};

}  // namespace mobius::detail
