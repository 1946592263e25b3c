// The order of the passes of a dense transform.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>

#include <mobius/kernel/dispatch.hpp>
#include <mobius/kernel/passes.hpp>

namespace mobius::detail {

template <class Butterfly, int Bytes, class T>
class Schedule {
 public:
  /// Transforms every column of a row-major table of 2^levels rows and `width` columns.
  static void run(T* data, int levels, std::size_t width) {
    if (width == 1 && levels >= low_levels) {
      vector_levels(data, levels - low_levels, std::size_t{1} << low_levels, true);
      return;
    }
    const std::size_t size = width << levels;
    for (; levels > 0 && width < step; --levels, width *= 2) {
      for (std::size_t i = 0; i < size; i += 2 * width) {
        ColumnPass<Butterfly, 1>::template run<no_vectors>(data + i, width);
      }
    }
    vector_levels(data, levels, width, false);
  }

 private:
  static constexpr std::size_t step = lanes<T, Bytes>;
  static constexpr int low_levels = std::countr_zero(step) + 3;

  static void vector_levels(T* data, int levels, std::size_t width, bool low) {
    const int top = levels == 0 ? 0 : (levels - 1) % 3 + 1;
    const int rest = levels - top;
    if (rest > 0) {
      for (std::size_t i = 0; i < std::size_t{1} << top; ++i) {
        vector_levels(data + i * (width << rest), rest, width, low);
      }
    } else if (low) {
      Target<Bytes>::template run<LowPass<Butterfly, 3>>(data, width << levels);
    }
    if (top == 1) Target<Bytes>::template run<ColumnPass<Butterfly, 1>>(data, width << rest);
    if (top == 2) Target<Bytes>::template run<ColumnPass<Butterfly, 2>>(data, width << rest);
    if (top == 3) Target<Bytes>::template run<ColumnPass<Butterfly, 3>>(data, width << rest);
  }
};

}  // namespace mobius::detail
