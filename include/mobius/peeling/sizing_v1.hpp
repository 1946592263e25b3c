// From the hints to the size of a design, by the rule that plan files of version 1 depend on: they
// hold only the hints. So it must not change, and a test pins it. A better rule goes in sizing.hpp.
//
// One H hashes evenly only the terms near the degree that it was made for; much smaller ones crowd
// into the low bins. So a design has tiers. The top tier is for K terms of degree t. Below it come
// small tiers for the degrees 1, 3, 9, ..., and the lowest degrees are read off the smallest masks.
//
// Masks must be the same on every platform, so all of this is integer arithmetic. Its only input
// from floating point, the threshold of density evolution, is rounded to four digits.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/peeling/density_evolution.hpp>
#include <mobius/peeling/hints.hpp>
#include <mobius/peeling/layout.hpp>
#include <mobius/peeling/small_masks.hpp>

namespace mobius::detail::smt::v1 {

inline constexpr std::int64_t default_sparsity = 100;
inline constexpr std::int64_t least_checks = 256;

/// 256 log₂ x, rounded down, for x from 1 to 2^32.
inline std::int64_t log2_in_256ths(std::int64_t x) {
  std::int64_t result =
      static_cast<std::int64_t>(std::bit_width(static_cast<std::uint64_t>(x))) - 1;
  std::uint64_t mantissa = (static_cast<std::uint64_t>(x) << 30) >> result;  // 1 is 2^30
  for (int digit = 0; digit < 8; ++digit) {
    mantissa = (mantissa * mantissa) >> 30;
    const std::uint64_t carry = mantissa >> 31;
    result = 2 * result + static_cast<std::int64_t>(carry);
    mantissa >>= carry;
  }
  return result;
}

/// The terms a bin may hold. With distinct values, a solution is unique with ten delays a term.
inline std::int64_t planned_capacity(std::int64_t delays, const Peeling& method) {
  constexpr std::int64_t most = 6;  // the decoder reaches 8 only now and then
  if (!relies_on_distinct_values(method)) return 1;
  return std::clamp<std::int64_t>(delays / 10, 1, most);
}

/// b for each of `groups` groups. They differ by at most one, so that their total grows gently.
inline std::vector<int> size_groups(std::int64_t terms, std::int64_t groups, std::int64_t capacity,
                                    const Peeling& method) {
  // The threshold holds as K grows. At a finite K, failures fade within 2.5 √K + 3 terms of it; a
  // further 5% makes up for uneven hashes, and under noise 50% for bins too noisy to read.
  std::int64_t root = 0;
  while ((root + 1) * (root + 1) <= terms) ++root;
  const std::int64_t load = (terms + 5 * root / 2 + 3) * (method.noise > 0 ? 150 : 105) / 100;
  const double eta = groups > 1 ? peeling::threshold(groups, capacity) : 1;
  const std::int64_t least_bins = groups * load * std::llround(eta * 10'000) / 10'000;
  // Terms that share every bin stall peeling at any load. Two do so in one run of 500 at this many
  // bits; with distinct values it takes far more than two.
  const std::int64_t log_terms = log2_in_256ths(terms);
  const std::int64_t least_bits = capacity > 2 ? log_terms / 256 + 2 : log_terms / 128 + 9;

  std::vector<int> bits(static_cast<std::size_t>(groups));
  std::int64_t bins = groups;
  for (std::int64_t total = 0; bins < least_bins || total < least_bits; ++total) {
    int& smallest = bits[static_cast<std::size_t>(total % groups)];
    if (smallest == most_bin_bits) break;
    bins += std::int64_t{1} << smallest++;
  }
  return bits;
}

/// Decoding takes about t log₂ n tests, and a few more make failure rare among all K terms. Terms
/// with distinct values pool the tests of two groups. Noise at 0 dB leaves a fourth of each test.
inline std::int64_t count_delays(std::int64_t n, std::int64_t terms, std::int64_t degree,
                                 const Peeling& method) {
  const std::int64_t tenths = relies_on_distinct_values(method) ? 11 : 12;
  const std::int64_t rows =
      (tenths * degree * log2_in_256ths(n) / 10 + 2 * log2_in_256ths(terms)) / 256 + 5;
  constexpr std::int64_t fewest = 30;  // to tell apart the few terms that share a bin by chance
  return std::min(limits::features, std::max(fewest, method.noise > 0 ? 4 * rows : rows));
}

inline Tier size_tier(std::int64_t n, std::int64_t terms, std::optional<std::int64_t> degree,
                      const Peeling& method) {
  Tier tier{degree, {}, method.delays};
  if (degree && !method.delays) {
    // Only redundant delays can separate equal values or resist noise, so they may cost more.
    const std::int64_t rows = count_delays(n, terms, *degree, method);
    if (rows < 2 * n || method.noise > 0) tier.delays = rows;
  }
  if (method.bits) {
    constexpr std::int64_t papers_groups = 3;
    tier.bits.assign(static_cast<std::size_t>(method.groups.value_or(papers_groups)),
                     static_cast<int>(*method.bits));
    return tier;
  }
  constexpr std::int64_t most_useful_groups = 6;
  const std::int64_t capacity = planned_capacity(tier.delays.value_or(n), method);
  tier.bits = size_groups(terms, method.groups.value_or(2), capacity, method);
  for (std::int64_t groups = 3; groups <= most_useful_groups && !method.groups; ++groups) {
    const Tier other{degree, size_groups(terms, groups, capacity, method), tier.delays};
    if (other.samples(n) < tier.samples(n)) tier = other;
  }
  return tier;
}

/// The tiers below the top, from the highest down to the degree that small masks reach.
inline void add_lower_tiers(Layout& layout, std::int64_t n, const Peeling& method) {
  const std::optional<std::int64_t> top = layout.tiers.front().degree;
  const std::int64_t highest = top ? 2 * *top / 3 : n / 4;  // the top tier serves what lies above
  // Room for a handful of terms everywhere, and for degrees that spread evenly up to a bound.
  const std::int64_t handful =
      std::min<std::int64_t>(layout.sparsity, relies_on_distinct_values(method) ? 32 : 8);
  std::int64_t degree = 1;
  while (3 * degree <= highest) degree *= 3;
  if (highest == 2 && layout.small_degree < 2) {
    layout.tiers.push_back(size_tier(n, handful, 2, method));  // pairs are too common to go without
  }
  const std::int64_t lowest = std::max<std::int64_t>(1, layout.small_degree + 1);
  for (; degree >= lowest && degree <= highest; degree /= 3) {
    const std::int64_t share = top ? layout.sparsity * degree / *top : 0;
    layout.tiers.push_back(size_tier(n, std::max(share, handful), degree, method));
  }
}

inline std::int64_t count_finding_masks(const Layout& layout, std::int64_t n) {
  std::int64_t total = count_small_masks(n, layout.small_degree);
  for (const Tier& tier : layout.tiers) total += tier.samples(n);
  return total;
}

inline Layout size_layout(std::int64_t n, std::int64_t sparsity, const Peeling& method) {
  const bool overridden = method.bits || method.groups || method.delays;
  const bool noisy = method.noise > 0;
  const std::int64_t degree = std::min(n, method.max_degree.value_or(n));
  Layout layout{.sparsity = sparsity, .small_degree = degree};
  if (degree > 0) {
    const bool low = method.max_degree && (2 * degree < n || method.delays);
    layout.tiers = {size_tier(n, sparsity, low ? std::optional(degree) : std::nullopt, method)};
    layout.small_degree = noisy ? -1 : 0;  // nothing would average the noise on a small mask
  }
  if (degree > 0 && !overridden) {
    // Small masks may add a sixteenth to the design, and as many as the checks do.
    const std::int64_t allowance = layout.tiers.front().samples(n) / 16 + least_checks;
    while (!noisy && layout.small_degree < degree &&
           count_small_masks(n, layout.small_degree + 1) <= std::min(allowance, limits::queries)) {
      ++layout.small_degree;
    }
    add_lower_tiers(layout, n, method);
  }
  const std::int64_t all_masks = count_small_masks(n, n);
  const std::int64_t outright = noisy || overridden ? all_masks : count_small_masks(n, degree);
  if (outright <= std::min(count_finding_masks(layout, n), limits::queries)) {
    layout = {.sparsity = sparsity, .small_degree = overridden && !noisy ? n : degree};
  }
  const std::int64_t finding = count_finding_masks(layout, n);
  // About 1% each. 192 masks give 1 - R² to a fifth of itself, and 1,024 to a tenth.
  layout.scoring = std::clamp<std::int64_t>(finding / 128, 192, 1024);
  layout.checks = std::max(least_checks, layout.scoring);
  layout.samples = finding + layout.scoring + layout.checks;
  layout.dense = !noisy && n <= limits::dense_features && all_masks <= layout.samples;
  if (layout.dense) layout.samples = all_masks;
  return layout;
}

inline Layout choose_layout(std::int64_t n, const Peeling& method,
                            std::optional<std::int64_t> budget) {
  if (method.sparsity || !budget) {
    return size_layout(n, method.sparsity.value_or(default_sparsity), method);
  }
  std::int64_t fits = 1;
  for (std::int64_t step = limits::terms / 2; step > 0; step /= 2) {
    if (size_layout(n, fits + step, method).samples <= *budget) fits += step;
  }
  return size_layout(n, fits, method);
}

}  // namespace mobius::detail::smt::v1
