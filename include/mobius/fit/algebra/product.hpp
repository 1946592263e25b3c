// The product of Eigen's matrices, at the processor's widest vectors.
//
// Eigen fixes its instruction set at compile time, so at plain -O2 its products run at a fraction
// of the processor's speed, and they are most of the fit's time. benchmarks/fit.cpp times both.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/kernel/dispatch.hpp>

namespace mobius::detail::fitting {

/// Which entries of a factor may be non-zero, or which entries of a product are wanted.
enum class Shape : std::uint8_t { full, lower, upper };

/// A matrix as a kernel sees it.
template <class T>
struct Strided {
  T* data = nullptr;
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t row_step = 0;
  std::size_t col_step = 1;
  Shape shape = Shape::full;

  MOBIUS_ALWAYS_INLINE T& operator()(std::size_t i, std::size_t j) const {
    return data[(i * row_step) + (j * col_step)];
  }

  [[nodiscard]] MOBIUS_ALWAYS_INLINE Strided part(std::size_t i, std::size_t j, std::size_t height,
                                                  std::size_t width) const {
    return {&(*this)(i, j), height, width, row_step, col_step};
  }
};

template <class T, class Dense>
Strided<T> strided(Dense&& m, Shape shape = Shape::full) {
  const auto count = [](Eigen::Index i) { return static_cast<std::size_t>(i); };
  return {m.data(), count(m.rows()), count(m.cols()), count(m.rowStride()), count(m.colStride()),
          shape};
}

/// A blocked product: a panel of b stays in the first cache, a slab of a in the second, and a tile
/// of c in registers.
template <class T>
struct ProductKernel {
  static constexpr std::size_t tile_rows = 6;
  static constexpr std::size_t panel_depth = 128;
  static constexpr std::size_t slab_rows = 80 * tile_rows;
  /// From this many columns of c on, it pays to copy a slab, whose rows may evict one another.
  static constexpr std::size_t least_for_copy = 192;
  template <int Bytes>
  static constexpr std::size_t tile_vectors = Bytes == 64 ? 4 : 2;
  template <int Bytes>
  static constexpr std::size_t tile_cols = tile_vectors<Bytes> * lanes<T, Bytes>;

  /// c += factor · a · panel, for at most one tile of c.
  template <int Bytes, std::size_t Width = tile_vectors<Bytes>>
  MOBIUS_ALWAYS_INLINE static void tile(const Strided<T>& c, T factor, const Strided<const T>& a,
                                        const T* panel) {
    constexpr std::size_t step = lanes<T, Bytes>;
    if constexpr (Width > 1) {
      if (c.cols <= (Width - 1) * step) return tile<Bytes, Width - 1>(c, factor, a, panel);
    }
    // NOLINTBEGIN(*-avoid-c-arrays): a template argument would lose the vector attribute.
    Vector<T, Bytes> sum[tile_rows][Width] = {};
    Vector<T, Bytes> b[Width];
    const T* row[tile_rows];
    T spilled[tile_rows][Width * step];
    // NOLINTEND(*-avoid-c-arrays)
    MOBIUS_UNROLL
    for (std::size_t i = 0; i < tile_rows; ++i) row[i] = &a(std::min(i, c.rows - 1), 0);
    for (std::size_t k = 0; k < a.cols; ++k) {
      MOBIUS_UNROLL
      for (std::size_t j = 0; j < Width; ++j) load(b[j], panel + (k * tile_cols<Bytes>)+(j * step));
      MOBIUS_UNROLL
      for (std::size_t i = 0; i < tile_rows * Width; ++i) {
        sum[i / Width][i % Width] += b[i % Width] * row[i / Width][k * a.col_step];
      }
    }
    MOBIUS_UNROLL
    for (std::size_t i = 0; i < tile_rows * Width; ++i) {
      store(&spilled[i / Width][i % Width * step], sum[i / Width][i % Width]);
    }
    for (std::size_t i = 0; i < c.rows; ++i) {
      T* out = &c(i, 0);
      std::size_t j = 0;
      for (Vector<T, Bytes> old, added; j + step <= c.cols; j += step) {
        load(old, out + j);
        load(added, &spilled[i][j]);
        old += added * factor;
        store(out + j, old);
      }
      for (; j < c.cols; ++j) out[j] += factor * spilled[i][j];
    }
  }

