// A covariance that is a product over features, k(x, y) = Π kᵢ(xᵢ, yᵢ).
//
// For a strip of masks y, the products over each four features are tabulated for all 16 values of
// x, so that an entry costs n / 4 multiplications and no exponential.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/matrix.hpp>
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

  /// k(x, x) for each mask.
  [[nodiscard]] std::vector<double> variances(const MaskTable& masks) const {
    const MaskTable own = masks.narrowed(features_);
    std::vector<double> values(own.size(), scale_);
    for (std::size_t a = 0; a < own.size(); ++a) {
      for (std::size_t g = 0; g < groups_; ++g) {
        values[a] *= pairs_[g * 256 + 17 * nibble(own[a].data(), g)];
      }
    }
    return values;
  }

  /// k(x, y) for each row x and column y.
  [[nodiscard]] Matrix between(const MaskTable& rows, const MaskTable& cols) const {
    const MaskTable own_rows = rows.narrowed(features_);
    const MaskTable own_cols = cols.narrowed(features_);
    Matrix result(rows.size(), cols.size() + strip);
    for (std::size_t first = 0; first < cols.size() && rows.size() > 0; first += strip) {
      const Matrix table = tabulate(own_cols, first, {});
      dispatch<StripKernel>(&own_rows, &table, result.all().part(0, first, rows.size(), strip));
    }
    result.drop_columns(strip);
    return result;
  }

  /// Adds Σ k(x, y) · weights(y) to the value of each row x.
  void add_weighted(std::span<double> values, const MaskTable& rows, const MaskTable& cols,
                    std::span<const double> weights) const {
    const MaskTable own_rows = rows.narrowed(features_);
    const MaskTable own_cols = cols.narrowed(features_);
    for (std::size_t first = 0; first < cols.size(); first += strip) {
      const Matrix table = tabulate(own_cols, first, weights);
      dispatch<StripKernel>(&own_rows, &table, Block<double>{values.data(), rows.size(), 1, 1});
    }
  }

 private:
  static constexpr std::size_t strip = 32;

  MOBIUS_ALWAYS_INLINE static std::size_t nibble(const std::uint64_t* mask, std::size_t group) {
    return (mask[group / 16] >> (group % 16 * 4)) & 15U;
  }

  /// Row 16g + x holds the product over group g; the last row holds the scale and the weights.
  [[nodiscard]] Matrix tabulate(const MaskTable& cols, std::size_t first,
                                std::span<const double> weights) const {
    Matrix table((16 * groups_) + 1, strip);
    for (std::size_t j = 0; j < std::min(strip, cols.size() - first); ++j) {
      for (std::size_t g = 0; g < groups_; ++g) {
        const double* pairs = &pairs_[(g * 256) + (16 * nibble(cols[first + j].data(), g))];
        for (std::size_t x = 0; x < 16; ++x) table[(16 * g) + x][j] = pairs[x];
      }
      table[16 * groups_][j] = weights.empty() ? scale_ : scale_ * weights[first + j];
    }
    return table;
  }

  /// Writes a strip of products for each mask, or adds their sum if `out` has one column.
  struct StripKernel {
    template <int Bytes>
    MOBIUS_ALWAYS_INLINE static void run(const MaskTable* rows, const Matrix* table,
                                         Block<double> out) {
      constexpr std::size_t step = lanes<double, Bytes>;
      const Block<const double> factors = table->all();
      const std::size_t groups = factors.rows / 16;
      for (std::size_t i = 0; i < out.rows; ++i) {
        const std::uint64_t* mask = (*rows)[i].data();
        Vector<double, Bytes> value[strip / step];  // NOLINT(*-avoid-c-arrays): see ProductKernel.
        Vector<double, Bytes> factor;
        MOBIUS_UNROLL
        for (std::size_t v = 0; v < strip / step; ++v) {
          load(value[v], &factors(16 * groups, 0) + (v * step));
        }
        for (std::size_t g = 0; g < groups; ++g) {
          const double* row = &factors((16 * g) + nibble(mask, g), 0);
          MOBIUS_UNROLL
          for (std::size_t v = 0; v < strip / step; ++v) {
            load(factor, row + (v * step));
            value[v] *= factor;
          }
        }
        if (out.cols == strip) {
          MOBIUS_UNROLL
          for (std::size_t v = 0; v < strip / step; ++v) store(&out(i, 0) + (v * step), value[v]);
        } else {
          MOBIUS_UNROLL
          for (std::size_t v = 1; v < strip / step; ++v) value[0] += value[v];
          out(i, 0) += sum_of_lanes<Bytes>(value[0]);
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
