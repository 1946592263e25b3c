// What the maskers share: checking their arguments and collecting a model's outputs.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <mobius/core/errors.hpp>
#include <mobius/core/mask.hpp>

namespace mobius::detail {

/// Marks an output that the model has yet to write. The query layer refuses it.
inline constexpr double unwritten = std::numeric_limits<double>::quiet_NaN();

template <class Range>
auto copy_of(const Range& range) {
  return std::vector<std::ranges::range_value_t<Range>>(std::begin(range), std::end(range));
}

/// Whether no model can tell a from b. The == of other types may overlook what a model reads.
template <class T>
bool is_same_input(const T& a, const T& b) {
  if constexpr (std::floating_point<T>) {
    return (a == b && std::signbit(a) == std::signbit(b)) || (std::isnan(a) && std::isnan(b));
  } else if constexpr (std::is_scalar_v<T> || std::same_as<T, std::string> ||
                       std::same_as<T, std::string_view>) {
    return a == b;
  } else {
    return false;
  }
}

/// A value that stands in for an absent one, in the input's type T. Refuses one that T would wrap.
template <class T, class Value>
T stand_in(const Value& value) {
  if constexpr (std::is_arithmetic_v<T> && std::is_arithmetic_v<Value>) {
    const auto exact = static_cast<long double>(value);
    if (std::isfinite(exact) &&
        (exact < std::numeric_limits<T>::lowest() || exact > std::numeric_limits<T>::max())) {
      throw std::invalid_argument("mobius: " + std::to_string(value) +
                                  " cannot stand in for an absent value, since the input's type "
                                  "cannot hold it; give the input in a wider type");
    }
  }
  return static_cast<T>(value);
}

inline void require_call(std::span<const Mask> masks, std::size_t n, std::size_t room,
                         std::size_t outputs) {
  for (const Mask& mask : masks) require_size(mask, n);
  if (room == masks.size() * outputs) return;
  throw std::invalid_argument("mobius: this masker gives " + std::to_string(outputs) +
                              " outputs for each of " + std::to_string(masks.size()) +
                              " masks, but `out` holds " + std::to_string(room) +
                              "; explain several outputs through SharedOutputs");
}

/// Stores what a model returned for one input: a number, or a range of numbers.
template <class Answer>
void store(const Answer& answer, std::span<double> out) {
  const auto copy = [out](const auto& numbers) {
    if (std::size(numbers) != out.size()) {
      throw AnswerError("mobius: the model gave " + std::to_string(std::size(numbers)) +
                        " outputs where `outputs` is " + std::to_string(out.size()));
    }
    std::copy(std::begin(numbers), std::end(numbers), out.begin());
  };
  if constexpr (std::convertible_to<Answer, double>) {
    const auto number = static_cast<double>(answer);
    copy(std::span(&number, 1));
  } else {
    copy(answer);
  }
}

}  // namespace mobius::detail
