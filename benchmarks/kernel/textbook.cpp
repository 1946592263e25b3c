#include "textbook.hpp"

#include <cstddef>
#include <cstdint>
#include <span>

template <class T>
void textbook_forward(std::span<T> values, std::size_t copies) {
  for (std::size_t half = copies; half < values.size(); half *= 2) {
    for (std::size_t block = 0; block < values.size(); block += 2 * half) {
      for (std::size_t i = block; i < block + half; ++i) values[i + half] -= values[i];
    }
  }
}

template void textbook_forward(std::span<double>, std::size_t);
template void textbook_forward(std::span<float>, std::size_t);
template void textbook_forward(std::span<std::uint64_t>, std::size_t);
template void textbook_forward(std::span<std::uint32_t>, std::size_t);
template void textbook_forward(std::span<std::uint16_t>, std::size_t);
template void textbook_forward(std::span<std::uint8_t>, std::size_t);
