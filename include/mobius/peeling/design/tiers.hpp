// The shape of a design: how many masks of which kind.
//
// One H hashes evenly only the terms near the degree that it was made for; much smaller ones crowd
// into the low bins. So a design has tiers. The top tier is for K terms of degree t. Below it come
// small tiers for the degrees 1, 3, 9, ..., and the lowest degrees are read off the smallest masks.
//
// Plan files of version 1 depend on this file as on sizing_v1.hpp. Masks must be the same on every
// platform, so it is all integer arithmetic.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

#include <mobius/peeling/design/hints.hpp>
#include <mobius/peeling/design/small_masks.hpp>

namespace mobius::detail::smt {

/// Groups that are made for terms of one degree.
struct Tier {
  std::optional<std::int64_t> degree{};  ///< absent: each feature is in half of the terms
  std::vector<int> bits{};               ///< b, for each group
  std::optional<std::int64_t> delays{};  ///< absent: D = I

  [[nodiscard]] std::int64_t samples(std::int64_t n) const {
    std::int64_t total = 0;
    for (const int b : bits) {
      const std::int64_t told_by_index = degree ? 0 : std::min<std::int64_t>(b, n);
      total += (std::int64_t{1} << b) * (1 + delays.value_or(n - told_by_index));
    }
    return total;
  }
};

struct Layout {
  std::int64_t sparsity = 0;       ///< the K that it is sized for
  std::int64_t small_degree = -1;  ///< every mask of at most this many features is asked
  std::vector<Tier> tiers{};
  std::int64_t scoring = 0;  ///< masks for R²
  std::int64_t checks = 0;
  std::int64_t samples = 0;  ///< all masks, before repeats are removed
  bool dense = false;        ///< all 2^n masks are fewer, and replace everything above
};

/// A rule that gives b for each group of a tier, whose degree and delays are set.
using SizeBits = std::vector<int> (*)(std::int64_t n, std::int64_t terms, Tier, const Peeling&);

inline constexpr std::int64_t default_sparsity = 100;
inline constexpr std::int64_t planned_checks = 256;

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
                      const Peeling& method, SizeBits size_bits) {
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
  } else {
    tier.bits = size_bits(n, terms, tier, method);
  }
  return tier;
}

/// The tiers below the top, from the highest down to the degree that small masks reach.
inline void add_lower_tiers(Layout& layout, std::int64_t n, const Peeling& method,
                            SizeBits size_bits) {
  const std::optional<std::int64_t> top = layout.tiers.front().degree;
  const std::int64_t highest = top ? 2 * *top / 3 : n / 4;  // the top tier serves what lies above
  // Room for a handful of terms everywhere, and for degrees that spread evenly up to a bound.
  const std::int64_t handful =
      std::min<std::int64_t>(layout.sparsity, relies_on_distinct_values(method) ? 32 : 8);
  std::int64_t degree = 1;
  while (3 * degree <= highest) degree *= 3;
  if (highest == 2 && layout.small_degree < 2) {
    layout.tiers.push_back(
        size_tier(n, handful, 2, method, size_bits));  // pairs are too common to go without
  }
  const std::int64_t lowest = std::max<std::int64_t>(1, layout.small_degree + 1);
  for (; degree >= lowest && degree <= highest; degree /= 3) {
    const std::int64_t share = top ? layout.sparsity * degree / *top : 0;
    layout.tiers.push_back(size_tier(n, std::max(share, handful), degree, method, size_bits));
  }
}

inline std::int64_t count_finding_masks(const Layout& layout, std::int64_t n) {
  std::int64_t total = count_small_masks(n, layout.small_degree);
  for (const Tier& tier : layout.tiers) total += tier.samples(n);
  return total;
}

inline Layout size_layout(std::int64_t n, std::int64_t sparsity, const Peeling& method,
                          SizeBits size_bits) {
  const bool overridden = method.bits || method.groups || method.delays;
  const bool noisy = method.noise > 0;
  const std::int64_t degree = std::min(n, method.max_degree.value_or(n));
  Layout layout{.sparsity = sparsity, .small_degree = degree};
  if (degree > 0) {
    const bool low = method.max_degree && (2 * degree < n || method.delays);
    layout.tiers = {
        size_tier(n, sparsity, low ? std::optional(degree) : std::nullopt, method, size_bits)};
    layout.small_degree = noisy ? -1 : 0;  // nothing would average the noise on a small mask
  }
  if (degree > 0 && !overridden) {
    // Small masks may add a sixteenth to the design, and as many as the checks do.
    const std::int64_t allowance = layout.tiers.front().samples(n) / 16 + planned_checks;
    while (!noisy && layout.small_degree < degree &&
           count_small_masks(n, layout.small_degree + 1) <= std::min(allowance, limits::queries)) {
      ++layout.small_degree;
    }
    add_lower_tiers(layout, n, method, size_bits);
  }
  const std::int64_t all_masks = count_small_masks(n, n);
  const std::int64_t outright = noisy || overridden ? all_masks : count_small_masks(n, degree);
  if (outright <= std::min(count_finding_masks(layout, n), limits::queries)) {
    layout = {.sparsity = sparsity, .small_degree = overridden && !noisy ? n : degree};
  }
  const std::int64_t finding = count_finding_masks(layout, n);
  // About 1% each. 192 masks give 1 - R² to a fifth of itself, and 1,024 to a tenth.
  layout.scoring = std::clamp<std::int64_t>(finding / 128, 192, 1024);
  layout.checks = std::max(planned_checks, layout.scoring);
  layout.samples = finding + layout.scoring + layout.checks;
  layout.dense = !noisy && n <= limits::dense_features && all_masks <= layout.samples;
  if (layout.dense) layout.samples = all_masks;
  return layout;
}

/// Without a sparsity, the largest design that fits the budget.
inline Layout fit_layout(std::int64_t n, const Peeling& method, std::optional<std::int64_t> budget,
                         SizeBits size_bits) {
  if (method.sparsity || !budget) {
    return size_layout(n, method.sparsity.value_or(default_sparsity), method, size_bits);
  }
  std::int64_t fits = 1;
  for (std::int64_t step = limits::terms / 2; step > 0; step /= 2) {
    if (size_layout(n, fits + step, method, size_bits).samples <= *budget) fits += step;
  }
  return size_layout(n, fits, method, size_bits);
}

}  // namespace mobius::detail::smt
