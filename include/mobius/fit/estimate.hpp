// Which model to return, the rules or the distilled process, and how wrong it is likely to be.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/fit/distil/distil.hpp>
#include <mobius/fit/distil/uncertainty.hpp>
#include <mobius/fit/learner.hpp>

namespace mobius::detail::fitting {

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

}  // namespace mobius::detail::fitting
