// Which features a bin's term probably has, given the tests that hit it.
//
// Each such test holds at least one feature of the term. A feature that is the only candidate of
// some test is sure. For the others, belief propagation between features and tests gives
// probabilities, as in group testing.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/search/bins.hpp>
#include <mobius/search/mask_table.hpp>

namespace mobius::detail::searching {

struct Beliefs {
  Features features{};            ///< the bin's candidates
  std::vector<double> chances{};  ///< exactly 1 for the sure ones
  bool consistent = true;         ///< false if a test hit it without holding a candidate
  bool finished = false;          ///< it needs no more tests

  [[nodiscard]] Features sure() const {
    Features list;
    for (std::size_t k = 0; k < features.size(); ++k) {
      if (chances[k] == 1) list.push_back(features[k]);
    }
    return list;
  }

  /// The expected number of features besides the sure ones.
  [[nodiscard]] double unsure() const {
    double sum = 0;
    for (const double chance : chances) sum += chance == 1 ? 0 : chance;
    return sum;
  }
};

/// For each test that hit the bin, the positions of its features among the candidates.
inline std::vector<std::vector<std::size_t>> suspects_by_test(const Bin& bin,
                                                              std::span<const Mask> tests) {
  const std::span<const std::uint64_t> words = bin.candidates.words();
  struct Word {
    std::size_t index = 0;
    std::size_t first = 0;  // the position of its first candidate
  };
  std::vector<Word> occupied;
  std::size_t count = 0;
  for (std::size_t w = 0; w < words.size(); ++w) {
    if (words[w] == 0) continue;
    occupied.push_back({w, count});
    count += static_cast<std::size_t>(std::popcount(words[w]));
  }
  std::vector<std::vector<std::size_t>> lists;
  for (std::size_t t = 0; t < tests.size(); ++t) {
    if (bin.hit[t] == 0) continue;
    std::vector<std::size_t>& list = lists.emplace_back();
    for (const auto [w, first] : occupied) {
      const std::uint64_t both = words[w] & tests[t].words()[w];
      for_each_bit({&both, 1}, [&, w = w, first = first](std::size_t b) {
        list.push_back(first + static_cast<std::size_t>(std::popcount(words[w] & (bit_at(b) - 1))));
      });
    }
  }
  return lists;
}

/// `degree` is that of a typical term, and `window_size` the number of features that it may have.
inline Beliefs infer_beliefs(const Bin& bin, std::span<const Mask> tests, double degree,
                             std::size_t window_size) {
  Beliefs beliefs{.features = bin.candidates.features()};
  std::vector<double>& chances = beliefs.chances;
  chances.resize(beliefs.features.size());
  std::vector<std::vector<std::size_t>> lists = suspects_by_test(bin, tests);
  for (const std::vector<std::size_t>& list : lists) {
    if (list.empty()) beliefs.consistent = false;
    if (list.size() == 1) chances[list.front()] = 1;
  }
  std::erase_if(lists, [&](const std::vector<std::size_t>& list) {
    return list.empty() ||
           std::any_of(list.begin(), list.end(), [&](std::size_t k) { return chances[k] == 1; });
  });

  // A test multiplies the odds of a feature by 1 / (the chance that another feature explains it).
  std::vector<double> evidence(chances.size(), 1);
  std::vector<double> messages;
  for (const std::vector<std::size_t>& list : lists)
    messages.resize(messages.size() + list.size(), 1);
  double expected = degree;
  constexpr int passes = 4;
  for (int pass = 0; pass < passes; ++pass) {
    // Half the typical degree and half this term's own, so that a large term is not held back.
    const double rate = std::min(0.9, (degree + expected) / 2 / static_cast<double>(window_size));
    const double prior = rate / (1 - rate);
    double* message = messages.data();
    for (const std::vector<std::size_t>& list : lists) {
      double none = 1;
      for (std::size_t m = 0; m < list.size(); ++m) {
        evidence[list[m]] /= message[m];
        none /= 1 + prior * evidence[list[m]];
      }
      for (const std::size_t k : list) {
        *message = 1 / std::max(1 - none * (1 + prior * evidence[k]), 1e-6);
        evidence[k] *= *message++;
      }
    }
    expected = 0;
    for (std::size_t k = 0; k < chances.size(); ++k) {
      // Short of 1, because belief propagation is overconfident where tests overlap.
      if (chances[k] != 1) chances[k] = std::min(0.97, 1 - 1 / (1 + prior * evidence[k]));
      expected += chances[k];
    }
  }
  return beliefs;
}

}  // namespace mobius::detail::searching
