// One pass over memory does several levels of a dense transform: it loads 2^Levels vectors, runs
// their butterflies in registers, and stores them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include <mobius/kernel/dispatch.hpp>

namespace mobius::detail {

inline constexpr std::size_t cache_line = 64;
/// One page ahead, since a processor's own prefetcher stops at the end of a page.
inline constexpr std::size_t prefetch_distance = 4096;

/// The levels whose pairs lie inside one vector.
template <class Butterfly, class T, std::size_t Span = sizeof(T), class V>
MOBIUS_ALWAYS_INLINE void transform_lanes(V& vector) {
  if constexpr (Span < sizeof(V)) {
    Butterfly::template within<T, Span>(vector);
    transform_lanes<Butterfly, T, 2 * Span>(vector);
  }
}

/// Loads `Rows` vectors that lie `stride` apart and transforms across them, after transforming
/// within each if `WithLanes`. Going depth first keeps few vectors live.
template <class Butterfly, std::size_t Rows, bool WithLanes, class V, class T>
MOBIUS_ALWAYS_INLINE void transform_rows(V* rows, const T* from, std::size_t stride) {
  if constexpr (Rows == 1) {
    load(rows[0], from);
    if constexpr (WithLanes) transform_lanes<Butterfly, T>(rows[0]);
  } else {
    constexpr std::size_t half = Rows / 2;
    transform_rows<Butterfly, half, WithLanes>(rows, from, stride);
    transform_rows<Butterfly, half, WithLanes>(rows + half, from + half * stride, stride);
    MOBIUS_UNROLL
    for (std::size_t i = 0; i < half; ++i) Butterfly::across(rows[i], rows[half + i]);
  }
}

template <std::size_t First, std::size_t Rows, class V, class T>
MOBIUS_ALWAYS_INLINE void store_rows(const V* rows, T* to, std::size_t stride) {
  MOBIUS_UNROLL
  for (std::size_t i = First; i < Rows; ++i) store(to + i * stride, rows[i]);
}

/// The lowest levels: the whole transform of each run of 2^Levels vectors.
template <class Butterfly, int Levels>
struct LowPass {
  template <int Bytes, class T>
  MOBIUS_ALWAYS_INLINE static void run(T* data, std::size_t size, const T* table_end) {
    constexpr std::size_t count = std::size_t{1} << Levels;
    constexpr std::size_t step = lanes<T, Bytes>;
    constexpr std::size_t ahead = prefetch_distance / sizeof(T);
    for (std::size_t i = 0; i < size; i += count * step) {
      // This pass is the first to touch the table, so it is the one that waits for memory.
      if (static_cast<std::size_t>(table_end - (data + i)) >= ahead + count * step) {
        MOBIUS_UNROLL
        for (std::size_t j = 0; j < count * step; j += cache_line / sizeof(T)) {
          prefetch(data + i + ahead + j);
        }
      }
      Vector<T, Bytes> rows[count];
      transform_rows<Butterfly, count, true>(rows, data + i, step);
      store_rows<0, count>(rows, data + i, step);
    }
  }
};

/// One level, for rows that are narrower than a vector.
template <class Butterfly>
struct ScalarPass {
  template <int Bytes, class T>
  MOBIUS_ALWAYS_INLINE static void run(T* data, std::size_t size, std::size_t width) {
    for (std::size_t pair = 0; pair < size; pair += 2 * width) {
      for (std::size_t i = pair; i < pair + width; ++i) {
        T rows[2];
        transform_rows<Butterfly, 2, false>(rows, data + i, width);
        store_rows<0, 2>(rows, data + i, width);
      }
    }
  }
};

/// Higher levels: the transform of every column of 2^Levels rows of `width` entries each. The width
/// is at least one vector, and need not be a multiple of it.
template <class Butterfly, int Levels>
struct ColumnPass {
  /// In shorter rows, aligning costs more at the edges than it saves.
  static constexpr std::size_t fewest_vectors_to_align = 8;

  template <int Bytes, class T>
  MOBIUS_ALWAYS_INLINE static void run(T* data, std::size_t width) {
    using V = Vector<T, Bytes>;
    constexpr std::size_t count = std::size_t{1} << Levels;
    constexpr std::size_t step = lanes<T, Bytes>;
    constexpr std::size_t first = Butterfly::changes_low ? 0 : 1;

    // Vectors that straddle cache lines are slow, so the loop starts at an aligned column. One
    // vector at each edge covers the rest. Those overlap the loop's, so they are computed before it
    // and stored after it.
    const std::size_t to_aligned = (0 - reinterpret_cast<std::uintptr_t>(data)) % sizeof(V);
    const std::size_t start = width < fewest_vectors_to_align * step ? 0 : to_aligned / sizeof(T);
    const std::size_t edge_count = start != 0 ? 2 : std::size_t{width % step != 0};
    T* const edge_columns[2] = {data + (width - step), data};
    T edges[2][count * step];
    for (std::size_t edge = 0; edge < edge_count; ++edge) {
      V rows[count];
      transform_rows<Butterfly, count, false>(rows, edge_columns[edge], width);
      store_rows<first, count>(rows, edges[edge], step);
    }
    for (std::size_t column = start; column + step <= width; column += step) {
      V rows[count];
      transform_rows<Butterfly, count, false>(rows, data + column, width);
      store_rows<first, count>(rows, data + column, width);
    }
    for (std::size_t edge = 0; edge < edge_count; ++edge) {
      for (std::size_t row = first; row < count; ++row) {
        std::memcpy(edge_columns[edge] + row * width, edges[edge] + row * step, sizeof(V));
      }
    }
  }
};

}  // namespace mobius::detail
