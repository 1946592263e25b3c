#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/result.hpp>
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
    result.spectrum.add(features, term.value);
  }
  result.spectrum.sort();
  pronounce(result, 0.0, precision, 0);
  return result;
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
  if (!whole) {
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
