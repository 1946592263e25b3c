// Every mask of a search, stored by feature: one AND of a term's columns tells which of 64 masks
// contain it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/mask.hpp>

namespace mobius::detail::searching {

using Features = std::vector<int>;

constexpr std::uint64_t bit_at(std::size_t i) {
  return std::uint64_t{1} << (i % 64);
}

/// Orders items by size, then by number. Plain integers sort and compile faster than pairs.
constexpr std::uint64_t sort_key(std::size_t size, std::size_t item) {
  return std::uint64_t{size} << 32 | item;
}
constexpr std::size_t size_of(std::uint64_t key) {
  return static_cast<std::size_t>(key >> 32);
}
constexpr std::size_t item_of(std::uint64_t key) {
  return static_cast<std::size_t>(key & 0xffffffff);
}

inline Mask mask_of(std::size_t n, std::span<const int> features) {
  Mask mask(n);
  for (const int i : features) mask.set(static_cast<std::size_t>(i));
  return mask;
}

/// For ascending lists.
inline bool is_subset(const Features& inner, const Features& outer) {
  return std::includes(outer.begin(), outer.end(), inner.begin(), inner.end());
}

/// The number of present features, or some number above `limit` as soon as there are more.
inline std::size_t count_up_to(const Mask& mask, std::size_t limit) {
  std::size_t count = 0;
  for (const std::uint64_t word : mask.words()) {
    if (word == 0) continue;
    count += static_cast<std::size_t>(std::popcount(word));
    if (count > limit) break;
  }
  return count;
}

class MaskTable {
 public:
  explicit MaskTable(std::size_t n) : n_(n) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t words() const { return words_for(size_); }

  /// Bit j says that mask 64 w + j has the feature.
  [[nodiscard]] std::uint64_t column(int feature, std::size_t w) const {
    const auto i = static_cast<std::size_t>(feature);
    const std::size_t page = w / page_words;
    return page < pages_.size() ? pages_[page][i][w % page_words] : recent_[w % page_words][i];
  }

  /// Bit j says that mask 64 w + j exists and has all of the features.
  [[nodiscard]] std::uint64_t containing(std::span<const int> features, std::size_t w) const {
    std::uint64_t inside = size_ >= 64 * (w + 1) ? ~std::uint64_t{0} : bit_at(size_) - 1;
    for (std::size_t k = 0; k < features.size(); ++k) {
      inside &= column(features[k], w);
      if (k % 4 == 3 && inside == 0) break;  // a test at every feature would mispredict
    }
    return inside;
  }

  [[nodiscard]] Features features(std::size_t id) const {
    Features present;
    for (int i = 0; static_cast<std::size_t>(i) < n_; ++i) {
      if ((column(i, id / 64) & bit_at(id)) != 0) present.push_back(i);
    }
    return present;
  }

  /// Calls visit(id) for each mask from `first` on that has all of the features.
  template <class Visit>
  void for_each_containing(std::span<const int> features, std::size_t first, Visit visit) const {
    for (std::size_t w = first / 64; w < words();) {
      Line inside{};
      const bool whole_page = w % page_words == 0 && w / page_words < pages_.size();
      if (whole_page) {
        inside = containing_in_page(features, w / page_words);
      } else {
        inside[0] = containing(features, w);
      }
      if (w == first / 64) inside[0] &= ~(bit_at(first) - 1);
      const std::size_t count = whole_page ? page_words : 1;
      for_each_bit(std::span(inside).first(count), [&](std::size_t j) { visit(64 * w + j); });
      w += count;
    }
  }

  void append(std::span<const Mask> masks) {
    while (!masks.empty()) {
      const std::size_t count = std::min(masks.size(), 64 - size_ % 64);
      append_within_word(masks.first(count));
      masks = masks.subspan(count);
      size_ += count;
      if (size_ % (64 * page_words) == 0) close_page();
    }
  }

 private:
  /// A full page keeps one cache line of each column, which is best for reading. The latest masks
  /// are kept word by word, which is best for writing.
  static constexpr std::size_t page_words = 8;
  using Line = std::array<std::uint64_t, page_words>;

  [[nodiscard]] Line containing_in_page(std::span<const int> features, std::size_t page) const {
    Line inside;
    inside.fill(~std::uint64_t{0});
    for (std::size_t k = 0; k < features.size(); ++k) {
      const Line line = pages_[page][static_cast<std::size_t>(features[k])];
      for (std::size_t w = 0; w < page_words; ++w) inside[w] &= line[w];
      if (k % 8 == 7 && inside == Line{}) break;
    }
    return inside;
  }

  /// Swaps bit 8 k + c of row r with bit 8 k + r of row c, by ever smaller off-diagonal blocks.
  static void transpose_bytes(Line& rows) {
    const auto swap = [&](std::size_t r, std::size_t half, std::uint64_t low) {
      const std::uint64_t differ = ((rows[r] >> half) ^ rows[r + half]) & low;
      rows[r] ^= differ << half;
      rows[r + half] ^= differ;
    };
    for (std::size_t k = 0; k < 4; ++k) swap(k, 4, 0x0f0f0f0f0f0f0f0f);
    for (std::size_t k = 0; k < 4; ++k) swap(k + (k & 2), 2, 0x3333333333333333);
    for (std::size_t k = 0; k < 4; ++k) swap(2 * k, 1, 0x5555555555555555);
  }

  void append_within_word(std::span<const Mask> masks) {
    std::vector<std::uint64_t>& columns = recent_[size_ / 64 % page_words];
    if (size_ % 64 == 0) columns.assign(64 * words_for(n_), 0);
    // Eight masks and eight features at a time: a byte of each mask, transposed as 8 × 8 bits.
    for (std::size_t first = 0; first < masks.size(); first += 8) {
      const std::span<const Mask> group =
          masks.subspan(first, std::min<std::size_t>(8, masks.size() - first));
      const std::size_t shift = size_ % 64 + first;
      for (std::size_t w = 0; w < words_for(n_); ++w) {
        Line rows{};
        for (std::size_t j = 0; j < group.size(); ++j) rows[j] = group[j].words()[w];
        if (rows == Line{}) continue;
        transpose_bytes(rows);
        for (std::size_t k = 0; k < 8; ++k) {
          std::uint64_t* out = &columns[64 * w + 8 * k];
          for (std::size_t c = 0; c < 8; ++c) out[c] |= ((rows[c] >> (8 * k)) & 0xff) << shift;
        }
      }
    }
  }

  void close_page() {
    std::vector<Line>& page = pages_.emplace_back(n_);
    for (std::size_t i = 0; i < n_; ++i) {
      for (std::size_t w = 0; w < page_words; ++w) page[i][w] = recent_[w][i];
    }
  }

  std::size_t n_;
  std::size_t size_ = 0;
  std::vector<std::vector<Line>> pages_;                       // by page, then feature
  std::array<std::vector<std::uint64_t>, page_words> recent_;  // by word, then feature
};

}  // namespace mobius::detail::searching
