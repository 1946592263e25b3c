// Dense: asks for all 2^n masks, in one round.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/result.hpp>
#include <mobius/dense/rounding.hpp>
#include <mobius/dense/sweep.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/entry.hpp>

namespace mobius {

struct Dense {};

namespace detail {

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
    const std::uint64_t word = term.features;
    for_each_bit({&word, 1}, [&](std::size_t i) { features.push_back(i); });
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
