// The dense Möbius transform and its inverse, in place, in b·2^b steps (Yates's method).
//
//   F(k) = Σ (-1)^(|k|-|m|) f(m) over m ⊆ k          f(m) = Σ F(k) over k ⊆ m
//
// Entry i belongs to the set whose features are the 1 bits of i. Every path runs the levels from
// the lowest bit up, so results do not depend on the processor or on the alignment of the data.
#pragma once

#include <bit>
#include <cstddef>
#include <iterator>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

#include <mobius/kernel/butterfly.hpp>
#include <mobius/kernel/dispatch.hpp>
#include <mobius/kernel/schedule.hpp>

namespace mobius {
namespace detail {

template <class Range>
using ElementOf = std::remove_pointer_t<decltype(std::ranges::data(std::declval<Range&>()))>;

/// A contiguous range of numbers that can be written.
template <class Range>
concept DenseTable = requires(Range& range) { std::ranges::size(range); } &&
                     std::is_arithmetic_v<ElementOf<Range>> && !std::is_const_v<ElementOf<Range>> &&
                     !std::is_same_v<ElementOf<Range>, bool>;

/// Integers are transformed as unsigned ones, which wrap where signed ones would overflow.
template <class T>
using Wrapping = typename std::conditional_t<std::is_integral_v<T>, std::make_unsigned<T>,
                                             std::type_identity<T>>::type;

[[noreturn]] inline void throw_bad_dense_size(std::size_t size, std::size_t copies) {
  const std::string has = "mobius: a dense transform was given " + std::to_string(size) + " values";
  if (copies == 1) {
    throw std::invalid_argument(has +
                                ", which is not a power of two; pass 2^n values, one for each "
                                "mask of n features");
  }
  throw std::invalid_argument(has + " for " + std::to_string(copies) +
                              " copies; pass at least one copy, and 2^n values for each");
}

template <class Butterfly, bool Widest = true, class T>
void dense_transform(T* values, std::size_t size, std::size_t copies) {
  const std::size_t rows = copies > 1 ? size / copies : size;
  if (!std::has_single_bit(rows) || rows * copies != size) throw_bad_dense_size(size, copies);
  const int levels = std::countr_zero(rows);
  auto* const data = reinterpret_cast<Wrapping<T>*>(values);
  if constexpr (sizeof(T) > sizeof(double) || std::is_same_v<T, long double>) {
    Schedule<Butterfly, no_vectors, Wrapping<T>>::run(data, levels, copies);
  } else if constexpr (!Widest) {
    Schedule<Butterfly, baseline_vector, Wrapping<T>>::run(data, levels, copies);
  } else {
    with_widest_vector(
        [&]<int Bytes>() { Schedule<Butterfly, Bytes, Wrapping<T>>::run(data, levels, copies); });
  }
}

/// The Walsh-Hadamard transform, W(k) = Σ (-1)^|k ∩ m| f(m). Doing it twice multiplies by 2^b.
/// Fit spends little time in it, so the wide paths would only lengthen every user's build.
template <DenseTable Range>
void walsh_hadamard(Range&& values, std::size_t copies = 1) {
  dense_transform<Hadamard, /*Widest=*/false>(std::ranges::data(values), std::ranges::size(values),
                                              copies);
}

}  // namespace detail

/// Turns the 2^b values of f into its Möbius coefficients F, in place. Integers wrap around.
///
/// With `copies`, it transforms that many functions at once: `values[i * copies + c]` is entry i of
/// function c. Throws std::invalid_argument unless the size is `copies` times a power of two.
template <detail::DenseTable Range>
void dense_forward(Range&& values, std::size_t copies = 1) {
  detail::dense_transform<detail::Difference>(std::ranges::data(values), std::ranges::size(values),
                                              copies);
}

/// Turns Möbius coefficients F into the values of f, in place: the inverse of `dense_forward`.
template <detail::DenseTable Range>
void dense_inverse(Range&& values, std::size_t copies = 1) {
  detail::dense_transform<detail::Sum>(std::ranges::data(values), std::ranges::size(values),
                                       copies);
}

}  // namespace mobius
