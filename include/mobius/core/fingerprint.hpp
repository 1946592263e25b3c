// 128-bit fingerprints stand in for masks, so that remembering an answer costs the same at any n.
// Among limits::queries masks, two share a fingerprint with probability about 1e-21.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/hash_index.hpp>
#include <mobius/core/random.hpp>

namespace mobius::detail {

struct Fingerprint {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  friend bool operator==(const Fingerprint&, const Fingerprint&) = default;
};

/// `repeat` tells apart the answers to a mask that was asked more than once.
inline Fingerprint fingerprint(std::span<const std::uint64_t> words, std::uint32_t repeat = 0) {
  constexpr std::uint64_t second_gamma = 0xd1b54a32d192ed03;  // any other odd constant
  Fingerprint sum{mix(repeat), repeat};
  // A sum of independent mixes, rather than a chain, lets the processor overlap them.
  for (std::size_t w = 0; w < words.size(); ++w) {
    sum.low += mix(words[w] + golden_gamma * (w + 1));
    sum.high += mix(words[w] + second_gamma * (w + 1));
  }
  return sum;
}

/// Numbers the distinct fingerprints 0, 1, 2, ... in the order of their arrival.
class FingerprintSet {
 public:
  [[nodiscard]] std::size_t size() const { return keys_.size(); }

  [[nodiscard]] std::optional<std::size_t> find(Fingerprint key) const {
    return index_.find(key.low, [&](std::size_t position) { return keys_[position] == key; });
  }

  /// The key's number, and whether the key is new.
  std::pair<std::size_t, bool> insert(Fingerprint key) {
    if (const auto position = find(key)) return {*position, false};
    index_.insert(key.low, keys_.size());
    keys_.push_back(key);
    return {keys_.size() - 1, true};
  }

  void prefetch(Fingerprint key) const { index_.prefetch(key.low); }

  void reserve(std::size_t size) {
    index_.reserve(size);
    keys_.reserve(std::bit_ceil(size));  // so that many small calls still grow it geometrically
  }

 private:
  std::vector<Fingerprint> keys_;
  HashIndex index_;
};

}  // namespace mobius::detail
