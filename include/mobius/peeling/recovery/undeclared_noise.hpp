// Noise that the hints did not declare. It leaves no bin resolved, and makes a term of every small
// mask. One round repeats no mask, so it is measured from values that would otherwise be equal, and
// believed if decoding then succeeds.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/peeling/design/design.hpp>
#include <mobius/peeling/design/small_masks.hpp>
#include <mobius/peeling/recovery/recovery.hpp>
#include <mobius/peeling/recovery/rounding.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/oracle.hpp>

namespace mobius::detail::smt {

/// The deviation of one answer, if most sets of the highest degree that was read have no term.
inline double noise_in_small_masks(const Design& design, const Recovery& recovery) {
  constexpr double median_of_normal = 0.6745;  // of its magnitude
  const auto n = static_cast<std::int64_t>(design.n());
  const std::int64_t degree = design.small_degree();
  std::vector<double> sizes;
  for (const Term& term : recovery.spectrum) {
    if (std::ssize(term.features) == degree) sizes.push_back(std::abs(term.value));
  }
  sizes.resize(
      static_cast<std::size_t>(count_small_masks(n, degree) - count_small_masks(n, degree - 1)));
  return quartile(std::move(sizes), 2) / median_of_normal /
         error_growth(static_cast<std::size_t>(degree));
}

/// 0 if the decoding shows that there is none.
inline double suspected_noise(const Design& design, const Answers& answers, const Recovery& plain,
                              const Precision& precision) {
  constexpr std::int64_t bins_to_one_resolved = 8;  // a bin whose masks all coincide hides noise
  if (plain.reproduces_all()) return 0;
  // A tolerance that had to be widened may have taken in part of the noise.
  const bool widened = plain.tolerance > precision.tolerance() && plain.unresolved > 0;
  if (!widened) {
    if (bins_to_one_resolved * (plain.bins - plain.unresolved) > plain.bins) return 0;
    const double in_small = design.small_degree() > 0 ? noise_in_small_masks(design, plain) : 0;
    if (design.groups().empty() || (design.small_degree() > 0 && in_small == 0)) return in_small;
  }
  return measure_scatter(design, answers, precision.tolerance(), precision.spread()) /
         bound_in_deviations;
}

/// For a complete run without declared noise.
inline Recovery recover_past_noise(const Design& design, const Answers& answers,
                                   const Oracle& oracle, peeling::DecoderOptions options) {
  Recovery plain = recover_past_rounding(design, answers, 0, oracle, options);
  const double deviation = suspected_noise(design, answers, plain, oracle.precision());
  if (deviation == 0 || !options.proceed()) return plain;

  options.cautious = true;
  Recovery noisy = recover_past_rounding(design, answers, deviation, oracle, options);
  // Too many terms also scatter, and pass for a noise so large that it hides all of f.
  constexpr double least_r2 = 0.5;
  const auto r2_on_checks = [&](const Recovery& recovery) {
    return r_squared(std::span(answers.values).last(answers.checks.size()),
                     evaluate(recovery.spectrum, answers.checks));
  };
  if (2 * noisy.unresolved <= noisy.bins &&
      r2_on_checks(noisy) > std::max(r2_on_checks(plain), least_r2)) {
    return noisy;
  }
  keep_terms(design, answers, plain, [&](const Term& term) {
    return !design.reads_directly(term) ||
           stands_out(term.value, term.features.size(), {deviation, 0});
  });
  return plain;
}

}  // namespace mobius::detail::smt
