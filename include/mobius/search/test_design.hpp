// Random tests that a typical term survives about half of the time, so that every outcome is worth
// a bit. The tests of one batch are disjoint, which makes their outcomes nearly independent.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/core/random.hpp>
#include <mobius/search/mask_table.hpp>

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

}  // namespace mobius::detail::searching
