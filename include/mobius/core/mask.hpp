#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <mobius/core/limits.hpp>

namespace mobius {

namespace detail {

constexpr std::size_t words_for(std::size_t bits) {
  return (bits + 63) / 64;
}

/// Calls visit(i) for each set bit i, in ascending order.
template <class Visit>
void for_each_bit(std::span<const std::uint64_t> words, Visit visit) {
  for (std::size_t w = 0; w < words.size(); ++w) {
    for (std::uint64_t rest = words[w]; rest != 0; rest &= rest - 1) {
      visit(w * 64 + static_cast<std::size_t>(std::countr_zero(rest)));
    }
  }
}

}  // namespace detail

/// n bits; bit i says that feature i is present.
class Mask {
 public:
  Mask() = default;
  /// All n features absent.
  explicit Mask(std::size_t n)
      : size_(detail::checked_feature_count(n)), words_(detail::words_for(n)) {}

  /// All n features present.
  static Mask full(std::size_t n) {
    Mask mask(n);
    mask.fill(true);
    return mask;
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  [[nodiscard]] std::size_t count() const {
    std::size_t total = 0;
    for (const std::uint64_t word : words_) total += static_cast<std::size_t>(std::popcount(word));
    return total;
  }

  bool operator[](std::size_t i) const {
    check(i);
    return ((words_[i / 64] >> (i % 64)) & 1U) != 0;
  }

  Mask& set(std::size_t i, bool present = true) {
    check(i);
    const std::uint64_t bit = std::uint64_t{1} << (i % 64);
    words_[i / 64] = present ? words_[i / 64] | bit : words_[i / 64] & ~bit;
    return *this;
  }

  Mask& reset(std::size_t i) { return set(i, false); }

  void fill(bool present) {
    assign_words([present](std::size_t) { return present ? ~std::uint64_t{0} : 0; });
  }

  /// Feature i is bit i % 64 of word i / 64. Unused bits are 0.
  [[nodiscard]] std::span<const std::uint64_t> words() const { return words_; }

  /// Sets word w to word_at(w), for w ascending, and clears the unused bits.
  template <class WordAt>
  void assign_words(WordAt word_at) {
    for (std::size_t w = 0; w < words_.size(); ++w) words_[w] = word_at(w);
    if (size_ % 64 != 0) words_.back() &= (std::uint64_t{1} << (size_ % 64)) - 1;
  }

  /// The present features, ascending.
  [[nodiscard]] std::vector<int> features() const {
    std::vector<int> present;
    present.reserve(count());
    detail::for_each_bit(words_, [&](std::size_t i) { present.push_back(static_cast<int>(i)); });
    return present;
  }

  friend bool operator==(const Mask&, const Mask&) = default;

 private:
  void check(std::size_t i) const {
    if (i >= size_) detail::throw_bad_feature(static_cast<std::int64_t>(i), size_);
  }

  std::size_t size_ = 0;
  std::vector<std::uint64_t> words_;
};

/// The present features, such as "{0, 3}". Messages name masks this way, so a long list is cut.
inline std::string to_string(const Mask& mask) {
  constexpr std::size_t most_listed = 64;
  const std::vector<int> present = mask.features();
  std::string text = "{";
  for (std::size_t i = 0; i < std::min(present.size(), most_listed); ++i) {
    if (i > 0) text += ", ";
    text += std::to_string(present[i]);
  }
  if (present.size() > most_listed) {
    text += " and " + std::to_string(present.size() - most_listed) + " more";
  }
  return text + "}";
}

namespace detail {

constexpr std::size_t bytes_of_mask(std::size_t n) {
  return sizeof(Mask) + 8 * words_for(n);
}

constexpr std::int64_t most_masks_held(std::size_t n) {
  return limits::mask_bytes / static_cast<std::int64_t>(bytes_of_mask(n));
}

inline void require_room_for_masks(std::int64_t count, std::size_t n) {
  require_between("the number of masks to hold in memory", count, 0, most_masks_held(n));
}

[[noreturn]] inline void throw_bad_mask_size(std::size_t size, std::size_t n) {
  throw std::invalid_argument("mobius: a mask of " + std::to_string(size) +
                              " features was given where there are " + std::to_string(n));
}

inline void require_size(const Mask& mask, std::size_t n) {
  if (mask.size() != n) throw_bad_mask_size(mask.size(), n);
}

}  // namespace detail
}  // namespace mobius
