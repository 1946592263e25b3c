// Seeded functions with known spectra.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/random.hpp>
#include <mobius/core/spectrum.hpp>

namespace support {

using mobius::detail::Random;

enum class Values : std::uint8_t {
  generic,  ///< uniform in [-1, 1]
  signs,    ///< +1 or -1
  counts,   ///< 1, 2, 3, ... ever more rarely
};

inline double draw_value(Values values, Random& random) {
  if (values == Values::generic) return 2 * random.uniform() - 1;
  if (values == Values::signs) return random.below(2) == 0 ? 1 : -1;
  return std::floor(1 - std::log(1 - random.uniform()));
}

/// `terms` terms, each of `degree` indices drawn with replacement. That many must exist.
inline mobius::Spectrum low_degree(std::size_t n, std::size_t terms, std::size_t degree,
                                   std::uint64_t seed, Values values = Values::generic) {
  Random random(seed, 101);
  mobius::Spectrum spectrum(n);
  std::vector<std::size_t> features(degree);
  while (spectrum.size() < terms) {
    for (std::size_t& i : features) i = random.below(n);
    if (spectrum.coefficient(features) == 0) spectrum.add(features, draw_value(values, random));
  }
  return spectrum;
}

/// `terms` terms, each holding each feature with probability 1/2.
inline mobius::Spectrum any_degree(std::size_t n, std::size_t terms, std::uint64_t seed,
                                   Values values = Values::generic) {
  Random random(seed, 102);
  mobius::Spectrum spectrum(n);
  mobius::Mask mask(n);
  while (spectrum.size() < terms) {
    random.fill(mask);
    const std::vector<int> features = mask.features();
    if (spectrum.coefficient(features) == 0) spectrum.add(features, draw_value(values, random));
  }
  return spectrum;
}

/// A sum of random decision trees, whose terms nest and cancel. A branch ends at `depth`, or
/// earlier with probability 1/4.
inline mobius::Spectrum forest(std::size_t n, std::size_t trees, int depth, std::uint64_t seed) {
  Random random(seed, 103);
  const auto grow = [&](const auto& self, int left) -> mobius::Spectrum {
    mobius::Spectrum tree(n);
    if (left == 0 || n == 0 || (left < depth && random.below(4) == 0)) {
      // Multiples of 2^-30 add without rounding, so terms that cancel reach exactly 0.
      tree.add({}, std::round(draw_value(Values::generic, random) * 0x1p30) * 0x1p-30);
      return tree;
    }
    const int split = static_cast<int>(random.below(n));
    const mobius::Spectrum absent = self(self, left - 1);
    const mobius::Spectrum present = self(self, left - 1);
    const auto add_with_split = [&](mobius::Term term, double sign) {
      term.features.push_back(split);
      tree.add(term.features, sign * term.value);
    };
    tree = absent;
    for (const mobius::Term& term : absent) add_with_split(term, -1);
    for (const mobius::Term& term : present) add_with_split(term, 1);
    return tree;
  };
  mobius::Spectrum sum(n);
  for (std::size_t t = 0; t < trees; ++t) {
    for (const mobius::Term& term : grow(grow, depth)) sum.add(term.features, term.value);
  }
  return sum;
}

/// scale * spectrum + offset.
inline mobius::Spectrum rescaled(const mobius::Spectrum& spectrum, double scale,
                                 double offset = 0) {
  mobius::Spectrum result(spectrum.n());
  for (const mobius::Term& term : spectrum) result.add(term.features, scale * term.value);
  result.add({}, offset);
  return result;
}

/// The spectrum as a batch function, which is much faster. It must outlive the function.
inline auto batched(const mobius::Spectrum& spectrum) {
  return [&spectrum](std::span<const mobius::Mask> masks, std::span<double> out) {
    const std::vector<double> values = mobius::evaluate(spectrum, masks);
    std::copy(values.begin(), values.end(), out.begin());
  };
}

inline std::vector<mobius::Mask> uniform_masks(std::size_t n, std::size_t count,
                                               std::uint64_t seed) {
  Random random(seed, 104);
  std::vector<mobius::Mask> masks(count, mobius::Mask(n));
  for (mobius::Mask& mask : masks) random.fill(mask);
  return masks;
}

}  // namespace support
