// Dense matrices and their product, at the processor's widest vectors.
//
// Eigen fixes its instruction set at compile time, so at plain -O2 its products run at a fraction
// of the processor's speed, and they are most of the fit's time. benchmarks/fit.cpp times both.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <vector>

#include <mobius/fit/algebra/vectors.hpp>
#include <mobius/kernel/dispatch.hpp>

namespace mobius::detail::fitting {

/// Which entries of a factor may be non-zero, or which entries of a product are wanted.
enum class Shape : std::uint8_t { full, lower, upper };

/// A rectangle of numbers that something else owns.
template <class T>
struct Block {
  T* data = nullptr;
  std::size_t rows = 0;
  std::size_t cols = 0;
  std::size_t row_step = 0;
  std::size_t col_step = 1;
  Shape shape = Shape::full;

  T& operator()(std::size_t i, std::size_t j) const {
    return data[(i * row_step) + (j * col_step)];
  }

  [[nodiscard]] Block part(std::size_t i, std::size_t j, std::size_t height,
                           std::size_t width) const {
    return {data + (i * row_step) + (j * col_step), height, width, row_step, col_step};
  }

  [[nodiscard]] Block lower() const { return {data, rows, cols, row_step, col_step, Shape::lower}; }

  [[nodiscard]] Block transposed() const {
    const Shape mirrored = shape == Shape::lower ? Shape::upper : Shape::lower;
    return {data, cols, rows, col_step, row_step, shape == Shape::full ? shape : mirrored};
  }

  // NOLINTNEXTLINE(google-explicit-constructor): as T* converts to const T*.
  operator Block<const T>() const { return {data, rows, cols, row_step, col_step, shape}; }
};

/// Starts an array on a cache line: a wide load across two lines takes twice as long.
template <class T>
struct LineAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming): the standard's name.
  static constexpr std::align_val_t line{64};
  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), line));
  }
  void deallocate(T* data, std::size_t /*count*/) { ::operator delete(data, line); }
  bool operator==(const LineAllocator&) const = default;
};

/// A row-major matrix, zero at first.
class Matrix {
 public:
  Matrix() = default;
  // Rows are an odd number of cache lines apart, so that a column does not evict itself.
  Matrix(std::size_t rows, std::size_t cols)
      : rows_(rows), cols_(cols), step_((((cols + 7) / 8) | 1U) * 8), data_(rows * step_) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t cols() const { return cols_; }
  std::span<double> operator[](std::size_t i) { return {data_.data() + (i * step_), cols_}; }
  std::span<const double> operator[](std::size_t i) const {
    return {data_.data() + (i * step_), cols_};
  }
  Block<double> all() { return {data_.data(), rows_, cols_, step_}; }
  [[nodiscard]] Block<const double> all() const { return {data_.data(), rows_, cols_, step_}; }

  void drop_columns(std::size_t count) { cols_ -= count; }

  /// Copies the lower triangle of a square matrix to the upper.
  void mirror() {
    constexpr std::size_t tile = 32;
    for (std::size_t first = 0; first < rows_; first += tile) {
      for (std::size_t j = 0; j < std::min(rows_, first + tile); ++j) {
        for (std::size_t i = std::max(first, j + 1); i < std::min(rows_, first + tile); ++i) {
          data_[(j * step_) + i] = data_[(i * step_) + j];
        }
      }
    }
  }

 private:
  std::size_t rows_ = 0;
  std::size_t cols_ = 0;
  std::size_t step_ = 0;
  std::vector<double, LineAllocator<double>> data_;
};

/// A blocked product: a panel of b stays in the first cache, a slab of
/// a in the second, and a tile of c in registers.
struct ProductKernel {
  static constexpr std::size_t tile_rows = 6;
  static constexpr std::size_t panel_depth = 128;
  static constexpr std::size_t slab_rows = 80 * tile_rows;
  template <int Bytes>
  static constexpr std::size_t tile_vectors = Bytes == 64 ? 4 : 2;
  template <int Bytes>
  static constexpr std::size_t tile_cols = tile_vectors<Bytes> * lanes<double, Bytes>;

