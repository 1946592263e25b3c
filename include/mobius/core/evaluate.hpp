// A spectrum on many masks at once. With the masks transposed, one AND of a term's feature columns
// tells which of 64 masks contain it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/core/spectrum.hpp>

namespace mobius {
namespace detail {

/// Transposes 64 × 64 bits by swapping ever smaller off-diagonal blocks.
inline void transpose_bits(std::span<std::uint64_t, 64> rows) {
  std::uint64_t low = 0xffffffff;
  for (std::size_t half = 32; half != 0; half /= 2, low ^= low << half) {
    for (std::size_t r = 0; r < 64; r = (r + half + 1) & ~half) {
      const std::uint64_t differ = ((rows[r] >> half) ^ rows[r + half]) & low;
      rows[r] ^= differ << half;
      rows[r + half] ^= differ;
    }
  }
}

/// For up to 64 masks of n features: bit j of columns[i] says that masks[j] has feature i.
inline void feature_columns(std::span<const Mask> masks, std::size_t n,
                            std::vector<std::uint64_t>& columns) {
  columns.assign(words_for(n) * 64, 0);
  for (std::size_t w = 0; w < words_for(n); ++w) {
    const std::span<std::uint64_t, 64> block(columns.data() + w * 64, 64);
    for (std::size_t j = 0; j < masks.size(); ++j) block[j] = masks[j].words()[w];
    transpose_bits(block);
  }
}

}  // namespace detail

/// spectrum(mask) for each mask, with the same bits, and faster.
inline std::vector<double> evaluate(const Spectrum& spectrum, std::span<const Mask> masks) {
  for (const Mask& mask : masks) detail::require_size(mask, spectrum.n());
  std::vector<double> values(masks.size());
  std::vector<std::uint64_t> columns;
  for (std::size_t first = 0; first < masks.size(); first += 64) {
    const std::size_t count = std::min<std::size_t>(64, masks.size() - first);
    detail::feature_columns(masks.subspan(first, count), spectrum.n(), columns);
    for (const Term& term : spectrum) {
      std::uint64_t inside = ~std::uint64_t{0} >> (64 - count);
      for (const int i : term.features) inside &= columns[static_cast<std::size_t>(i)];
      detail::for_each_bit({&inside, 1}, [&](std::size_t j) { values[first + j] += term.value; });
    }
  }
  return values;
}

}  // namespace mobius
