// Every path (butterfly, element type, vector width, size, copies, alignment) against the
// definitions and the textbook loops.
#include <bit>
#include <cstddef>
#include <cstdint>
#include <random>
#include <type_traits>
#include <utility>
#include <vector>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>

#include <mobius/kernel/butterfly.hpp>
#include <mobius/kernel/schedule.hpp>

#include "widths.hpp"

namespace {

using mobius::detail::Difference;
using mobius::detail::Hadamard;
using mobius::detail::Sum;

/// The weight of input m in output k.
int weight(Difference /*butterfly*/, std::size_t k, std::size_t m) {
  return (m & ~k) != 0 ? 0 : 1 - 2 * (std::popcount(k ^ m) % 2);
}
int weight(Sum /*butterfly*/, std::size_t k, std::size_t m) {
  return (m & ~k) != 0 ? 0 : 1;
}
int weight(Hadamard /*butterfly*/, std::size_t k, std::size_t m) {
  return 1 - 2 * (std::popcount(k & m) % 2);
}

template <class Butterfly, class T>
std::vector<T> by_definition(const std::vector<T>& input, std::size_t copies) {
  std::vector<T> output(input.size());
  for (std::size_t i = 0; i < input.size(); ++i) {
    for (std::size_t m = 0; m < input.size() / copies; ++m) {
      const int sign = weight(Butterfly{}, i / copies, m);
      if (sign > 0) output[i] += input[m * copies + i % copies];
      if (sign < 0) output[i] -= input[m * copies + i % copies];
    }
  }
  return output;
}

template <class Butterfly, class T>
std::vector<T> by_textbook(std::vector<T> values, std::size_t copies) {
  for (std::size_t half = copies; half < values.size(); half *= 2) {
    for (std::size_t block = 0; block < values.size(); block += 2 * half) {
      for (std::size_t i = block; i < block + half; ++i) {
        Butterfly::across(values[i], values[i + half]);
      }
    }
  }
  return values;
}

/// Whole numbers below 2^bits. Few bits keep floating-point sums exact; many make them round.
template <class T>
std::vector<T> random_values(std::size_t size, int bits) {
  std::mt19937_64 random(size);
  std::vector<T> values(size);
  for (T& value : values) value = static_cast<T>(random() >> (64 - bits));
  return values;
}

/// Runs every width at `offset` entries into a buffer, whose other entries must stay as they are.
template <class Butterfly, class T>
void check_widths(const std::vector<T>& input, const std::vector<T>& expected, std::size_t copies,
                  std::size_t offset) {
  const auto padded = [&](const std::vector<T>& values) {
    std::vector<T> buffer(offset, T{7});
    buffer.insert(buffer.end(), values.begin(), values.end());
    buffer.resize(buffer.size() + offset, T{7});
    return buffer;
  };
  const int levels = std::countr_zero(input.size() / copies);
  const std::vector<T> wanted = padded(expected);
  for_each_width([&]<int Bytes>() {
    std::vector<T> buffer = padded(input);
    mobius::detail::Schedule<Butterfly, Bytes, T>::run(buffer.data() + offset, levels, copies);
    const bool equal = buffer == wanted;
    CAPTURE(Bytes, levels, copies, offset);
    REQUIRE(equal);
  });
}

}  // namespace

TEMPLATE_TEST_CASE("every path gives the transform", "[kernel]", (std::pair<Difference, double>),
                   (std::pair<Sum, double>), (std::pair<Hadamard, double>),
                   (std::pair<Difference, float>), (std::pair<Sum, float>),
                   (std::pair<Hadamard, float>), (std::pair<Difference, std::uint8_t>),
                   (std::pair<Sum, std::uint16_t>), (std::pair<Difference, std::uint32_t>),
                   (std::pair<Sum, std::uint64_t>)) {
  using Butterfly = typename TestType::first_type;
  using T = typename TestType::second_type;

  SECTION("as defined") {
    for (const std::size_t copies : {1U, 3U, 21U}) {
      for (std::size_t size = copies; size <= 1024; size *= 2) {
        const auto input = random_values<T>(size, std::is_integral_v<T> ? 64 : 8);
        check_widths<Butterfly>(input, by_definition<Butterfly>(input, copies), copies, 0);
      }
    }
  }
  SECTION("with the rounding of the textbook loops, at every size") {
    for (const std::size_t copies : {1U, 2U, 7U, 8U, 67U, 250U}) {
      for (std::size_t size = copies; size <= (copies == 1 ? 1U << 19 : 1U << 15); size *= 2) {
        const auto input = random_values<T>(size, 64);
        check_widths<Butterfly>(input, by_textbook<Butterfly>(input, copies), copies, 1);
      }
    }
  }
  SECTION("at every alignment") {
    for (const std::size_t size : {1U << 8, 1U << 13}) {
      const auto input = random_values<T>(size, 64);
      const auto expected = by_textbook<Butterfly>(input, 1);
      for (std::size_t offset = 0; offset < 64 / sizeof(T); ++offset) {
        check_widths<Butterfly>(input, expected, 1, offset);
      }
    }
  }
}
