// Tests that each bin survives about half of the time, so that every outcome is worth a bit. The
// tests of one batch are disjoint, which makes their outcomes nearly independent.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/beliefs.hpp>

namespace mobius::detail::searching {

/// The share of the features in a random test that a term of this degree survives half the time.
inline double even_share(double degree) {
  return 1 - std::exp2(-1 / degree);
}

/// Up to `most` tests, each with about `share` of the features of the window.
inline std::vector<Mask> random_tests(const Mask& window, double share, std::size_t most,
                                      Random& random) {
  const std::size_t size = window.count();
  const std::size_t blocks = std::clamp<std::size_t>(
      static_cast<std::size_t>(std::lround(1 / share)), 2, std::max<std::size_t>(size, 2));
  std::vector<Mask> tests(std::min(most, blocks), Mask(window.size()));
  constexpr std::size_t large = 4096;  // features, from where on chance balances the tests
  if (size < large) {
    Features features = window.features();
    random.shuffle(features);
    const auto each = std::max<std::size_t>(
        1, static_cast<std::size_t>(std::lround(share * static_cast<double>(size))));
    tests.resize(std::clamp<std::size_t>(size / each, 1, tests.size()));
    for (std::size_t k = 0; k < std::min(size, each * tests.size()); ++k) {
      tests[k / each].set(static_cast<std::size_t>(features[k]));
    }
    return tests;
  }
  // A word at a time: the bits of a word are dealt to the blocks once, and each word shifts them.
  std::array<std::size_t, 64> order{};
  for (std::size_t b = 0; b < order.size(); ++b) order[b] = b;
  random.shuffle(order);
  std::vector<std::uint64_t> patterns(2 * blocks);
  for (std::size_t b = 0; b < order.size(); ++b) {
    patterns[b % blocks] |= bit_at(order[b]);
    patterns[b % blocks + blocks] |= bit_at(order[b]);
  }
  std::vector<std::size_t> shifts(window.words().size());
  for (std::size_t& shift : shifts) shift = random.below(blocks);
  for (std::size_t t = 0; t < tests.size(); ++t) {
    tests[t].assign_words(
        [&](std::size_t w) { return window.words()[w] & patterns[t + shifts[w]]; });
  }
  return tests;
}

struct DesignedTest {
  Mask features{};
  std::vector<double> survival{};  ///< of each bin; 0 or 1 only if that is certain
};

/// Up to `count` tests for the bins that are not finished. Each feature joins the test in which it
/// adds the most variance to their outcomes, if it adds any.
inline std::vector<DesignedTest> tailored_tests(std::span<const Beliefs> beliefs, std::size_t n,
                                                std::size_t count, Random& random) {
  // Sorting (random rank of the feature, bin, position) brings each feature's bins together.
  std::vector<std::uint64_t> entries;
  const std::uint64_t salt = random.bits();
  constexpr std::uint64_t field = (1U << 20) - 1;
  const std::uint64_t odd = salt | 1U;
  for (std::size_t j = 0; j < beliefs.size(); ++j) {
    for (std::size_t k = 0; k < beliefs[j].features.size(); ++k) {
      std::uint64_t rank =
          (static_cast<std::uint64_t>(beliefs[j].features[k]) * odd + (salt >> 20)) & field;
      rank = ((rank ^ (rank >> 10)) * odd) & field;
      entries.push_back(rank << 40 | j << 20 | k);
    }
  }
  std::sort(entries.begin(), entries.end());

  std::vector<double> survival(beliefs.size() * count, 1);  // by bin, then test
  std::vector<DesignedTest> tests(count, {.features = Mask(n)});
  std::vector<double> gains(count);
  for (std::size_t first = 0, last = 0; first < entries.size(); first = last) {
    while (last < entries.size() && entries[last] >> 40 == entries[first] >> 40) ++last;
    const std::span<const std::uint64_t> holders = std::span(entries).subspan(first, last - first);
    std::fill(gains.begin(), gains.end(), 0);
    for (const std::uint64_t entry : holders) {
      const std::size_t j = (entry >> 20) & field;
      if (beliefs[j].finished) continue;
      const double absent = 1 - beliefs[j].chances[entry & field];
      for (std::size_t t = 0; t < count; ++t) {
        const double before = survival[j * count + t];
        gains[t] += before * absent * (1 - before * absent) - before * (1 - before);
      }
    }
    const auto t =
        static_cast<std::size_t>(std::max_element(gains.begin(), gains.end()) - gains.begin());
    if (gains[t] <= 0) continue;

    for (const std::uint64_t entry : holders) {
      const std::size_t j = (entry >> 20) & field;
      survival[j * count + t] *= 1 - beliefs[j].chances[entry & field];
      tests[t].features.set(static_cast<std::size_t>(beliefs[j].features[entry & field]));
    }
  }
  constexpr double least_doubt = 0.01;  // the beliefs are not to be trusted further
  for (std::size_t t = 0; t < count; ++t) {
    for (std::size_t j = 0; j < beliefs.size(); ++j) {
      const double chance = survival[j * count + t];
      tests[t].survival.push_back(
          chance == 0 || chance == 1 ? chance : std::clamp(chance, least_doubt, 1 - least_doubt));
    }
  }
  std::erase_if(tests, [](const DesignedTest& test) { return count_up_to(test.features, 0) == 0; });
  return tests;
}

}  // namespace mobius::detail::searching
