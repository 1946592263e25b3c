// From a feature to its place among those of a mask, in one step.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/search/mask_table.hpp>

namespace mobius::detail::searching {

/// Where each feature of a mask stands in its list of features. The mask must outlive this.
class Positions {
 public:
  explicit Positions(const Mask& mask) : words_(mask.words()), before_(words_.size()) {
    for (std::size_t w = 0; w < words_.size(); ++w) {
      if (words_[w] == 0) continue;
      occupied_.push_back(w);
      before_[w] = count_;
      count_ += static_cast<std::size_t>(std::popcount(words_[w]));
    }
  }

  [[nodiscard]] std::size_t count() const { return count_; }

  [[nodiscard]] bool has(int feature) const {
    const auto i = static_cast<std::size_t>(feature);
    return (words_[i / 64] & bit_at(i)) != 0;
  }

  [[nodiscard]] std::size_t of(int feature) const {
    const auto i = static_cast<std::size_t>(feature);
    return in_word(i / 64, i);
  }

  /// Of the features that the other mask has as well.
  [[nodiscard]] std::vector<std::size_t> shared_with(const Mask& other) const {
    std::vector<std::size_t> shared;
    for (const std::size_t w : occupied_) {
      const std::uint64_t both = words_[w] & other.words()[w];
      for_each_bit({&both, 1}, [&](std::size_t b) { shared.push_back(in_word(w, b)); });
    }
    return shared;
  }

 private:
  [[nodiscard]] std::size_t in_word(std::size_t w, std::size_t bit) const {
    return before_[w] + static_cast<std::size_t>(std::popcount(words_[w] & (bit_at(bit) - 1)));
  }

  std::span<const std::uint64_t> words_;
  std::vector<std::size_t> before_;  // by word
  std::vector<std::size_t> occupied_;
  std::size_t count_ = 0;
};

}  // namespace mobius::detail::searching
