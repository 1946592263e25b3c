// Given weighted sets, finds for every subset of one size the total weight of the sets around it.
//
// The subsets are walked as a tree of prefixes. Each prefix carries the sets that contain it, and
// its last feature is summed in an array over the features. So nothing is hashed or compared, and
// the subsets come out in dictionary order.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/mask.hpp>

namespace mobius::detail {

/// A set of features that is read in ascending order at a cost that follows its size, not n.
class TouchedFeatures {
 public:
  explicit TouchedFeatures(std::size_t n) : words_(words_for(n)), used_(words_for(n) + 1) {}

  void insert(std::size_t feature) {
    std::uint64_t& word = words_[feature / 64];
    used_[count_] = feature / 64;
    count_ += word == 0 ? 1 : 0;  // a branch here would be mispredicted
    word |= std::uint64_t{1} << (feature % 64);
  }

  /// Visits the features and leaves the set empty.
  template <class Visit>
  void drain(Visit visit) {
    const std::span<std::size_t> used(used_.data(), std::exchange(count_, 0));
    if (words_.size() <= 4 * used.size()) {  // scanning beats sorting
      for (std::size_t w = 0, i = 0; i < used.size(); ++w) {
        used[i] = w;
        i += words_[w] != 0 ? 1 : 0;
      }
    } else if (used.size() > 1) {
      std::sort(used.begin(), used.end());
    }
    for (const std::size_t w : used) {
      const std::uint64_t word = std::exchange(words_[w], 0);
      for_each_bit({&word, 1}, [&](std::size_t bit) { visit(w * 64 + bit); });
    }
  }

 private:
  std::vector<std::uint64_t> words_;
  std::vector<std::size_t> used_;  // the first count_ name the words that are not 0
  std::size_t count_ = 0;
};

class SubsetSums {
 public:
  /// The features of a set that come after the current prefix.
  struct Tail {
    const int* first;
    const int* last;
    double weight;
  };

  explicit SubsetSums(std::size_t n) : touched_(n), sums_(n), slots_(n) {}

  /// Calls emit(prefix, last feature, sum) for the subsets of `size` >= 1 features. No set is
  /// smaller.
  template <class Emit>
  void run(std::span<const Tail> sets, std::size_t size, Emit emit) {
    std::vector<int> prefix(size - 1);
    if (size == 1) return finish(sets, prefix, emit);
    if (levels_.size() < prefix.size()) levels_.resize(prefix.size());
    extend(sets, prefix.size(), levels_[0]);
    // A loop, because subsets of thousands of features would overflow the stack.
    for (std::size_t depth = 1; depth > 0;) {
      const std::span<const Tail> around = levels_[depth - 1].next_run();
      if (around.empty()) {
        --depth;
        continue;
      }
      prefix[depth - 1] = around.front().first[-1];
      if (depth == prefix.size()) {
        finish(around, prefix, emit);
      } else {
        extend(around, prefix.size() - depth, levels_[depth]);
        ++depth;
      }
    }
  }

 private:
  /// Tails in the order of the feature just taken from them.
  struct Level {
    std::vector<Tail> tails;
    std::size_t size = 0;
    std::size_t position = 0;

    std::span<const Tail> next_run() {
      const std::size_t start = position;
      while (position < size && tails[position].first[-1] == tails[start].first[-1]) ++position;
      return std::span(tails).subspan(start, position - start);
    }
  };

  /// Takes each feature from each tail that leaves `spare` more, by a counting sort.
  void extend(std::span<const Tail> tails, std::size_t spare, Level& level) {
    const auto for_each_choice = [&](auto visit) {
      for (const Tail& tail : tails) {
        for (const int* i = tail.first; i < tail.last - spare; ++i) {
          visit(static_cast<std::size_t>(*i), Tail{i + 1, tail.last, tail.weight});
        }
      }
    };
    for_each_choice([&](std::size_t feature, Tail) {
      ++slots_[feature];
      touched_.insert(feature);
    });
    level.size = level.position = 0;
    touched_.drain(
        [&](std::size_t feature) { level.size += std::exchange(slots_[feature], level.size); });
    if (level.tails.size() < level.size) level.tails.resize(level.size);
    for_each_choice([&](std::size_t feature, Tail rest) { level.tails[slots_[feature]++] = rest; });
    for (std::size_t i = 0; i < level.size; ++i)
      slots_[static_cast<std::size_t>(level.tails[i].first[-1])] = 0;
  }

  template <class Emit>
  void finish(std::span<const Tail> tails, std::span<const int> prefix, Emit& emit) {
    if (tails.size() == 1) {
      for (const int i : std::span(tails[0].first, tails[0].last)) emit(prefix, i, tails[0].weight);
      return;
    }
    for (const Tail tail : tails) {
      for (const int i : std::span(tail.first, tail.last)) {
        const auto feature = static_cast<std::size_t>(i);
        touched_.insert(feature);
        sums_[feature] += tail.weight;
      }
    }
    touched_.drain([&](std::size_t feature) {
      emit(prefix, static_cast<int>(feature), std::exchange(sums_[feature], 0));
    });
  }

  TouchedFeatures touched_;
  std::vector<double> sums_;        // 0 between calls
  std::vector<std::size_t> slots_;  // 0 between calls
  std::vector<Level> levels_;
};

}  // namespace mobius::detail
