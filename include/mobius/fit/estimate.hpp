// From what was learned to a result: the spectrum in f's units, its R² and its error bars.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/core/result.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/fit/distil.hpp>
#include <mobius/fit/learner.hpp>
#include <mobius/fit/shorten.hpp>
#include <mobius/fit/uncertainty.hpp>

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

/// All in the learner's units.
struct Estimate {
  Rules rules;
  double error = 0;
  double variance = 0;
  std::vector<double> shapley_variances{};
  std::vector<double> banzhaf_variances{};
  bool bridged = false;  ///< see Distilled

  /// Holds the process's own estimates to what the tests showed.
  void go_by_tests(const Learner& learner) {
    const Scorecard& scores = learner.scores();
    const double tested = scores.process_error();
    if (tested <= 0 || error <= 0 || scores.tested_variance() <= 0) return;
    // The tests came before the last answers, which remove up to about this share on networks.
    const double most_progress = has_few_levels(learner.data().values) ? 0 : 0.3;
    const double factor = std::clamp(error, (1 - most_progress) * tested, tested) / error;
    for (double& part : shapley_variances) part *= factor;
    for (double& part : banzhaf_variances) part *= factor;
    error *= factor;
    variance = scores.tested_variance();
  }

  /// Rules that follow chance swing more than f does. Draws them towards their mean.
  void shrink(const Scorecard& scores, double mean) {
    if (!scores.tested()) return;
    variance = std::min(variance, scores.tested_variance());
    // Better rules may well be exact for the most part, and are left alone.
    if (error < variance / 4) return;
    const auto [factor, shrunk_error] = scores.rules_shrinkage();
    for (Rule& rule : rules) rule.value *= factor;
    rules.push_back({{}, (1 - factor) * mean});
    error = shrunk_error;
  }

  /// If the rules are far from f(none) or f(all), gives the Shapley total that they miss to the
  /// term of all features.
  void bridge_ends(const Learner& learner) {
    const std::vector<std::size_t> ends = learner.ends();
    if (ends.size() < 2) return;
    const Observations& data = learner.data();
    const std::vector<double> left = Regression(data.masks, data.values).residual(rules);
    bridged = square(left[ends[0]]) + square(left[ends[1]]) > 0.1 * error;
    if (bridged) rules.push_back({all_present(data.masks.width()), left[ends[1]] - left[ends[0]]});
  }

  /// Least squares on N uniform masks leaves a Banzhaf value the variance 4 · error / N. Shapley
  /// values also rest on small and large masks, of which there are fewer.
  void set_sampling_variances(const Learner& learner) {
    const double banzhaf = 4 * error / static_cast<double>(learner.data().size());
    banzhaf_variances.assign(learner.answers().n(), banzhaf);
    shapley_variances.assign(learner.answers().n(), 2 * banzhaf);
  }
};

/// The rules' expected squared error, where that is known without a process.
inline std::optional<double> error_of_rules(const Learner& learner) {
  if (learner.reproduces()) return 0;
  const Observations& data = learner.data();
  // A small design with repeats is too small to test on, but its noise shows whether rules suffice.
  constexpr std::size_t small_design = 64;
  if (data.size() <= small_design && learner.answers().repeats() >= data.size() &&
      data.size() > learner.rules().size()) {
    const std::vector<double> left = Regression(data.masks, data.values).residual(learner.rules());
    const auto freedom = static_cast<double>(data.size() - learner.rules().size());
    const double unexplained = dot(left, left) / freedom;
    if (unexplained <= learner.row_noise() * (1 + 2 * std::sqrt(2 / freedom))) {
      return std::max(unexplained, learner.row_noise()) *
             (2 - freedom / static_cast<double>(data.size()));
    }
  }
  if (!learner.process() && learner.scores().tested()) return learner.scores().rules_error();
  return std::nullopt;
}

/// Without an `error`, the rules have shown nothing, and get an R² of 0.
inline Estimate estimate_from_rules(const Learner& learner, std::optional<double> error,
                                    Random& random) {
  Estimate estimate{learner.rules(), error.value_or(moments(learner.data().values).variance)};
  const Moments fitted =
      moments(evaluate_rules(estimate.rules, learner.population().represent(4096, random)));
  estimate.variance = estimate.error + (error ? fitted.variance : 0);
  if (learner.answers().n() > Learner::most_process_features && !learner.reproduces()) {
    estimate.shrink(learner.scores(), fitted.mean);
    estimate.bridge_ends(learner);
  }
  estimate.set_sampling_variances(learner);
  return estimate;
}

inline Estimate estimate_from_process(const Learner& learner, bool deterministic, std::size_t most,
                                      Random& random) {
  const Teacher teacher(learner, deterministic, random);
  Estimate estimate{learner.rules(), teacher.error(), teacher.variance(),
                    posterior_variances(teacher, Weighting::shapley, random),
                    posterior_variances(teacher, Weighting::uniform, random)};
  if (!learner.knows_its_error(learner.data().size())) estimate.go_by_tests(learner);
  const std::size_t n = learner.answers().n();
  // Where the answers are a good share of all masks, the teacher also knows those exactly.
  const bool well_covered =
      teacher.deterministic() && n < 32 && 8 * learner.data().size() > std::size_t{1} << n;
  const double distance = teacher.distance(learner.rules(), random);
  const double error = std::max(teacher.error(), learner.row_noise());
  if (!well_covered && learner.scores().favours_rules(distance, error)) {
    estimate.error *= learner.scores().rules_ratio();
    return estimate;
  }
  Distilled distilled = distil(teacher, most, random);
  estimate.rules = std::move(distilled.rules);
  estimate.error += distilled.loss;
  estimate.bridged = distilled.bridged;
  const std::vector<double> kept = shapley(to_spectrum(estimate.rules, n));
  for (std::size_t i = 0; i < distilled.shapley.size(); ++i) {
    estimate.shapley_variances[i] +=
        std::max(distilled.shapley_variance[i], square(kept[i] - distilled.shapley[i]));
  }
  return estimate;
}

/// Refits the result with at most `max_terms` terms. What that moves its values widens their
/// errors.
inline void shorten(Result& result, std::size_t max_terms, const Population& population,
                    Random& random) {
  Shortener shortener(result.spectrum, population, random);
  const Rules rules = shortener.best(max_terms, 2);
  Spectrum spectrum = to_spectrum(rules, population.n());
  spectrum.sort();
  const auto widen = [&](std::vector<double>& errors,
                         std::vector<double> (*index)(const Spectrum&)) {
    const std::vector<double> before = index(result.spectrum);
    const std::vector<double> after = index(spectrum);
    errors.resize(before.size());
    for (std::size_t i = 0; i < errors.size(); ++i) {
      errors[i] = std::hypot(errors[i], after[i] - before[i]);
    }
  };
  widen(result.shapley_error, shapley);
  widen(result.banzhaf_error, banzhaf);
  result.spectrum = std::move(spectrum);
  result.r2 = r2_after(result.r2, shortener.share_missed(rules));
  result.status = Status::approximate;
  result.advice = "Terms were left out to meet max_terms. Raise it for a closer fit.";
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