  /// c += factor · a · panel, for at most one tile of c.
  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static void tile(const Block<double>& c, double factor,
                                        const Block<const double>& a, const double* panel) {
    using V = Vector<double, Bytes>;
    constexpr std::size_t width = tile_vectors<Bytes>;
    constexpr std::size_t step = lanes<double, Bytes>;
    // NOLINTBEGIN(*-avoid-c-arrays): a template argument would lose the vector attribute.
    V sum[tile_rows][width] = {};
    V b[width];
    const double* row[tile_rows];
    double spilled[tile_rows][width * step];
    // NOLINTEND(*-avoid-c-arrays)
    MOBIUS_UNROLL
    for (std::size_t i = 0; i < tile_rows; ++i) row[i] = &a(std::min(i, c.rows - 1), 0);
    for (std::size_t k = 0; k < a.cols; ++k) {
      MOBIUS_UNROLL
      for (std::size_t j = 0; j < width; ++j) load(b[j], panel + (((k * width) + j) * step));
      MOBIUS_UNROLL
      for (std::size_t i = 0; i < tile_rows * width; ++i) {
        sum[i / width][i % width] += b[i % width] * row[i / width][k * a.col_step];
      }
    }
    MOBIUS_UNROLL
    for (std::size_t i = 0; i < tile_rows * width; ++i) {
      store(&spilled[i / width][i % width * step], sum[i / width][i % width]);
    }
    for (std::size_t i = 0; i < c.rows; ++i) {
      double* out = &c(i, 0);
      std::size_t j = 0;
      for (; j + step <= c.cols; j += step) {
        load(b[0], out + j);
        load(b[1], &spilled[i][j]);
        b[0] += b[1] * factor;
        store(out + j, b[0]);
      }
      for (; j < c.cols; ++j) out[j] += factor * spilled[i][j];
    }
  }

  /// Rows [top, bottom) of the strip of c at column j, from the panel of b at row `near`.
  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static void strip(const Block<double>& c, double factor,
                                         const Block<const double>& a, const Block<const double>& b,
                                         std::size_t top, std::size_t near, std::size_t j,
                                         double* panel) {
    constexpr std::size_t width = tile_cols<Bytes>;
    const std::size_t bottom = std::min(c.rows, top + slab_rows);
    const std::size_t cols = std::min(width, c.cols - j);
    const std::size_t first = std::max(near, b.shape == Shape::lower ? j : 0);
    const std::size_t last =
        std::min({a.cols, near + panel_depth, b.shape == Shape::upper ? j + cols : a.cols});
    bool packed = false;
    for (std::size_t i = top; i < bottom; i += tile_rows) {
      const std::size_t rows = std::min(tile_rows, bottom - i);
      const std::size_t from = std::max(first, a.shape == Shape::upper ? i : 0);
      const std::size_t to = std::min(last, a.shape == Shape::lower ? i + rows : last);
      if (from >= to || (c.shape == Shape::lower && j >= i + rows)) continue;
      if (!packed) pack(b.part(first, j, last - first, cols), panel, width);
      packed = true;
      tile<Bytes>(c.part(i, j, rows, cols), factor, a.part(i, from, rows, to - from),
                  panel + (from - first) * width);
    }
  }

  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static void run(Block<double> c, double factor, Block<const double> a,
                                       Block<const double> b) {
    alignas(64) std::array<double, panel_depth * tile_cols<Bytes>> panel{};
    for (std::size_t top = 0; top < c.rows; top += slab_rows) {
      for (std::size_t near = 0; near < a.cols; near += panel_depth) {
        for (std::size_t j = 0; j < c.cols; j += tile_cols<Bytes>) {
          strip<Bytes>(c, factor, a, b, top, near, j, panel.data());
        }
      }
    }
  }

  static void pack(const Block<const double>& from, double* to, std::size_t width) {
    for (std::size_t k = 0; k < from.rows; ++k) {
      if (from.col_step == 1) {
        std::copy_n(&from(k, 0), from.cols, to + (k * width));
      } else {
        for (std::size_t j = 0; j < from.cols; ++j) to[(k * width) + j] = from(k, j);
      }
    }
  }
};

/// c += factor · a · b, where c is row-major. A triangular factor must hold its zeros; of a
/// `lower()` c, the entries above the diagonal are left unspecified.
inline void add_product(Block<double> c, double factor, Block<const double> a,
                        Block<const double> b) {
  dispatch<ProductKernel>(c, factor, a, b);
}

inline Matrix product(Block<const double> a, Block<const double> b) {
  Matrix c(a.rows, b.cols);
  add_product(c.all(), 1.0, a, b);
  return c;
}

/// The sum of the rows, each times its weight.
inline std::vector<double> combine_rows(const Matrix& rows, std::span<const double> weights) {
  std::vector<double> sum(rows.cols());
  for (std::size_t i = 0; i < rows.rows(); ++i) add_scaled(sum, weights[i], rows[i]);
  return sum;
}

/// a · aᵀ.
inline Matrix gram(Block<const double> a) {
  Matrix c(a.rows, a.rows);
  add_product(c.all().lower(), 1.0, a, a.transposed());
  c.mirror();
  return c;
}

}  // namespace mobius::detail::fitting
