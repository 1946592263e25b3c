// Tells the terms of a full table from its rounding, when the user gave no tolerance.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/dense/sweep.hpp>
#include <mobius/query/precision.hpp>

namespace mobius::detail {

inline std::size_t terms_up_to(const Sweep& sweep, double size) {
  return static_cast<std::size_t>(
      std::count_if(sweep.terms.begin(), sweep.terms.end(),
                    [size](const Sweep::Entry& term) { return std::abs(term.value) <= size; }));
}

/// Errors gather in the terms, so rounding can outgrow its own level and leave false terms just
/// above it. Widens the tolerance while that still removes such terms.
inline Sweep sweep_past_rounding(std::span<const double> table, double tolerance,
                                 const Precision& precision) {
  constexpr double step = 4;
  constexpr int most_steps = 3;
  Sweep sweep = sweep_table(table, tolerance);
  for (int i = 0; i < most_steps; ++i) {
    const double wide = step * sweep.tolerance;
    if (precision.rivals_spread(wide) || terms_up_to(sweep, wide) == 0) break;
    Sweep wider = sweep_table(table, wide);
    // Rounding terms crowd into one step, or have a gap above them. Real terms seldom do either.
    const bool crowd = 10 * wider.terms.size() <= 9 * sweep.terms.size();
    if (!crowd && terms_up_to(wider, step * wide) > 0) break;
    sweep = std::move(wider);
  }
  return sweep;
}

/// How many of the `masks` sets are unions of terms. These are where f can take a new value, and so
/// where rounding leaves terms of its own.
inline std::size_t count_unions(const Sweep& sweep, std::size_t masks) {
  std::vector<std::uint32_t> covered(masks);
  for (const Sweep::Entry& term : sweep.terms) covered[term.features] = term.features;
  std::size_t unions = 0;
  for (std::size_t m = 0; m < masks; ++m) {
    const std::uint64_t mask = m;
    for_each_bit({&mask, 1}, [&](std::size_t i) { covered[m] |= covered[m ^ (1U << i)]; });
    if (covered[m] == m) ++unions;
  }
  return unions;
}

inline Sweep sweep_at_inferred_tolerance(std::span<const double> table,
                                         const Precision& precision) {
  Sweep fine = sweep_past_rounding(table, precision.finest(), precision);
  // Averaged single precision does not show in the bits. A few tiny terms are taken as real.
  constexpr std::size_t least_hidden_rounding_terms = 12;
  const std::size_t least_tiny = precision.looks_single() ? 1 : least_hidden_rounding_terms;
  if (terms_up_to(fine, precision.loose()) < least_tiny) return fine;

  Sweep coarse = sweep_past_rounding(table, precision.loose(), precision);
  const std::size_t faint = terms_up_to(coarse, 16 * coarse.tolerance);
  bool rounding = false;
  if (precision.looks_single()) {
    // Where most terms are real, as in a network, cutting the rest would only cost precision.
    const std::size_t cut = fine.terms.size() - std::min(fine.terms.size(), coarse.terms.size());
    rounding = (faint == 0 ? 50 : 4) * cut >= fine.terms.size();
  } else {
    // The terms of a smooth function fade without a gap, and real tiny terms fill few unions.
    const bool gap = 20 * faint <= coarse.terms.size();
    rounding = gap && 4 * fine.terms.size() >=
                          3 * coarse.terms.size() + count_unions(coarse, table.size());
  }
  return rounding ? std::move(coarse) : std::move(fine);
}

}  // namespace mobius::detail
