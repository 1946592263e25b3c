// Many masks in one block of bits, by row and by column.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/kernel/dispatch.hpp>

namespace mobius::detail::fitting {

using Bits = std::vector<std::uint64_t>;

inline bool bit_at(std::span<const std::uint64_t> bits, std::size_t i) {
  return ((bits[i / 64] >> (i % 64)) & 1U) != 0;
}

/// +1 for a bit that is set, -1 for one that is not.
inline double sign_at(std::span<const std::uint64_t> bits, std::size_t i) {
  return 2 * static_cast<int>(bit_at(bits, i)) - 1;
}

inline void flip_bit(std::span<std::uint64_t> bits, std::size_t i) {
  bits[i / 64] ^= std::uint64_t{1} << (i % 64);
}

/// `count` bits, all set.
inline Bits all_bits(std::size_t count) {
  Bits bits(words_for(count), ~std::uint64_t{0});
  if (count % 64 != 0) bits.back() >>= 64 - (count % 64);
  return bits;
}

/// Dispatched because plain -O2 has no instruction that counts bits.
struct CommonBitsKernel {
  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static std::size_t run(const std::uint64_t* a, const std::uint64_t* b,
                                              std::size_t words) {
    std::size_t count = 0;
    for (std::size_t w = 0; w < words; ++w) {
      count += static_cast<std::size_t>(std::popcount(a[w] & b[w]));
    }
    return count;
  }
};

inline std::size_t count_common(std::span<const std::uint64_t> a,
                                std::span<const std::uint64_t> b) {
  return dispatch<CommonBitsKernel>(a.data(), b.data(), a.size());
}

inline std::size_t count_bits(std::span<const std::uint64_t> bits) {
  return count_common(bits, bits);
}

/// Rows of `width` bits each.
class MaskTable {
 public:
  explicit MaskTable(std::size_t width = 0, std::size_t rows = 0)
      : width_(width), rows_(rows), bits_(rows * words_for(width)) {}

  [[nodiscard]] std::size_t width() const { return width_; }
  [[nodiscard]] std::size_t size() const { return rows_; }

  std::span<std::uint64_t> operator[](std::size_t i) {
    return {bits_.data() + (i * words_for(width_)), words_for(width_)};
  }
  std::span<const std::uint64_t> operator[](std::size_t i) const {
    return {bits_.data() + (i * words_for(width_)), words_for(width_)};
  }

  /// `row` must not be one of this table's.
  void add(std::span<const std::uint64_t> row) {
    bits_.insert(bits_.end(), row.begin(), row.end());
    ++rows_;
  }

  [[nodiscard]] MaskTable subset(const Positions& rows) const {
    MaskTable part(width_);
    for (const std::size_t i : rows) part.add((*this)[i]);
    return part;
  }

  [[nodiscard]] MaskTable slice(std::size_t first, std::size_t last) const {
    MaskTable part(width_, last - first);
    std::copy_n((*this)[first].data(), part.bits_.size(), part.bits_.begin());
    return part;
  }

  /// Each mask with every bit flipped.
  [[nodiscard]] MaskTable complements() const {
    MaskTable flipped = *this;
    const Bits all = all_bits(width_);
    for (std::size_t i = 0; i < rows_; ++i) {
      for (std::size_t w = 0; w < all.size(); ++w) flipped[i][w] ^= all[w];
    }
    return flipped;
  }

  /// How many features each mask holds.
  [[nodiscard]] Positions sizes() const {
    Positions counts(rows_);
    for (std::size_t i = 0; i < rows_; ++i) counts[i] = count_bits((*this)[i]);
    return counts;
  }

  /// Row i of the result says which masks hold feature i.
  [[nodiscard]] MaskTable transposed() const {
    MaskTable columns(rows_, width_);
    for (std::size_t first = 0; first < rows_; first += 64) {
      for (std::size_t w = 0; w < words_for(width_); ++w) {
        std::array<std::uint64_t, 64> block{};
        for (std::size_t i = first; i < std::min(rows_, first + 64); ++i) {
          block[i - first] = (*this)[i][w];
        }
        transpose_bits(block);
        for (std::size_t j = 64 * w; j < std::min(width_, 64 * w + 64); ++j) {
          columns[j][first / 64] = block[j % 64];
        }
      }
    }
    return columns;
  }

  /// The same masks with only these features, in this order.
  [[nodiscard]] MaskTable narrowed(const Positions& features) const {
    return transposed().subset(features).transposed();
  }

 private:
  std::size_t width_;
  std::size_t rows_;
  Bits bits_;
};

/// For each feature, the sum of `weights` over the masks in `rows` that hold it.
inline Array feature_sums(const MaskTable& masks, std::span<const std::uint64_t> rows,
                          const Array& weights) {
  Array sums(words_for(masks.width()) * 64);
  std::array<std::array<double, 256>, 8> by_byte{};
  for (std::size_t w = 0; w < words_for(masks.width()); ++w) {
    for (auto& table : by_byte) table.fill(0.0);
    for_each_bit(rows, [&](std::size_t i) {
      const std::uint64_t word = masks[i][w];
      const double weight = weights.coeff(i);
      MOBIUS_UNROLL
      for (std::size_t b = 0; b < 8; ++b) by_byte[b][(word >> (8 * b)) & 255U] += weight;
    });
    for (std::size_t b = 0; b < 8 && (w * 64) + (b * 8) < masks.width(); ++b) {
      for (std::size_t bit = 8; bit-- > 0;) {
        const std::size_t half = std::size_t{1} << bit;
        double sum = 0;
        for (std::size_t v = 0; v < half; ++v) {
          sum += by_byte[b][half + v];
          by_byte[b][v] += by_byte[b][half + v];
        }
        sums[(w * 64) + (b * 8) + bit] = sum;
      }
    }
  }
  return sums.head(masks.width());
}

/// For each mask, the sum of `weights` over its features.
inline Array weighted_sizes(const MaskTable& masks, const Array& weights) {
  Array sums = Array::Zero(masks.size());
  std::array<double, 256> by_byte{};
  for (std::size_t first = 0; first < masks.width(); first += 8) {
    for (unsigned byte = 1; byte < 1U << std::min<std::size_t>(8, masks.width() - first); ++byte) {
      by_byte[byte] = by_byte[byte & (byte - 1)] + weights[first + std::countr_zero(byte)];
    }
    for (std::size_t a = 0; a < masks.size(); ++a) {
      sums.coeffRef(a) += by_byte[(masks[a][first / 64] >> (first % 64)) & 255U];
    }
  }
  return sums;
}

/// Writes +1 for each of the n features that the mask holds, and -1 for the others.
inline void write_signs(std::span<const std::uint64_t> mask, std::size_t n, float* out) {
  static constexpr auto by_byte = [] {
    std::array<std::array<float, 8>, 256> signs{};
    for (std::size_t k = 0; k < 256 * 8; ++k)
      signs[k / 8][k % 8] = ((k / 8) >> (k % 8)) % 2 == 1 ? 1 : -1;
    return signs;
  }();
  std::size_t i = 0;
  for (; i + 8 <= n; i += 8) store(out + i, by_byte[(mask[i / 64] >> (i % 64)) & 255U]);
  for (; i < n; ++i) out[i] = static_cast<float>(sign_at(mask, i));
}

}  // namespace mobius::detail::fitting
