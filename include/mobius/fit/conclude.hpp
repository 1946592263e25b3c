// From what was learned to a result: distil the spectrum, estimate the indices, anchor the one to
// the other, and say how far to trust both.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/core/result.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/fit/distil/anchor.hpp>
#include <mobius/fit/distil/distil.hpp>
#include <mobius/fit/learner.hpp>
#include <mobius/fit/shorten.hpp>
#include <mobius/fit/values/correction.hpp>

namespace mobius::detail::fitting {

inline Array banzhaf_of(const Rules& rules, std::size_t n) {
  Array values = Array::Zero(n);
  for (const auto& [conditions, value] : rules) {
    const double share = std::ldexp(value, 1 - static_cast<int>(conditions.size()));
    for (const std::size_t c : conditions) values[feature_of(c)] += is_absent(c) ? -share : share;
  }
  return values;
}

/// A Banzhaf value is twice the mean of sᵢ f over uniform masks, so the misses give its variance.
inline double banzhaf_variance(const Evidence& evidence, const Array& misses) {
  const Strata& strata = evidence.strata();
  const Array weights = strata.weights(binomial_shares(evidence.data().n()) * strata.unknown());
  return 4 * (strata.joined(weights * misses, -1).square().sum() + unmet_surprise(evidence.data()));
}

/// The sets whose values may change: those of the spectrum, every feature, and their subsets.
inline Series waves_to_move(Distilled& distilled, std::size_t n, Random& random) {
  constexpr std::size_t most_subsets = 32;
  std::vector<std::uint64_t> keys(n);
  std::ranges::generate(keys, [&] { return random.bits(); });
  Series series = distilled.series ? std::move(*distilled.series) : Series(std::move(keys));
  for (std::size_t i = 0; i < n; ++i) series.include({i}, most_subsets);
  for (std::size_t j = 0; j < distilled.rules.size() && !distilled.series; ++j) {
    Series::Set set = distilled.rules[j].conditions;
    for (std::size_t& condition : set) condition = feature_of(condition);
    if (set.size() <= most_conditions) series.include(set, most_subsets);
  }
  return series;
}

/// Changes the distilled rules so that they have the estimated indices and match both ends.
inline void anchor(Anchoring& anchoring, Distilled& distilled, const Population& population,
                   Random& random) {
  const std::size_t n = population.n();
  constexpr double allowed_share = 0.025;  // of the error, in each parity
  const auto apart = [&] {
    const Indices gaps = anchoring.gaps();
    return anchoring.shapley_matters(gaps) || anchoring.pairs_matter(gaps);
  };
  if (population.is_uniform() && apart()) {
    anchoring.move_waves(waves_to_move(distilled, n, random),
                         allowed_share * (distilled.error + distilled.loss));
  }
  anchoring.match_none(banzhaf_of(distilled.rules, n).abs());
  if (population.is_shapley() && apart()) anchoring.move_small_terms();
  anchoring.match_total();
  if (population.is_uniform()) anchoring.mend_indices();
}

inline std::string advise(const Learner& learner, const Anchoring& anchoring) {
  if (learner.evidence().trust().noisy) {
    return "f looks noisy, and R² counts the noise as unexplained. More answers sharpen the terms.";
  }
  if (learner.reproduces()) {
    return "The terms match every answer, but too few masks of all sizes have checked them to call "
           "them exact.";
  }
  if (anchoring.misses_none()) {
    return "f(none) lies far from the other values. The terms follow the others, and one term of "
           "all features keeps the Shapley total.";
  }
  return "The terms are estimates. More answers raise R², and max_terms gives a list to read.";
}

/// 1 - error / variance, with the noise that merging repeats took out of the rows in both.
inline double r2_of(const Evidence& evidence, double error, double variance) {
  const double unit = evidence.units().unit;
  const double merged =
      unit > 0 ? square(evidence.answers().noise() / unit) * evidence.answers().share_merged() : 0;
  return variance + merged > 0 ? 1 - (error + merged) / (variance + merged) : 0;
}

/// What rules that match every answer may still miss, where only unusual masks have tested them.
inline double untested_error(const Learner& learner) {
  if (!learner.evidence().population().is_uniform()) return 0;
  const MaskTable& masks = learner.evidence().data().masks;
  const auto is_usual = [&](std::size_t a) { return has_usual_size(masks[a], masks.width()); };
  return untested_power(learner.rules().rules(),
                        masks.subset(positions_where(masks.size(), is_usual)));
}

/// Standard errors in f's units. Each includes how far the spectrum stayed from the estimate.
inline void set_errors(Result& result, const Evidence& evidence, const Estimate& indices,
                       const Indices& gaps, const Array& banzhaf_variances) {
  const auto errors = [&](const Array& variances) {
    const Array errors = (evidence.units().unit * variances.sqrt()).max(result.tolerance);
    return std::vector<double>(errors.begin(), errors.end());
  };
  result.shapley_error = errors(indices.variance.shapley + gaps.shapley.square());
  result.banzhaf_error = errors(banzhaf_variances);
  const Eigen::Index n = gaps.pairs.rows();
  Array pairs(n * (n - 1) / 2);
  for (Eigen::Index i = 1; i < n; ++i) {
    pairs.segment(i * (i - 1) / 2, i) =
        (indices.variance.pairs.row(i) + gaps.pairs.row(i).cwiseAbs2()).head(i).transpose();
  }
  result.pair_error = errors(pairs);
}

inline Result approximate(const Learner& learner, std::optional<std::int64_t> max_terms,
                          Random& random) {
  const Evidence& evidence = learner.evidence();
  const std::size_t n = evidence.data().n();
  const Population& population = evidence.population();
  // More terms than the shortener finds are best chosen while distilling.
  const auto limit = static_cast<std::size_t>(max_terms.value_or(0));
  const std::size_t most_terms =
      limit > Shortener::most_terms ? std::min(limit, most_fitted_terms) : most_fitted_terms;
  const Teacher teacher(learner);
  Distilled distilled = distil(teacher, learner, most_terms, random);
  const Array banzhaf = banzhaf_of(distilled.rules, n);

  const auto answer = [&](std::optional<std::size_t> row) {
    return row && !evidence.trust().noisy ? std::optional(evidence.data().values[*row])
                                          : std::nullopt;
  };
  Anchors anchors{estimate_indices(learner, random), answer(evidence.answers().none()),
                  answer(evidence.answers().all()),
                  std::max(distilled.error + distilled.loss,
                           real(evidence.data().size()) * unmet_surprise(evidence.data())),
                  distilled.variance};
  // Where no answer has a size, what the model does there is as doubtful as it is large.
  anchors.indices.variance.shapley +=
      (evidence.strata().share_unseen() * (anchors.indices.value.shapley - banzhaf)).square();
  Anchoring anchoring(distilled.rules, anchors, n);
  if (!learner.reproduces()) anchor(anchoring, distilled, population, random);

  const double error = learner.reproduces() ? untested_error(learner)
                                            : distilled.error + distance(distilled.rules, teacher,
                                                                         population, random);
  Result result{.spectrum = learner.reproduces() ? learner.exact_spectrum()
                                                 : evidence.in_units(distilled.rules, 0),
                .r2 = learner.reproduces() && error <= 1e-9 * variance_of(evidence.data().values)
                          ? 1
                          : r2_of(evidence, error, distilled.variance),
                .method = Method::fit,
                .tolerance = evidence.trust().tolerance,
                .advice = advise(learner, anchoring)};
  set_errors(result, evidence, anchors.indices, anchoring.gaps(),
             banzhaf_variance(evidence, distilled.misses) +
                 (banzhaf_of(distilled.rules, n) - banzhaf).square());
  return result;
}

}  // namespace mobius::detail::fitting
