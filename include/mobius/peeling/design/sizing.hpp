// The groups of a new design: the fewest bins with which density evolution predicts full recovery.
// Any rule may stand here, since a plan holds its design.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/core/options.hpp>
#include <mobius/peeling/design/tiers.hpp>

namespace mobius::detail::smt {

/// The number of terms at which density evolution must succeed, so that K terms do.
inline double planned_load(double terms, const Tier& tier, std::int64_t capacity,
                           const Peeling& method) {
  constexpr double noise_margin = 1.5;      // for bins that are too noisy to read
  constexpr double subset_sums_gain = 1.1;  // they solve about one term more than is planned
  constexpr double pursuit_gain = 1.05;     // it solves far more, but slowly
  // The threshold holds as K grows. At a finite K, failures fade within this many terms of it.
  const double load = terms + 2.5 * std::sqrt(terms) + 3;
  if (method.noise > 0) return load * noise_margin;
  if (capacity > 1) return load / subset_sums_gain;
  return tier.degree && tier.delays ? load / pursuit_gain : load;
}

/// The least sum of b over the groups. Terms that share every bin stall peeling at any load.
inline int least_total_bits(double terms, std::int64_t capacity) {
  constexpr double stalled_runs = 1.0 / 512;
  const int solvable = capacity > 1 ? static_cast<int>(capacity) + 1 : 1;
  double sets = 1;  // of one term more than that, which agree in all bits so far
  for (int i = 1; i <= solvable + 1; ++i) sets *= terms / i;
  int bits = 0;
  for (; sets >= stalled_runs; ++bits) sets = std::ldexp(sets, -solvable);
  return bits;
}

inline bool peels_completely(double load, const std::vector<int>& bits, std::int64_t capacity) {
  constexpr int steps = 200;  // too few only just below the threshold
  std::vector<double> loads(bits.size());
  std::ranges::transform(bits, loads.begin(), [&](int b) { return std::ldexp(load, -b); });
  if (bits.size() == 1) return loads.front() <= 1;  // one group has no threshold
  return lost_share(loads, capacity, steps) * load < 1;
}

/// Groups of different b give totals between the powers of two, so samples follow K in small steps.
inline std::vector<int> size_bits(std::int64_t n, std::int64_t terms, Tier tier,
                                  const Peeling& method) {
  constexpr std::int64_t most_useful_groups = 6;
  const std::int64_t capacity = planned_capacity(tier.delays.value_or(n), method);
  const double load = planned_load(static_cast<double>(terms), tier, capacity, method);
  const int least_bits = least_total_bits(static_cast<double>(terms), capacity);
  std::optional<Tier> best;
  for (std::int64_t groups = method.groups.value_or(2);
       groups <= method.groups.value_or(most_useful_groups); ++groups) {
    for (const int lead : {0, 1}) {  // bits that the first group gets ahead of the others
      tier.bits.assign(static_cast<std::size_t>(groups), 0);
      tier.bits.front() = lead;
      for (int total = lead; tier.bits.front() < most_bin_bits; ++total) {
        if (best && tier.samples(n) >= best->samples(n)) break;
        if (total >= least_bits && peels_completely(load, tier.bits, capacity)) break;
        ++tier.bits[static_cast<std::size_t>((total - lead) % groups)];
      }
      if (!best || tier.samples(n) < best->samples(n)) best = tier;
    }
  }
  return best->bits;
}

inline Layout choose_layout(std::int64_t n, const Peeling& method, const Options& options) {
  std::optional<std::int64_t> budget = options.budget;
  if (budget && options.checks) {
    *budget -= std::max<std::int64_t>(*options.checks - planned_checks, 0);
  }
  Layout layout = fit_layout(n, method, budget, size_bits);
  if (options.checks && !layout.dense) {
    layout.samples += *options.checks - std::exchange(layout.checks, *options.checks);
  }
  return layout;
}

}  // namespace mobius::detail::smt