  /// The strip of c at column j gains `slab`, which lies at (top, left) in a, times its part of b.
  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static void strip(const Strided<T>& c, T factor,
                                         const Strided<const T>& slab, const Strided<const T>& b,
                                         std::size_t top, std::size_t left, std::size_t j,
                                         T* panel) {
    constexpr std::size_t width = tile_cols<Bytes>;
    const std::size_t cols = std::min(width, c.cols - j);
    const std::size_t first = std::max(left, b.shape == Shape::lower ? j : 0);
    const std::size_t last =
        std::min(left + slab.cols, b.shape == Shape::upper ? j + cols : b.rows);
    bool packed = false;
    for (std::size_t i = top; i < top + slab.rows; i += tile_rows) {
      const std::size_t rows = std::min(tile_rows, top + slab.rows - i);
      const std::size_t from = std::max(first, slab.shape == Shape::upper ? i : 0);
      const std::size_t to = std::min(last, slab.shape == Shape::lower ? i + rows : last);
      if (from >= to || (c.shape == Shape::lower && j >= i + rows)) continue;
      if (!packed) copy<Bytes>(b.part(first, j, last - first, cols), panel, width);
      packed = true;
      tile<Bytes>(c.part(i, j, rows, cols), factor,
                  slab.part(i - top, from - left, rows, to - from),
                  panel + ((from - first) * width));
    }
  }

  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static void run(Strided<T> c, T factor, Strided<const T> a,
                                       Strided<const T> b, T* room) {
    alignas(64) std::array<T, panel_depth * tile_cols<Bytes>> panel;
    // Lanes past the last column are never stored, but denormal leftovers would slow them.
    if (c.cols % lanes<T, Bytes> != 0) panel.fill(0);
    for (std::size_t top = 0; top < c.rows; top += slab_rows) {
      for (std::size_t left = 0; left < a.cols; left += panel_depth) {
        Strided<const T> slab = a.part(top, left, std::min(slab_rows, c.rows - top),
                                       std::min(panel_depth, a.cols - left));
        if (room != nullptr) slab = copied<Bytes>(slab, room);
        slab.shape = a.shape;
        for (std::size_t j = 0; j < c.cols; j += tile_cols<Bytes>) {
          strip<Bytes>(c, factor, slab, b, top, left, j, panel.data());
        }
      }
    }
  }

  /// In the order in which `from` lies in memory.
  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static Strided<const T> copied(const Strided<const T>& from, T* room) {
    if (from.col_step == 1) {
      copy<Bytes>(from, room, from.cols);
      return {room, from.rows, from.cols, from.cols};
    }
    copy<Bytes>({from.data, from.cols, from.rows, from.col_step, from.row_step}, room, from.rows);
    return {room, from.rows, from.cols, 1, from.rows};
  }

  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static void copy(const Strided<const T>& from, T* to, std::size_t width) {
    constexpr std::size_t step = lanes<T, Bytes>;
    const std::size_t whole = from.col_step == 1 ? from.cols / step * step : 0;
    Vector<T, Bytes> part;
    for (std::size_t k = 0; k < from.rows; ++k) {
      for (std::size_t j = 0; j < whole; j += step) {
        load(part, &from(k, j));
        store(to + (k * width) + j, part);
      }
    }
    for (std::size_t j = whole; j < from.cols; ++j) {
      for (std::size_t k = 0; k < from.rows; ++k) to[(k * width) + j] = from(k, j);
    }
  }
};

struct Shapes {
  Shape c = Shape::full;
  Shape a = Shape::full;
  Shape b = Shape::full;
};

/// c += factor · a · b, for matrices or blocks; c is row-major. A triangular factor must hold its
/// zeros. Of a lower c, the entries above the diagonal are left unspecified.
template <class C, class A, class B>
void add_product(C&& c, double factor, const A& a, const B& b, Shapes shapes = {}) {
  using T = typename A::Scalar;
  using Kernel = ProductKernel<T>;
  const bool copies = std::cmp_greater_equal(c.cols(), Kernel::least_for_copy);
  ArrayOf<T> room(copies ? Kernel::slab_rows * Kernel::panel_depth : 0);
  dispatch<Kernel>(strided<T>(c, shapes.c), static_cast<T>(factor), strided<const T>(a, shapes.a),
                   strided<const T>(b, shapes.b), copies ? room.data() : nullptr);
}

template <class A, class B>
MatrixOf<typename A::Scalar> product(const A& a, const B& b, Shapes shapes = {}) {
  MatrixOf<typename A::Scalar> c = MatrixOf<typename A::Scalar>::Zero(a.rows(), b.cols());
  add_product(c, 1, a, b, shapes);
  return c;
}

/// a · aᵀ.
inline Matrix gram(const Matrix& a) {
  return product(a, a.transpose(), {.c = Shape::lower}).selfadjointView<Eigen::Lower>();
}

/// a · x.
template <class A>
Array times(const A& a, const Array& x) {
  Array image(a.rows());
  image.matrix().noalias() = a * x.matrix();
  return image;
}

}  // namespace mobius::detail::fitting
