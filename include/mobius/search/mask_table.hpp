// Every mask of a search, stored by feature: one AND of a term's columns tells which of 64 masks
// contain it.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/mask.hpp>

namespace mobius::detail::searching {

using Features = std::vector<int>;

constexpr std::uint64_t bit_at(std::size_t i) {
  return std::uint64_t{1} << (i % 64);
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

class MaskTable {
 public:
  explicit MaskTable(std::size_t n) : n_(n) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t words() const { return words_for(size_); }

  /// Bit j says that mask 64 w + j has the feature.
  [[nodiscard]] std::uint64_t column(int feature, std::size_t w) const {
    return pages_[w / page_words][static_cast<std::size_t>(feature) * page_words + w % page_words];
  }

  /// Bit j says that mask 64 w + j exists and has all of the features.
  [[nodiscard]] std::uint64_t containing(std::span<const int> features, std::size_t w) const {
    std::uint64_t inside = size_ >= 64 * (w + 1) ? ~std::uint64_t{0} : bit_at(size_) - 1;
    const std::uint64_t* page = pages_[w / page_words].data() + w % page_words;
    for (std::size_t k = 0; k < features.size(); ++k) {
      inside &= page[static_cast<std::size_t>(features[k]) * page_words];
      if (k % 4 == 3 && inside == 0) break;  // a test at every feature would mispredict
    }
    return inside;
  }

  [[nodiscard]] bool has(std::size_t id, int feature) const {
    return (column(feature, id / 64) & bit_at(id)) != 0;
  }

  [[nodiscard]] Features features(std::size_t id) const {
    Features present;
    for (int i = 0; static_cast<std::size_t>(i) < n_; ++i) {
      if (has(id, i)) present.push_back(i);
    }
    return present;
  }

  /// Calls visit(id) for each mask from `first` on that has all of the features.
  template <class Visit>
  void for_each_containing(std::span<const int> features, std::size_t first, Visit visit) const {
    for (std::size_t w = first / 64; w < words(); ++w) {
      std::uint64_t inside = containing(features, w);
      if (w == first / 64) inside &= ~(bit_at(first) - 1);
      for_each_bit({&inside, 1}, [&](std::size_t j) { visit(64 * w + j); });
    }
  }

  void append(std::span<const Mask> masks) {
    while (!masks.empty()) {
      if (size_ % (64 * page_words) == 0) pages_.emplace_back(64 * words_for(n_) * page_words);
      const std::size_t count = std::min(masks.size(), 64 - size_ % 64);
      append_within_word(masks.first(count));
      masks = masks.subspan(count);
      size_ += count;
    }
  }

 private:
  static constexpr std::size_t page_words = 8;  // one cache line of each column

  void append_within_word(std::span<const Mask> masks) {
    constexpr std::size_t least_to_transpose = 8;  // a transposition costs about 250 single bits
    std::uint64_t* page = pages_.back().data() + size_ / 64 % page_words;
    if (masks.size() < least_to_transpose) {
      for (std::size_t j = 0; j < masks.size(); ++j) {
        for_each_bit(masks[j].words(),
                     [&](std::size_t i) { page[i * page_words] |= bit_at(size_ + j); });
      }
      return;
    }
    feature_columns(masks, n_, scratch_);
    for (std::size_t i = 0; i < n_; ++i) page[i * page_words] |= scratch_[i] << (size_ % 64);
  }

  std::size_t n_;
  std::size_t size_ = 0;
  std::vector<std::vector<std::uint64_t>> pages_;
  std::vector<std::uint64_t> scratch_;
};

}  // namespace mobius::detail::searching
