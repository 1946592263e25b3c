// Dense: asks for all 2^n masks, in one round.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/result.hpp>
#include <mobius/dense/sweep.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/entry.hpp>

namespace mobius {

struct Dense {};

namespace detail {

/// Errors gather in the terms, so rounding can outgrow its own level and leave false terms just
/// above it. Widens the tolerance while that still removes such terms.
inline Sweep sweep_past_rounding(std::span<const double> table, double tolerance,
                                 const Precision& precision) {
  constexpr double step = 4;
  constexpr int most_steps = 3;
  constexpr double least_cut = 0.1;  // real terms seldom crowd into one step; rounding terms do
  Sweep sweep = sweep_table(table, tolerance);
  for (int i = 0; i < most_steps && !precision.rivals_spread(step * sweep.tolerance); ++i) {
    const auto small = std::count_if(sweep.terms.begin(), sweep.terms.end(), [&](const auto& term) {
      return std::abs(term.value) <= step * sweep.tolerance;
    });
    if (small == 0) break;
    Sweep wider = sweep_table(table, step * sweep.tolerance);
    const auto terms = static_cast<double>(sweep.terms.size());
    const bool stands_alone = std::none_of(wider.terms.begin(), wider.terms.end(), [&](auto term) {
      return std::abs(term.value) <= step * wider.tolerance;
    });
    if (!stands_alone && static_cast<double>(wider.terms.size()) > (1 - least_cut) * terms) break;
    sweep = std::move(wider);
  }
  return sweep;
}

/// The sweep at the precision that f turns out to have.
inline Sweep sweep_at_inferred_tolerance(std::span<const double> table,
                                         const Precision& precision) {
  Sweep fine = sweep_past_rounding(table, precision.finest(), precision);
  std::uint64_t active = 0;
  for (const Sweep::Entry& term : fine.terms) active |= term.features;
  // Averaged single precision does not show in the bits, but it puts a term on most sets.
  constexpr std::size_t least_rounding_terms = 32;
  const bool crowded = fine.terms.size() > least_rounding_terms &&
                       4 * fine.terms.size() >= std::size_t{1} << std::popcount(active);
  if (!precision.looks_single() && !crowded) return fine;

  Sweep coarse = sweep_past_rounding(table, precision.loose(), precision);
  if (precision.looks_single()) {
    // Where most terms are real, as in a network, cutting the rest would only cost precision.
    return 4 * coarse.terms.size() <= 3 * fine.terms.size() ? coarse : fine;
  }
  // A smooth function in double precision is crowded too, but its terms fade without a gap.
  const auto faint = std::count_if(coarse.terms.begin(), coarse.terms.end(), [&](const auto& term) {
    return std::abs(term.value) <= 16 * coarse.tolerance;
  });
  const bool gap = 20 * faint <= std::ssize(coarse.terms);
  return gap && coarse.terms.size() + least_rounding_terms <= fine.terms.size() ? coarse : fine;
}

inline Result run(Oracle& oracle, const Dense& /*method*/) {
  const std::size_t n = oracle.n();
  const std::string who = "Dense at n = " + std::to_string(n);
  if (n > limits::dense_features) {
    throw std::invalid_argument("mobius: " + who +
                                " would ask for 2^n masks, and its limit is n = " +
                                std::to_string(limits::dense_features) + "; use Search or Fit");
  }
  oracle.require_budget(oracle.queries() + oracle.unasked(), who);
  oracle.bound_by(oracle.queries() + oracle.unasked());

  std::vector<double> table(std::size_t{1} << n);
  const auto source = [](std::size_t i, Mask& mask) {
    mask.assign_words([i](std::size_t) { return i; });
  };
  const std::size_t answered = oracle.ask(table.size(), source, table);
  // The first 2^b masks are the whole table of the first b features, with the others absent.
  const bool whole = answered == table.size();
  table.resize(std::bit_floor(answered));

  Sweep sweep;
  if (oracle.options().tolerance && answered > 0) {
    sweep = sweep_table(table, *oracle.options().tolerance);
  } else if (answered > 0) {
    sweep = sweep_at_inferred_tolerance(table, oracle.precision());
  }
  Spectrum spectrum(n);
  std::vector<std::size_t> features;
  for (const Sweep::Entry& term : sweep.terms) {
    features.clear();
    for_each_bit({&term.features, 1}, [&](std::size_t i) { features.push_back(i); });
    spectrum.add(features, term.value);
  }
  Result result = conclude(oracle, Method::dense, std::move(spectrum), {sweep.tolerance, whole},
                           whole ? r_squared(table, sweep.fitted, sweep.tolerance) : 0);
  if (!whole) {
    result.advice = "The run ended early: these terms cover only the first " +
                    std::to_string(std::max<int>(0, std::bit_width(answered) - 1)) +
                    " features, and R² was not measured. Let it finish, or use Fit.";
  }
  return result;
}

}  // namespace detail
}  // namespace mobius
