#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <stdexcept>
#include <utility>
#include <vector>

#include <mobius/dense/dense.hpp>
#include <mobius/fit/conclude.hpp>
#include <mobius/fit/shorten.hpp>
#include <mobius/fit/survey.hpp>
#include <mobius/fit/unmeasured.hpp>
#include <mobius/query/precision.hpp>

namespace mobius {
namespace detail {
namespace fitting {

inline constexpr std::uint64_t stream = 0xf17;

inline Result transform_whole(const Answers& answers, const Precision& precision,
                              const Options& options) {
  std::vector<double> table(answers.size());
  for (std::size_t a = 0; a < table.size(); ++a) {
    table[answers.n() == 0 ? 0 : answers.masks()[a][0]] = answers.values()[a];
  }
  Result result = transform_table(table, answers.n(), precision, options.tolerance);
  result.method = Method::fit;
  return result;
}

inline void limit_terms(Result& result, const Fit& method, const Population& population,
                        Random& random) {
  if (method.max_terms && std::cmp_greater(result.spectrum.size(), *method.max_terms)) {
    shorten(result, static_cast<std::size_t>(*method.max_terms), population, random);
  }
}

inline Result conclude(const Survey& survey, Oracle& oracle, const Fit& method, Random& random) {
  const Learner& learner = survey.learner();
  Result result{.spectrum = Spectrum(oracle.n()), .method = Method::fit};
  if (survey.knows_everything()) {
    result = ask_whole_table(oracle);
    result.method = Method::fit;
  } else if (learner.reproduces()) {
    result = survey.verifier().conclude(Method::fit, learner.exact_spectrum(),
                                        {learner.evidence().trust().tolerance, true}, 1);
  }
  if (!survey.knows_everything() && result.status != Status::exact &&
      learner.evidence().data().size() > 0) {
    oracle.set_phase("distilling");
    result = approximate(learner, method.max_terms, random);
    result.unmeasured = FeatureGroups(survey.answers().masks()).unmeasured();
  }
  limit_terms(result, method, learner.evidence().population(), random);
  return result;
}

/// Rows that the rules matched before they saw them are checks, a mask and its complement as one.
/// Of checks of every size alike, half are outer ones, with under a quarter or over three quarters
/// of the features. So the fewer of the outer and the inner rows decide.
inline std::int64_t count_checks(const Learner& learner) {
  const Strata& strata = learner.evidence().strata();
  const std::size_t n = learner.evidence().data().n();
  std::int64_t outer = 0;
  std::int64_t inner = 0;
  for (std::size_t a = learner.settled_from(); a < strata.sizes().size(); ++a) {
    const std::size_t size = strata.sizes()[a];
    if (strata.partners()[a] >= a) ++(4 * size < n || 4 * size > 3 * n ? outer : inner);
  }
  return 2 * std::min(outer, inner);
}

/// Where answers came from.
enum class Source : std::uint8_t {
  measurements,  ///< any masks, in any order, perhaps with noise that no repeat has shown
  one_round,     ///< random masks of each size, in random order
};

inline Result fit_samples(const Samples& samples, Source source, const Fit& method,
                          const Options& options) {
  const bool measured = source == Source::measurements;
  Random random(options.seed, stream);
  MaskTable masks(samples.n());
  for (const Mask& mask : samples.masks()) masks.add(mask.words());
  const FeatureGroups groups(masks);
  Answers answers(groups.size());
  Precision precision(options.tolerance);
  Positions order(samples.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  // Every stage must be a fair test. A round is in random order already, unless it lists a table.
  const bool lists_table = samples.n() < 32 && 2 * samples.size() > std::size_t{1} << samples.n();
  if (measured || lists_table) random.shuffle(order);
  for (const std::size_t i : order) {
    answers.add(groups.reduce(masks[i]), samples.values()[i], true);
    precision.observe(samples.values()[i]);
  }
  const bool as_data =
      measured && options.weighting == Weighting::uniform && !looks_uniform(answers.masks());
  const Population population =
      as_data ? Population(answers.masks()) : Population(answers.n(), options.weighting);

  Result result;
  bool noisy = answers.noise() > precision.tolerance();
  if (answers.complete() && !noisy) {
    result = transform_whole(answers, precision, options);
    // Noise gives nearly every set a term. Smaller tables are too small to tell it from f.
    constexpr std::size_t least_rows = 32;
    noisy = measured && answers.repeats() == 0 && !options.tolerance &&
            answers.size() >= least_rows && 2 * result.spectrum.size() > answers.size();
  }
  if (!answers.complete() || noisy) {
    Learner learner(answers, population, random.bits());
    for (const std::size_t stage : stages(answers.size(), false)) {
      learner.learn(stage,
                    {precision.tolerance(), noisy, !measured && !noisy,
                     treats_features_alike(answers.masks())},
                    stage == answers.size());
    }
    result = approximate(learner, method.max_terms, random);
    const std::int64_t checks = learner.reproduces() && !measured ? count_checks(learner) : 0;
    if (checks >= options.checks.value_or(least_checks)) {
      result = {.spectrum = learner.exact_spectrum(),
                .r2 = 1,
                .method = Method::fit,
                .tolerance = precision.tolerance(),
                .checks = checks};
      pronounce(result, bound_miss_rate(checks, 1), precision, answers.noise());
    }
  }
  limit_terms(result, method, population, random);
  groups.expand(result, precision.spread());
  result.queries = std::ssize(samples);
  result.noise = answers.noise();
  result.constant = precision.spread() == 0;
  return result;
}

inline Result fit_in_one_round(Oracle& oracle, const Fit& method) {
  Random random(oracle.options().seed, stream);
  Samples samples = oracle.samples();
  const std::vector<Mask> masks = draw_one_round(oracle, samples, random);
  oracle.set_phase("sampling");
  const std::vector<double> values = oracle.ask(masks);
  for (std::size_t i = 0; i < values.size(); ++i) samples.add(masks[i], values[i]);
  if (samples.empty()) return {.spectrum = Spectrum(oracle.n()), .method = Method::fit};
  oracle.set_phase("fitting");
  return fit_samples(samples, Source::one_round, method, oracle.options());
}

}  // namespace fitting

MOBIUS_ENTRY Result decode_fit(const Samples& samples, const Fit& method, const Options& options) {
  return fitting::fit_samples(samples, fitting::Source::one_round, method, options);
}

MOBIUS_ENTRY Result run(Oracle& oracle, const Fit& method) {
  validate(method);
  oracle.bound_by(fit_bound);
  oracle.cap_at(most_masks_held(oracle.n()));
  if (oracle.unasked() > oracle.remaining()) oracle.cap_at(fit_limit);
  oracle.keep_samples();
  oracle.adopt_earlier_answers();
  if (!method.adaptive) return fitting::fit_in_one_round(oracle, method);
  Random random(oracle.options().seed, fitting::stream);
  fitting::Survey survey(oracle, random);
  survey.run();
  return fitting::conclude(survey, oracle, method, random);
}

}  // namespace detail

MOBIUS_ENTRY Result fit(const Samples& samples, const Fit& method, const Options& options) {
  detail::validate(method);
  detail::validate(options);
  if (samples.empty()) {
    throw std::invalid_argument("mobius: fit was given no samples; add at least one");
  }
  return detail::fitting::fit_samples(samples, detail::fitting::Source::measurements, method,
                                      options);
}

}  // namespace mobius
