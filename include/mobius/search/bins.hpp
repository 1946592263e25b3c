// Tests and bins. A test is a set of features, and a term survives it if it has none of them. A bin
// holds the missing terms of a window that have survived the same tests; their sum is known.
// Removing some tests from the window leaves exactly the bins that survived them all.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/search/estimate.hpp>
#include <mobius/search/loops.hpp>

namespace mobius::detail::searching {

/// Of tests, or of bins.
using Indices = std::vector<std::size_t>;

inline void remove_features(Mask& mask, const Mask& test) {
  const std::span<const std::uint64_t> words = mask.words();
  mask.assign_words([&](std::size_t w) { return words[w] & ~test.words()[w]; });
}

struct Bin {
  Estimate total{};
  std::vector<char> hit{};  ///< for each test: whether its terms have a feature of it
  Mask candidates{};        ///< the window without the tests that it survived
  double plural_odds = 1;   ///< that it holds several terms, where its total allows that

  /// Whether it survived all of these tests.
  [[nodiscard]] bool survived(std::span<const std::size_t> tests) const {
    return !some(tests, [&](std::size_t t) { return hit[t] != 0; });
  }

  void record(const Mask& test, bool was_hit) {
    hit.push_back(was_hit ? 1 : 0);
    if (!was_hit) remove_features(candidates, test);
  }
};

struct Bins {
  Mask window{};
  std::vector<Mask> tests{};
  std::vector<Bin> bins{};

  [[nodiscard]] Mask without(std::span<const std::size_t> removed) const {
    Mask mask = window;
    for (const std::size_t t : removed) remove_features(mask, tests[t]);
    return mask;
  }

  /// Adds a bin that was hit by test t if bit t of the label is set.
  void add(std::uint64_t label, const Estimate& total) {
    Bin bin{.total = total, .candidates = window};
    for (std::size_t t = 0; t < tests.size(); ++t) bin.record(tests[t], ((label >> t) & 1U) != 0);
    bins.push_back(std::move(bin));
  }
};

}  // namespace mobius::detail::searching
