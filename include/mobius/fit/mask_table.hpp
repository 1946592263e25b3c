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

  [[nodiscard]] MaskTable slice(std::size_t first, std::size_t last) const {
    MaskTable part(width_);
    for (std::size_t i = first; i < last; ++i) part.add((*this)[i]);
    return part;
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
  [[nodiscard]] MaskTable narrowed(std::span<const std::size_t> features) const {
    const MaskTable columns = transposed();
    MaskTable kept(rows_);
    for (const std::size_t i : features) kept.add(columns[i]);
    return kept.transposed();
  }

 private:
  std::size_t width_;
  std::size_t rows_;
  Bits bits_;
};

}  // namespace mobius::detail::fitting
