// The indices of f, and their errors:   index(f) = index(model) + index(f - model).
//
// The second part is exact on the masks whose values are known. On the others it is estimated from
// the model's misses on left-out answers, whose scatter also gives the error. That estimate has no
// bias, but more variance than a good model has error. So it is shrunk by as much as its own
// variance explains it (James and Stein, 1961), and counts in full once a bias stands out.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include <mobius/core/random.hpp>
#include <mobius/fit/design.hpp>
#include <mobius/fit/learner.hpp>
#include <mobius/fit/values/model_indices.hpp>
#include <mobius/fit/values/sums.hpp>

namespace mobius::detail::fitting {

/// Shrinks `correction` towards 0, but by no more than two standard errors in any entry. Without a
/// bias, its expected square would be `noise_share` of `variances`. Returns the share of the
/// variances that it removed.
template <class Values>
double shrink(Values& correction, const Values& variances, double noise_share) {
  const double power = correction.array().square().sum();
  const double noise = std::min(power, noise_share * variances.sum());
  if (!(noise > 0)) return 0;
  const Values limit = 2 * variances.array().sqrt();
  correction.array() -= (noise / power * correction.array()).max(-limit.array()).min(limit.array());
  return square(noise) / power / variances.sum();
}

/// An answer may yet surprise, however well the model has done. So the variances count one more
/// miss, of f's own deviation.
inline double unmet_surprise(const Observations& data) {
  return variance_of(data.values) / square(real(data.size()));
}

/// The indices of the misses on the masks whose values are not known.
inline Estimate sampled_indices(const Evidence& evidence, const Array& misses) {
  const Strata& strata = evidence.strata();
  const MaskTable& masks = evidence.data().masks;
  const std::size_t n = masks.width();
  const Array weighted = strata.weights(strata.unknown()) * strata.centred(misses);
  // The weights shrink with the unknown share, and the variance only in proportion to it.
  const Array finite = gather(strata.unknown(), strata.sizes()).max(1e-3).inverse();
  const Array spans = tabulate(masks.size(), [&](std::size_t a) {
    return 1 / std::max(1.0, real(strata.sizes()[a] * (n - strata.sizes()[a])));
  });
  const double surprise = 4 * unmet_surprise(evidence.data());  // c is about 2 / n

  // Each index has its own scatter, which a few rows may decide. That of the average index is
  // steadier, but blind to their differences. They count alike.
  Estimate estimate{Indices::zero(n), Indices::zero(n)};
  const Array odd = strata.joined(weighted, -1);
  estimate.value.shapley = shapley_sums(masks, odd);
  estimate.variance.shapley = (shapley_sums(masks, odd.square() * finite, Power::squared) +
                               (odd.square() * finite * spans).sum()) /
                                  2 +
                              surprise;
  if (!has_pairs(n)) return estimate;
  const Array even = strata.joined(weighted, 1);
  estimate.value.pairs = pair_sums(masks, even);
  const Matrix scatter = pair_sums(masks, even.square() * finite, Power::squared).cwiseMax(0);
  const Matrix variances =
      (scatter.array() + scatter.sum() / real(count_pairs(n))) / 2 + 4 * surprise;
  estimate.variance.pairs = variances.triangularView<Eigen::StrictlyLower>();
  return estimate;
}

/// The indices of a stack, without its ends. The cheapest model is sampled most, at the weight of
/// all, since the others differ little from it (multilevel Monte Carlo).
inline Estimate sample_models(Stack stack, const Evidence& evidence, Random& random) {
  // Multiplications for each answer, and bounds on the masks for each: about a tenth of the fit's
  // time.
  constexpr double work = 1.2e6;
  constexpr double least_labels = 4;
  constexpr double most_labels = 64;
  const double answers = std::clamp(real(evidence.data().size()), 1024.0, 65536.0);
  const std::size_t n = evidence.data().n();
  // A model varies most where it misses most, but less sharply so.
  const Array shares = neyman_shares(n, evidence.strata().odd_deviations(stack.misses).sqrt());

  std::ranges::sort(stack.parts, {}, [](const Stack::Part& part) { return part.model->cost(); });
  Estimate estimate{Indices::zero(n), Indices::zero(n)};
  double weight = 0;
  for (std::size_t k = stack.parts.size(); k-- > 0;) {
    const Stack::Part& part = stack.parts[k];
    const Model* cheapest = stack.parts[0].model;
    weight += part.weight;
    const Stack level =
        k > 0 ? Stack{{part, {cheapest, -part.weight}}} : Stack{{{cheapest, weight}}};
    const double labels = answers * std::clamp(work / level.cost(), least_labels, most_labels);
    estimate += model_indices([&](const MaskTable& masks) { return level.predict(masks); }, n,
                              shares * labels / (k > 0 ? 4 : 2), random);
  }
  return estimate;
}

/// What the misses on these masks add, if the others of each size have the same mean. That mean
/// moves no Shapley value, and moves pairs only at sizes 1 and n - 1.
inline Indices indices_of_known(const MaskTable& masks, const Array& misses) {
  const std::size_t n = masks.width();
  const Positions sizes = masks.sizes();
  Array means = Array::Zero(n + 1);
  Array counts = means;
  for (std::size_t a = 0; a < masks.size(); ++a) {
    means[sizes[a]] += misses[a];
    counts[sizes[a]] += 1;
  }
  means /= counts.max(1);
  Indices indices =
      indices_of_points(masks, misses - gather(means, sizes), masks_by_size(n).inverse());
  for (std::size_t i = 1; i < n && has_pairs(n); ++i) {
    indices.pairs.row(i).head(i).array() -= (means[1] + means[n - 1]) / real(n - 1);
  }
  return indices;
}

/// The indices of the stack, with the known values in place of its own.
inline Estimate stack_indices(const Learner& learner, Stack stack, Random& random) {
  const Evidence& evidence = learner.evidence();
  const Observations& data = evidence.data();
  const std::size_t n = data.n();
  // Rules have exact indices.
  Rules rules;
  std::erase_if(stack.parts, [&](const Stack::Part& part) {
    if (part.model != &learner.rules()) return false;
    rules = learner.rules().rules();
    for (Rule& rule : rules) rule.value *= part.weight;
    return true;
  });
  Estimate estimate = sample_models(stack, evidence, random);
  estimate.value += indices_of(rules, n);

  const Array shares = masks_by_size(n).inverse();
  const Positions& sizes = evidence.strata().sizes();
  const bool certain = evidence.trust().certain;
  // Past this many masks of a size, the few that are known make no difference.
  constexpr double least_share = 1e-9;
  const Observations known = data.subset(positions_where(data.size(), [&](std::size_t a) {
    return certain && sizes[a] % n != 0 && shares[sizes[a]] > least_share;
  }));
  estimate.value += indices_of_known(
      known.masks, known.values - stack.predict(known.masks) - evaluate_rules(rules, known.masks));

  // The sampled models were 0 at the ends. An end that is unknown or noisy is theirs to tell.
  MaskTable ends(n);
  ends.add(Bits(words_for(n)));
  ends.add(all_bits(n));
  const Array of_rules = evaluate_rules(rules, ends);
  Array values = stack.predict(ends);
  for (const std::size_t end : {0, 1}) {
    const auto row = evidence.answers().find(ends[end]);
    if (row && !evidence.trust().noisy) values[end] = data.values[*row] - of_rules[end];
  }
  estimate.value += indices_of_points(ends, values, shares);
  return estimate;
}

/// Turns the Shapley values of the misses into what to add to the stack's `values`.
inline void shrink_shapley(Estimate& missed, const Array& values, bool sparse) {
  Array& correction = missed.value.shapley;
  if (sparse) {
    // Rules have few main effects, so all of the noise is there. They stay as few as they are
    // unless the correction exceeds that by two deviations.
    shrink(correction, missed.variance.shapley, 1 + 2 * std::sqrt(2 / real(values.size())));
  } else {
    // The stack's weights shrink its values. One number corrects that, and so counts in full.
    const Array own = values - values.mean();
    const double power = own.square().sum();
    const Array along = own * (power > 0 ? (own * correction).sum() / power : 0);
    correction -= along;
    // A model with a main effect for each feature has already taken some of the noise, from none of
    // it to all. What shrinking removes of the rest is no longer in the error (Stein, 1981).
    missed.variance.shapley *= 1 - shrink(correction, missed.variance.shapley, 0.5);
    correction += along;
  }
  correction -= correction.mean();
}

inline Estimate estimate_indices(const Learner& learner, Random& random) {
  const Stack stack = learner.shapley_stack();
  Estimate estimate = stack_indices(learner, stack, random);
  Estimate missed = sampled_indices(learner.evidence(), stack.misses);
  if (learner.evidence().trust().random_by_size) {
    const auto is_rules = [&](const Stack::Part& part) { return part.model == &learner.rules(); };
    shrink_shapley(missed, estimate.value.shapley,
                   !stack.parts.empty() && std::ranges::all_of(stack.parts, is_rules));
    // No model has every pair, so their correction has all of its noise.
    shrink(missed.value.pairs, missed.variance.pairs, 1);
  } else {
    missed.value = Indices::zero(estimate.value.shapley.size());
  }
  return estimate += missed;
}

}  // namespace mobius::detail::fitting
