// From what was learned to a result: the spectrum in f's units, its R² and its error bars.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <mobius/core/random.hpp>
#include <mobius/core/result.hpp>
#include <mobius/fit/estimate.hpp>
#include <mobius/fit/learner.hpp>
#include <mobius/fit/shorten.hpp>

namespace mobius::detail::fitting {

/// The rules in f's units, without the terms that are no larger than `tolerance`.
inline Spectrum in_units(Rules rules, const Learner& learner, double tolerance) {
  for (Rule& rule : rules) rule.value *= learner.units().unit;
  rules.push_back({{}, learner.units().origin});
  Spectrum spectrum(learner.answers().n());
  for (const Term& term : to_spectrum(rules, spectrum.n())) {
    if (std::abs(term.value) > tolerance) spectrum.add(term.features, term.value);
  }
  return spectrum;
}

/// Closes what little is left of the gaps at f(none) and f(all): the first with the constant, the
/// second with the single features that have an effect.
inline void match_ends(Spectrum& spectrum, const Learner& learner, bool difference_only) {
  if (learner.noisy()) return;
  const Answers& answers = learner.answers();
  const double none =
      answers.none() ? answers.rows().values[*answers.none()] : spectrum.coefficient({});
  if (!difference_only) {
    spectrum.add({}, -spectrum.coefficient({}));
    spectrum.add({}, none);
  }
  const auto row = answers.all();
  if (!row) return;
  double gap = answers.rows().values[*row] - none;
  Mask used(spectrum.n());
  for (const Term& term : spectrum) {
    if (!term.features.empty()) gap -= term.value;
    for (const int i : term.features) used.set(static_cast<std::size_t>(i));
  }
  if (std::abs(gap) <= 1e-12 * learner.units().unit) return;
  if (used.count() == 0) used.fill(true);
  for (const int i : used.features()) spectrum.add({i}, gap / static_cast<double>(used.count()));
}

/// The spectrum, R² and error bars. See Teacher for `deterministic`.
inline Result approximate(const Learner& learner, bool deterministic, double tolerance,
                          std::optional<std::int64_t> max_terms, Random& random) {
  // More terms than the shortener finds are best chosen while distilling.
  const auto limit = static_cast<std::size_t>(max_terms.value_or(0));
  const std::size_t most =
      limit > Shortener::most_terms ? std::min(limit, most_fitted_terms) : most_fitted_terms;
  const std::optional<double> rules_error = error_of_rules(learner);
  Estimate estimate = learner.process() && !rules_error
                          ? estimate_from_process(learner, deterministic, most, random)
                          : estimate_from_rules(learner, rules_error, random);
  const double unit = learner.units().unit;
  if (unit > 0) {
    // No model predicts the noise, but a few repeats can overstate it.
    const auto repeats = static_cast<double>(learner.answers().repeats());
    estimate.error = std::max(estimate.error, learner.row_noise() * repeats / (repeats + 2));
    const double merged_noise =
        square(learner.answers().noise() / unit) * learner.answers().share_merged();
    estimate.error += merged_noise;
    estimate.variance += merged_noise;
  }
  Result result{.spectrum = in_units(std::move(estimate.rules), learner,
                                     learner.reproduces() ? tolerance : 0),
                .r2 = estimate.variance > 0 ? 1 - estimate.error / estimate.variance
                                            : (learner.reproduces() ? 1 : 0),
                .method = Method::fit,
                .tolerance = tolerance};
  if (!learner.reproduces()) match_ends(result.spectrum, learner, estimate.bridged);
  if (estimate.bridged) {
    result.advice =
        "f(none) or f(all) lies far from the other values. The terms follow the others, and one "
        "term of all features keeps the Shapley total.";
  }
  result.spectrum.sort();
  for (const double variance : estimate.shapley_variances) {
    result.shapley_error.push_back(std::max(tolerance, unit * std::sqrt(variance)));
  }
  for (const double variance : estimate.banzhaf_variances) {
    result.banzhaf_error.push_back(std::max(tolerance, unit * std::sqrt(variance)));
  }
  return result;
}

}  // namespace mobius::detail::fitting
