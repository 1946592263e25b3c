#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/result.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/dense/dense.hpp>
#include <mobius/fit/approximate.hpp>
#include <mobius/fit/survey.hpp>
#include <mobius/fit/unmeasured.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/precision.hpp>

namespace mobius {

namespace detail {

namespace fitting {

inline constexpr std::uint64_t stream = 0xf17;

/// With every mask answered and no noise, nothing is left to estimate.
inline Result transform_whole(const Answers& answers, const Precision& precision,
                              const Options& options) {
  std::vector<double> table(answers.size());
  for (std::size_t a = 0; a < table.size(); ++a) {
    table[answers.n() == 0 ? 0 : answers.rows().masks[a][0]] = answers.rows().values[a];
  }
  Result result = transform_table(table, answers.n(), precision, options.tolerance);
  result.method = Method::fit;
  return result;
}

inline bool reproduces(const Spectrum& spectrum, const Answers& answers, double tolerance) {
  return largest_error(answers.rows().values,
                       evaluate_rules(to_rules(spectrum), answers.rows().masks)) <= tolerance;
}

inline void advise(Result& result, const Learner& learner) {
  if (!result.advice.empty()) return;
  if (result.status == Status::exact) {
    result.shapley_error.clear();
    result.banzhaf_error.clear();
  } else if (learner.noisy()) {
    result.advice =
        "f is noisy, and R² counts the noise as unexplained. More answers sharpen the terms.";
  } else if (learner.reproduces()) {
    result.advice =
        "The terms match every answer, but too few masks of all sizes have checked them to call "
        "them exact.";
  } else {
    result.advice =
        "The terms are estimates. More answers raise R², and max_terms gives a list to read.";
  }
}

inline void limit_terms(Result& result, const Fit& method, const Population& population,
                        Random& random) {
  if (method.max_terms && std::cmp_greater(result.spectrum.size(), *method.max_terms)) {
    shorten(result, static_cast<std::size_t>(*method.max_terms), population, random);
  }
}

inline Result fit_function(Oracle& oracle, const Fit& method) {
  oracle.bound_by(fit_bound);
  oracle.cap_at(most_masks_held(oracle.n()));
  if (oracle.unasked() > oracle.remaining()) oracle.cap_at(fit_limit);
  oracle.keep_samples();
  if (method.adaptive) oracle.adopt_earlier_answers();
  Random random(oracle.options().seed, stream);
  Survey survey(oracle, random);
  survey.run(method.adaptive);
  const Learner& learner = survey.learner();
  const Answers& answers = learner.answers();
  const double tolerance = oracle.precision().tolerance();

  Result result{.spectrum = Spectrum(oracle.n()), .method = Method::fit};
  if (answers.complete() && answers.noise() <= tolerance) {
    result = transform_whole(answers, oracle.precision(), oracle.options());
  } else if (answers.size() > 0) {
    oracle.set_phase("distilling");
    result = approximate(learner, true, tolerance, method.max_terms, random);
    result.checks = survey.checks();
    const bool matches = learner.reproduces() && reproduces(result.spectrum, answers, tolerance);
    result.status = judge(oracle, {tolerance, matches, result.checks});
    result.unmeasured = FeatureGroups(answers.rows().masks).unmeasured();
  }
  advise(result, learner);
  limit_terms(result, method, learner.population(), random);
  return result;
}

inline Result fit_samples(const Samples& samples, const Fit& method, const Options& options) {
  Random random(options.seed, stream);
  MaskTable masks(samples.n());
  for (const Mask& mask : samples.masks()) masks.add(mask.words());
  const FeatureGroups groups(masks);
  Answers answers(groups.size());
  Precision precision(options.tolerance);
  for (const std::size_t i : shuffled(samples.size(), random)) {
    answers.add(groups.reduce(masks[i]), samples.values()[i]);
    precision.observe(samples.values()[i]);
  }
  const bool as_data =
      options.weighting == Weighting::uniform && !looks_uniform(answers.rows().masks);
  const Population population =
      as_data ? Population(answers.rows().masks) : Population(answers.n(), options.weighting);
  Learner learner(answers, population);

  Result result;
  if (answers.complete() && answers.noise() <= precision.tolerance()) {
    result = transform_whole(answers, precision, options);
    if (!groups.unmeasured().empty()) result.status = Status::approximate;
  } else {
    for (const std::size_t stage : stages(answers.size())) {
      learner.learn(stage, precision.tolerance());
    }
    result = approximate(learner, false, precision.tolerance(), method.max_terms, random);
  }
  advise(result, learner);
  limit_terms(result, method, population, random);
  groups.expand(result, precision.spread());
  result.queries = std::ssize(samples);
  result.noise = answers.noise();
  result.constant = precision.spread() == 0;
  return result;
}

}  // namespace fitting

MOBIUS_ENTRY Result run(Oracle& oracle, const Fit& method) {
  validate(method);
  return fitting::fit_function(oracle, method);
}

}  // namespace detail

MOBIUS_ENTRY Result fit(const Samples& samples, const Fit& method, const Options& options) {
  detail::validate(method);
  detail::validate(options);
  if (samples.empty()) {
    throw std::invalid_argument("mobius: fit was given no samples; add at least one");
  }
  return detail::fitting::fit_samples(samples, method, options);
}

}  // namespace mobius
