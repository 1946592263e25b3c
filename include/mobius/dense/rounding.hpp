// Tells the terms of a full table from its rounding, when the user gave no tolerance.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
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

/// Whether the terms that only `fine` has take up a good part of those places.
inline bool fills_unions(const Sweep& fine, const Sweep& coarse) {
  return 4 * fine.terms.size() >=
         3 * coarse.terms.size() + count_unions(coarse, fine.fitted.size());
}

/// Half precision leaves little room between its rounding and the terms, so this takes small steps
/// from half an ulp, to the first tolerance that has a gap above it.
inline std::optional<Sweep> sweep_past_half_rounding(std::span<const double> table,
                                                     const Precision& precision) {
  constexpr double step = 1.25;
  constexpr int most_steps = 16;  // to 18 ulps, for errors that gather in some twenty terms
  double tolerance = precision.ulp() / 2;
  for (int i = 0; i < most_steps; ++i) {
    tolerance *= step;
    Sweep sweep = sweep_table(table, tolerance);
    // If all answers end at one place, so do all terms, and a gap has to reach the next value.
    const double reach = precision.looks_half() ? 0 : tolerance + precision.ulp();
    if (terms_up_to(sweep, std::max(1.5 * tolerance, reach)) == 0) return sweep;
  }
  return std::nullopt;
}

inline Sweep sweep_at_inferred_tolerance(std::span<const double> table,
                                         const Precision& precision) {
  Sweep fine = sweep_past_rounding(table, precision.finest(), precision);
  if (precision.may_be_half()) {
    std::optional<Sweep> coarse = sweep_past_half_rounding(table, precision);
    // Where the digits leave doubt, rounding must explain nearly all terms.
    const std::size_t least_ratio = precision.looks_half() ? 2 : 8;
    const bool rounding = coarse && coarse->terms.size() > 1 &&
                          fine.terms.size() >= least_ratio * coarse->terms.size() &&
                          (precision.looks_half() || fills_unions(fine, *coarse));
    return rounding ? *std::move(coarse) : std::move(fine);
  }
  // An f that moves by only a few ulps has nothing else to show.
  if (precision.rivals_spread(precision.loose())) return fine;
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
    rounding = gap && fills_unions(fine, coarse);
  }
  return rounding ? std::move(coarse) : std::move(fine);
}

}  // namespace mobius::detail
