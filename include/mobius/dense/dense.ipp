#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/result.hpp>
#include <mobius/dense/noise.hpp>
#include <mobius/dense/rounding.hpp>
#include <mobius/dense/sweep.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/verifier.hpp>

namespace mobius::detail {

MOBIUS_ENTRY Result transform_table(std::span<const double> table, std::size_t n,
                                    const Precision& precision, std::optional<double> tolerance) {
  const Sweep sweep =
      tolerance ? sweep_table(table, *tolerance) : sweep_at_inferred_tolerance(table, precision);
  Result result{.spectrum = Spectrum(n),
                .r2 = r_squared(table, sweep.fitted, sweep.tolerance),
                .tolerance = sweep.tolerance};
  std::vector<std::size_t> features;
  for (const Sweep::Entry& term : sweep.terms) {
    features.clear();
    const std::uint64_t word = term.features;
    for_each_bit({&word, 1}, [&](std::size_t i) { features.push_back(i); });
    require_no_overflow(term.value);
    result.spectrum.add(features, term.value);
  }
  result.spectrum.sort();
  pronounce(result, 0.0, precision, 0);
  return result;
}

/// No proof holds for answers that look noisy, unless a repeat has shown that they are not.
inline void heed_noise(Oracle& oracle, std::span<const double> table, Result& result) {
  if (2 * result.spectrum.size() <= table.size() || oracle.precision().spread() == 0) return;
  const Precision& precision = oracle.precision();
  const double floor = noise_floor(table, precision.spread());
  const double rounding = std::max(precision.loose(), 0x1p-21 * precision.magnitude());
  if (floor > rounding && oracle.queries() == std::ssize(table)) repeat_the_ends(oracle);
  const bool repeated = oracle.queries() > std::ssize(table);
  if (repeated ? oracle.noise() <= result.tolerance : floor <= rounding) return;
  result.noise = std::max(floor, oracle.noise());
  pronounce(result, std::nullopt, precision, result.noise);
  // The terms hold the noise of the table, and a new answer adds its own.
  const double mean =
      std::accumulate(table.begin(), table.end(), 0.0) / static_cast<double>(table.size());
  double variance = 0;
  for (const double value : table) variance += std::pow((value - mean) / result.noise, 2);
  result.r2 = 1 - 2 * static_cast<double>(table.size()) / variance;
  result.advice =
      repeated ? "f gives different answers for one mask, and the terms hold that noise. Use Fit."
               : "The answers look noisy, and the terms reproduce them, noise and all. "
                 "With a budget of 2^n + 2, transform repeats two masks to find out.";
}

MOBIUS_ENTRY void repeat_the_ends(Oracle& oracle) {
  std::vector<Mask> masks{Mask::full(oracle.n()), Mask(oracle.n())};
  masks.resize(static_cast<std::size_t>(std::min(oracle.remaining(), std::ssize(masks))));
  oracle.ask_again(masks);
}

MOBIUS_ENTRY Result ask_whole_table(Oracle& oracle) {
  const std::size_t n = oracle.n();
  std::vector<double> table(std::size_t{1} << n);
  const auto source = [](std::size_t i, Mask& mask) {
    mask.assign_words([i](std::size_t) { return i; });
  };
  const std::size_t answered = oracle.ask(table.size(), source, table);
  // The first 2^b masks are the whole table of the first b features, with the others absent.
  const bool whole = answered == table.size();
  table.resize(std::bit_floor(answered));

  Result result{.spectrum = Spectrum(n)};
  if (answered > 0)
    result = transform_table(table, n, oracle.precision(), oracle.options().tolerance);
  pronounce(result, whole ? std::optional(0.0) : std::nullopt, oracle.precision(), oracle.noise());
  if (whole) {
    heed_noise(oracle, table, result);
  } else {
    result.r2 = 0;
    result.advice = "The run ended early: these terms cover only the first " +
                    std::to_string(std::max<int>(0, std::bit_width(answered) - 1)) +
                    " features, and R² was not measured. Let it finish, or use Fit.";
  }
  return result;
}

MOBIUS_ENTRY Result run(Oracle& oracle, const Dense& /*method*/) {
  const std::size_t n = oracle.n();
  const std::string who = "Dense at n = " + std::to_string(n);
  if (n > limits::dense_features) {
    throw std::invalid_argument("mobius: " + who +
                                " would ask for 2^n masks, and its limit is n = " +
                                std::to_string(limits::dense_features) + "; use Search or Fit");
  }
  oracle.require_budget(oracle.queries() + oracle.unasked(), who);
  oracle.bound_by(oracle.unasked());

  return ask_whole_table(oracle);
}

}  // namespace mobius::detail
