#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include <mobius/core/hash_index.hpp>
#include <mobius/core/random.hpp>

namespace mobius::detail::searching {

/// Lists of numbers under 64-bit keys.
class ListMap {
 public:
  [[nodiscard]] std::span<const int> at(std::uint64_t key) const {
    const auto position = find(key);
    return position ? std::span<const int>(lists_[*position]) : std::span<const int>();
  }

  void add(std::uint64_t key, int item) {
    const std::size_t position = find(key).value_or(keys_.size());
    if (position == keys_.size()) {
      index_.insert(mix(key), position);
      keys_.push_back(key);
      lists_.emplace_back();
    }
    lists_[position].push_back(item);
  }

 private:
  [[nodiscard]] std::optional<std::size_t> find(std::uint64_t key) const {
    return index_.find(mix(key), [&](std::size_t position) { return keys_[position] == key; });
  }

  HashIndex index_;
  std::vector<std::uint64_t> keys_;
  std::vector<std::vector<int>> lists_;
};

}  // namespace mobius::detail::searching
