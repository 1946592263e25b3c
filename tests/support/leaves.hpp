// A function as a sum of leaves, which is what a tree model is once a row and a baseline are fixed.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <mobius/core/spectrum.hpp>

namespace support {

struct Leaf {
  std::vector<int> present{};
  std::vector<int> absent{};
  double value = 0;

  [[nodiscard]] bool holds(const mobius::Mask& mask) const {
    const auto has = [&](int i) { return mask[static_cast<std::size_t>(i)]; };
    return std::ranges::all_of(present, has) && std::ranges::none_of(absent, has);
  }
};

struct Leaves {
  std::vector<Leaf> all{};

  double operator()(const mobius::Mask& mask) const {
    double sum = 0;
    for (const Leaf& leaf : all) sum += leaf.holds(mask) ? leaf.value : 0;
    return sum;
  }

  /// Multiplies out the factors 1 - x of the absent features.
  [[nodiscard]] mobius::Spectrum spectrum(std::size_t n) const {
    mobius::Spectrum sum(n);
    for (const Leaf& leaf : all) {
      for (std::uint64_t subset = 0; subset >> leaf.absent.size() == 0; ++subset) {
        std::vector<int> features = leaf.present;
        mobius::detail::for_each_bit({&subset, 1},
                                     [&](std::size_t j) { features.push_back(leaf.absent[j]); });
        sum.add(features, std::popcount(subset) % 2 == 0 ? leaf.value : -leaf.value);
      }
    }
    return sum;
  }
};

}  // namespace support
