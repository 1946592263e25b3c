// The leaves of the decision trees that a spectrum may have come from.
//
// A leaf needs the features A present and B absent. Multiplied out, it gives a term to every set
// from A to A + B, with alternating signs. So leaves are among the pairs of terms T inside U, with
// B = U - T. Most such pairs are no leaf, and there the terms that contain B sum to 0.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include <mobius/core/spectrum.hpp>

namespace mobius::detail {

/// Trees are seldom grown deeper, and a term has 2^degree subsets to go through.
inline constexpr std::size_t deepest_leaf = 16;

struct Leaf {
  std::vector<int> path;     ///< the features A + B
  std::uint32_t absent = 0;  ///< B, by position in the path

  /// Makes the mask reach this leaf, and leaves its other features as they are.
  void impose(Mask& mask) const {
    for (std::size_t j = 0; j < path.size(); ++j) {
      mask.set(static_cast<std::size_t>(path[j]), ((absent >> j) & 1U) == 0);
    }
  }
};

/// Whether terms undo others inside them, as they do wherever a tree tests for an absent feature.
inline bool looks_like_trees(const Spectrum& spectrum, double tolerance) {
  constexpr std::size_t most_sampled = 256;
  constexpr std::size_t by_chance = 32;  // one term in this many; in trees, one in three or more
  const std::size_t stride = 1 + spectrum.size() / most_sampled;
  std::size_t undoing = 0;
  for (std::size_t k = 0; k < spectrum.size(); k += stride) {
    const Term& outer = spectrum.begin()[static_cast<std::ptrdiff_t>(k)];
    const double slack = std::min(4 * tolerance, std::abs(outer.value) / 16);
    const auto is_undone = [&](const Term& inner) {
      return std::abs(inner.value + outer.value) <= slack &&
             std::ranges::includes(outer.features, inner.features);
    };
    undoing += std::ranges::any_of(spectrum, is_undone) ? stride : 0;
  }
  return by_chance * undoing > spectrum.size();
}

/// Calls visit(positions, hash) for each subset of the features, in the order of a Gray code.
template <class Visit>
void for_each_subset(std::span<const int> features, Visit visit) {
  std::uint32_t positions = 0;
  std::uint64_t hash = 0;
  visit(positions, hash);
  for (std::uint32_t step = 1; step >> features.size() == 0; ++step) {
    const auto j = static_cast<std::size_t>(std::countr_zero(step));
    const std::uint64_t part = hash_features(features.subspan(j, 1));
    positions ^= 1U << j;
    hash = ((positions >> j) & 1U) != 0 ? hash + part : hash - part;
    visit(positions, hash);
  }
}

/// One leaf for each B. Sets go by their hashes alone, since a collision would only misplace a
/// check.
inline std::vector<Leaf> find_leaves(Spectrum spectrum, double tolerance) {
  constexpr std::size_t most_subsets = std::size_t{1} << 22;  // some tens of milliseconds
  spectrum.sort();
  std::unordered_set<std::uint64_t> terms{hash_features({})};
  std::unordered_map<std::uint64_t, double> sums;  // by B, of the terms that contain it
  std::vector<std::pair<Leaf, const double*>> found;
  auto last = spectrum.begin();
  for (std::size_t subsets = 0;
       last != spectrum.end() && last->features.size() <= deepest_leaf && subsets < most_subsets;
       subsets += std::size_t{1} << (last++)->features.size()) {
    const std::uint64_t whole = hash_features(last->features);
    terms.insert(whole);
    for_each_subset(last->features, [&](std::uint32_t absent, std::uint64_t hash) {
      if (!terms.contains(whole - hash)) return;
      const auto [sum, is_new] = sums.try_emplace(hash);
      if (is_new) found.emplace_back(Leaf{last->features, absent}, &sum->second);
    });
  }
  for (const Term& term : std::span(spectrum.begin(), last)) {
    for_each_subset(term.features, [&](std::uint32_t /*positions*/, std::uint64_t hash) {
      if (const auto sum = sums.find(hash); sum != sums.end()) sum->second += term.value;
    });
  }
  std::vector<Leaf> leaves;
  for (auto& [leaf, sum] : found) {
    if (std::abs(*sum) > 4 * tolerance) leaves.push_back(std::move(leaf));
  }
  return leaves;
}

}  // namespace mobius::detail
