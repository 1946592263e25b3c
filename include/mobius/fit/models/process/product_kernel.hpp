// A covariance that is a product over features, k(x, y) = Π kᵢ(xᵢ, yᵢ).
//
// For a strip of masks y, the products over each four features are tabulated for all 16 values of
// x, so that an entry costs n / 4 multiplications and no exponential.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/product.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/kernel/dispatch.hpp>

namespace mobius::detail::fitting {

class ProductCovariance {
 public:
  /// kᵢ when feature i is in neither mask, in one, and in both.
  using Factor = std::array<double, 3>;

  /// `factors[j]` belongs to `features[j]`. The other features have the factor 1.
  ProductCovariance(double scale, std::vector<std::size_t> features,
                    const std::vector<Factor>& factors)
      : scale_(scale),
        features_(std::move(features)),
        groups_((factors.size() + 3) / 4),
        pairs_(groups_ * 256, 1.0) {
    for (std::size_t j = 0; j < factors.size(); ++j) {
      for (std::size_t xy = 0; xy < 256; ++xy) {
        const std::size_t holders = ((xy >> (j % 4)) & 1U) + ((xy >> (4 + j % 4)) & 1U);
        pairs_[j / 4 * 256 + xy] *= factors[j][holders];
      }
    }
  }

  /// k(x, y) for each row x and column y; or only for the `Shape::lower` triangle.
  [[nodiscard]] Matrix between(const MaskTable& rows, const MaskTable& cols,
                               Shape shape = Shape::full) const {
    const MaskTable own_rows = rows.narrowed(features_);
    const MaskTable own_cols = cols.narrowed(features_);
    Matrix result = Matrix::Zero(rows.size(), cols.size());
    for (std::size_t first = 0; first < cols.size(); first += strip) {
      const std::size_t width = std::min(strip, cols.size() - first);
      const std::vector<Line> table = tabulate(own_cols, first, Array::Ones(width));
      dispatch<StripKernel<false>>(&own_rows, shape == Shape::lower ? first : 0, &table,
                                   strided<double>(result.middleCols(first, width)));
    }
    return result;
  }

  /// k(x, x) for each mask.
  [[nodiscard]] Array variances(const MaskTable& masks) const {
    const MaskTable own = masks.narrowed(features_);
    Array values = Array::Constant(own.size(), scale_);
    for (std::size_t a = 0; a < own.size(); ++a) {
      for (std::size_t g = 0; g < groups_; ++g)
        values[a] *= pairs_[g * 256 + 17 * nibble(own[a].data(), g)];
    }
    return values;
  }

  /// Adds Σ k(x, y) · weights(y) to the value of each row x.
  void add_weighted(Array& values, const MaskTable& rows, const MaskTable& cols,
                    const Array& weights) const {
    const MaskTable own_rows = rows.narrowed(features_);
    const MaskTable own_cols = cols.narrowed(features_);
    for (std::size_t first = 0; first < cols.size(); first += strip) {
      const std::vector<Line> table =
          tabulate(own_cols, first, weights.segment(first, std::min(strip, cols.size() - first)));
      dispatch<StripKernel<true>>(&own_rows, std::size_t{0}, &table, strided<double>(values));
    }
  }

 private:
  static constexpr std::size_t strip = 32;

  /// Starts on a cache line: a wide load across two lines takes twice as long.
  struct alignas(64) Line {
    std::array<double, strip> entries{};
  };

  MOBIUS_ALWAYS_INLINE static std::size_t nibble(const std::uint64_t* mask, std::size_t group) {
    return (mask[group / 16] >> (group % 16 * 4)) & 15U;
  }

  /// Row 16g + x holds the product over group g; the last row holds the scale and the weights.
  [[nodiscard]] std::vector<Line> tabulate(const MaskTable& cols, std::size_t first,
                                           const Array& weights) const {
    std::vector<Line> table((16 * groups_) + 1);
    for (std::size_t j = 0; std::cmp_less(j, weights.size()); ++j) {
      for (std::size_t g = 0; g < groups_; ++g) {
        const double* pairs = &pairs_[(g * 256) + (16 * nibble(cols[first + j].data(), g))];
        for (std::size_t x = 0; x < 16; ++x) table[(16 * g) + x].entries[j] = pairs[x];
      }
      table.back().entries[j] = scale_ * weights[j];
    }
    return table;
  }

  /// For each mask from `first` on, writes a strip of products, or adds their sum.
  template <bool Sums>
  struct StripKernel {
    template <int Bytes>
    MOBIUS_ALWAYS_INLINE static void run(const MaskTable* rows, std::size_t first,
                                         const std::vector<Line>* table, Strided<double> out) {
      constexpr std::size_t step = lanes<double, Bytes>;
      const Line* lines = table->data();
      const std::size_t groups = table->size() / 16;
      for (std::size_t i = first; i < out.rows; ++i) {
        const std::uint64_t* mask = (*rows)[i].data();
        Vector<double, Bytes> value[strip / step];  // NOLINT(*-avoid-c-arrays): see ProductKernel.
        Vector<double, Bytes> factor;
        MOBIUS_UNROLL
        for (std::size_t v = 0; v < strip / step; ++v)
          load(value[v], &lines[16 * groups].entries[v * step]);
        for (std::size_t g = 0; g < groups; ++g) {
          const Line& line = lines[(16 * g) + nibble(mask, g)];
          MOBIUS_UNROLL
          for (std::size_t v = 0; v < strip / step; ++v) {
            load(factor, &line.entries[v * step]);
            value[v] *= factor;
          }
        }
        std::array<double, strip> products;
        if constexpr (Sums) {
          MOBIUS_UNROLL
          for (std::size_t v = 1; v < strip / step; ++v) value[0] += value[v];
          store(products.data(), value[0]);
          MOBIUS_UNROLL
          for (std::size_t lane = 1; lane < step; ++lane) products[0] += products[lane];
          out(i, 0) += products[0];
        } else {
          MOBIUS_UNROLL
          for (std::size_t v = 0; v < strip / step; ++v) store(&products[v * step], value[v]);
          std::copy_n(products.begin(), out.cols, &out(i, 0));
        }
      }
    }
  };

  double scale_;
  std::vector<std::size_t> features_;
  std::size_t groups_;
  std::vector<double> pairs_;
};

}  // namespace mobius::detail::fitting
