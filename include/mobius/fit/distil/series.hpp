// A function in the orthonormal basis χ_S(x) = (-1)^|S ∩ x|, where the cost of dropping or moving
// a term is the square of the change. Its sets are closed under subsets, so it has as many Möbius
// terms as it has terms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/hash_index.hpp>
#include <mobius/core/random.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/fit/models/rules/rules.hpp>

namespace mobius::detail::fitting {

class Series {
 public:
  using Set = std::vector<std::size_t>;

  struct Wave {
    Set features;
    std::uint64_t key = 0;  ///< the XOR of its features' keys, which names the set
    double value = 0;
  };

  explicit Series(std::vector<std::uint64_t> feature_keys) : keys_(std::move(feature_keys)) {}

  [[nodiscard]] std::size_t n() const { return keys_.size(); }
  [[nodiscard]] std::uint64_t key_of(std::size_t feature) const { return keys_[feature]; }
  [[nodiscard]] std::span<Wave> waves() { return waves_; }
  [[nodiscard]] std::span<const Wave> waves() const { return waves_; }
  [[nodiscard]] std::size_t size() const { return waves_.size(); }

  [[nodiscard]] std::optional<std::size_t> find(std::uint64_t key) const {
    return index_.find(mix(key), [&](std::size_t j) { return waves_[j].key == key; });
  }

  /// Adds the set and its missing subsets with value 0, unless they are more than `most`.
  bool include(const Set& features, std::size_t most) {
    std::uint64_t key = 0;
    for (const std::size_t i : features) key ^= keys_[i];
    const std::size_t before = size();
    if (!find(key)) append({features, key});
    for (std::size_t j = before; j < size() && size() <= before + most; ++j) {
      for (std::size_t position = 0; position < waves_[j].features.size(); ++position) {
        const std::uint64_t subset = waves_[j].key ^ keys_[waves_[j].features[position]];
        if (!find(subset)) append({without_position(waves_[j].features, position), subset});
      }
    }
    if (size() <= before + most) return true;
    for (; size() > before; waves_.pop_back()) index_.erase(mix(waves_.back().key), size() - 1);
    return false;
  }

  /// Substitutes 1 - 2x for the sign of one feature after another.
  [[nodiscard]] Rules to_rules() const {
    Rules rules;
    std::vector<std::vector<std::size_t>> holders(n());
    for (const Wave& wave : waves_) {
      Rule rule{{}, wave.value};
      for (const std::size_t i : wave.features) {
        holders[i].push_back(rules.size());
        rule.conditions.push_back(present(i));
      }
      rules.push_back(std::move(rule));
    }
    for (std::size_t i = 0; i < n(); ++i) {
      for (const std::size_t j : holders[i]) {
        rules[*find(waves_[j].key ^ keys_[i])].value += rules[j].value;
        rules[j].value *= -2;
      }
    }
    return rules;
  }

 private:
  void append(Wave wave) {
    index_.insert(mix(wave.key), size());
    waves_.push_back(std::move(wave));
  }

  std::vector<std::uint64_t> keys_;
  std::vector<Wave> waves_;
  HashIndex index_;
};

}  // namespace mobius::detail::fitting
