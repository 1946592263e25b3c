// The order of the passes of a dense transform.
//
// A table is cut into 2^k blocks, each block is transformed, and one column pass does the k levels
// across them. Going depth first finishes a block while it is in the cache, whatever the cache's
// size. The constants were chosen with benchmarks/kernel.cpp.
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
    const std::size_t size = width << levels;
    if (width == 1 && levels >= low_levels) {
      blocks(data, levels - low_levels, std::size_t{1} << low_levels, data + size);
      return;
    }
    if (width == 1 && levels >= lane_levels) {
      Target<Bytes>::template run<LowPass<Butterfly, 0>>(data, size, data + size);
      levels -= lane_levels;
      width = step;
    }
    for (; levels > 0 && width < step; --levels, width *= 2) {
      Target<no_vectors>::run<ScalarPass<Butterfly>>(data, size, width);
    }
    blocks(data, levels, width, nullptr);
  }

 private:
  static constexpr std::size_t step = lanes<T, Bytes>;
  static constexpr int lane_levels = std::countr_zero(step);
  /// AVX-512 has 32 registers, twice as many as AVX2 and SSE2.
  static constexpr bool many_registers = Bytes == 64;
  /// At most 8, so that tables of 256 entries get the fast path.
  static constexpr int low_levels = std::min(8, lane_levels + (many_registers ? 5 : 3));

  /// Rows that lie a multiple of 4 KiB apart compete for the 8 or 12 ways of one set of the
  /// first-level cache. So a pass takes 8 rows, or 16 if they are closer together than that.
  static constexpr int usual_levels = 3;
  static constexpr int most_levels = many_registers ? 4 : usual_levels;
  static constexpr std::size_t cache_period = 4096;

  /// If `table_end` is set, the rows themselves are still to be transformed, by the low pass.
  static void blocks(T* data, int levels, std::size_t width, T* table_end) {
    // The first pass and the last ones are full. A short one comes second, while blocks are small.
    const int one_pass = width * sizeof(T) < cache_period ? most_levels : usual_levels;
    const int inner = levels <= one_pass ? 0 : std::max(one_pass, levels - usual_levels);
    const std::size_t block = width << inner;
    const std::size_t size = width << levels;
    if (inner > 0) {
      for (std::size_t i = 0; i < size; i += block) blocks(data + i, inner, width, table_end);
    } else if (table_end != nullptr) {
      using Pass = LowPass<Butterfly, low_levels - lane_levels>;
      Target<Bytes>::template run<Pass>(data, size, table_end);
    }
    column_pass<most_levels>(data, levels - inner, block);
  }

  template <int Levels>
  static void column_pass(T* data, int levels, std::size_t width) {
    if (levels == Levels) {
      Target<Bytes>::template run<ColumnPass<Butterfly, Levels>>(data, width);
    } else if constexpr (Levels > 1) {
      column_pass<Levels - 1>(data, levels, width);
    }
  }
};

}  // namespace mobius::detail
