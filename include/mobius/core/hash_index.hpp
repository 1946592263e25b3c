// An open-addressing index from hashes to positions in an array that the caller keeps. Unlike
// std::unordered_map it allocates nothing for each entry, and stores no second copy of the keys.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace mobius::detail {

class HashIndex {
 public:
  /// The position that was inserted under `hash` and for which matches(position) holds.
  template <class Matches>
  [[nodiscard]] std::optional<std::size_t> find(std::uint64_t hash, Matches matches) const {
    if (slots_.empty()) return std::nullopt;
    const auto tag = static_cast<std::uint32_t>(hash);
    for (std::size_t s = wrap(tag); slots_[s].position != vacant; s = wrap(s + 1)) {
      if (slots_[s].tag == tag && matches(std::size_t{slots_[s].position})) {
        return slots_[s].position;
      }
    }
    return std::nullopt;
  }

  /// Starts to load what `find` will read.
  void prefetch([[maybe_unused]] std::uint64_t hash) const {
#ifdef __GNUC__
    if (!slots_.empty()) __builtin_prefetch(&slots_[wrap(hash)]);
#endif
  }

  void insert(std::uint64_t hash, std::size_t position) {
    reserve(size_ + 1);
    place({static_cast<std::uint32_t>(hash), static_cast<std::uint32_t>(position)});
    ++size_;
  }

  /// Removes an entry that is present.
  void erase(std::uint64_t hash, std::size_t position) {
    std::size_t s = wrap(hash);
    while (slots_[s].position != position) s = wrap(s + 1);
    slots_[s] = {};
    --size_;
    // The gap would hide the rest of the run from find.
    for (s = wrap(s + 1); slots_[s].position != vacant; s = wrap(s + 1)) {
      place(std::exchange(slots_[s], {}));
    }
  }

  void reserve(std::size_t size) {
    if (2 * size <= slots_.size()) return;
    const std::vector<Slot> old = std::exchange(
        slots_, std::vector<Slot>(std::bit_ceil(std::max<std::size_t>(16, 2 * size))));
    for (const Slot slot : old) {
      if (slot.position != vacant) place(slot);
    }
  }

 private:
  static constexpr std::uint32_t vacant = ~std::uint32_t{0};
  struct Slot {
    std::uint32_t tag = 0;
    std::uint32_t position = vacant;
  };

  [[nodiscard]] std::size_t wrap(std::uint64_t s) const {
    return static_cast<std::size_t>(s) & (slots_.size() - 1);
  }

  void place(Slot slot) {
    std::size_t s = wrap(slot.tag);
    while (slots_[s].position != vacant) s = wrap(s + 1);
    slots_[s] = slot;
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace mobius::detail
