// The groups of a tier, by the rule that plan files of version 1 depend on: they hold only the
// hints. So it must not change, and a test pins it. New designs follow sizing.hpp.
//
// Its only input from floating point, the threshold of density evolution, is rounded to four
// digits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include <mobius/peeling/design/tiers.hpp>

namespace mobius::detail::smt::v1 {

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

inline std::vector<int> size_bits(std::int64_t n, std::int64_t terms, Tier tier,
                                  const Peeling& method) {
  constexpr std::int64_t most_useful_groups = 6;
  const std::int64_t capacity = planned_capacity(tier.delays.value_or(n), method);
  tier.bits = size_groups(terms, method.groups.value_or(2), capacity, method);
  for (std::int64_t groups = 3; groups <= most_useful_groups && !method.groups; ++groups) {
    const Tier other{tier.degree, size_groups(terms, groups, capacity, method), tier.delays};
    if (other.samples(n) < tier.samples(n)) tier = other;
  }
  return tier.bits;
}

inline Layout choose_layout(std::int64_t n, const Peeling& method,
                            std::optional<std::int64_t> budget) {
  return fit_layout(n, method, budget, size_bits);
}

}  // namespace mobius::detail::smt::v1
