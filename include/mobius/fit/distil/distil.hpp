// Turns the stack into terms, keeping those that matter beside its own error, and measures both.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>

#include <mobius/core/random.hpp>
#include <mobius/fit/distil/sketch.hpp>
#include <mobius/fit/learner.hpp>
#include <mobius/fit/models/rules/regression.hpp>

namespace mobius::detail::fitting {

/// The most terms that distilling gives.
inline constexpr std::size_t most_fitted_terms = 32768;

struct Distilled {
  Rules rules{};
  double error = 0;     ///< their mean squared difference from f, over the population
  double variance = 0;  ///< of f
  double loss = 0;      ///< the part of the error that is their difference from the stack
  Array misses{};       ///< of the stack, on each row when it was left out
  std::optional<Series> series{};  ///< the rules in the Fourier basis, if they came from there
};

/// The stack as a stand-in for f.
class Teacher {
 public:
  /// Refers to `learner`.
  explicit Teacher(const Learner& learner) : learner_(&learner), stack_(learner.faithful_stack()) {
    constant_ = (learner.evidence().row_weights() * stack_.misses).sum();
    stack_.misses -= constant_;
  }

  /// Its error on new masks, and f's variance, from the answers that it was not fitted to.
  [[nodiscard]] Distilled measure(Random& random) const {
    const Array& weights = learner_->evidence().row_weights();
    const Array& values = learner_->evidence().data().values;
    const Population& population = learner_->evidence().population();
    const double missed = (weights * stack_.misses.square()).sum();
    Distilled out{.error = missed,
                  .variance = (weights * (values - (weights * values).sum()).square()).sum(),
                  .misses = stack_.misses};
    if (population.follows_data()) return out;

    // The stack's own variance needs no answers, so they only have to tell the rest.
    constexpr std::size_t probes = 4096;
    const MaskTable masks = population.represent(probes, random);
    const Array forecasts = values - stack_.misses;
    const double explained = (weights * (forecasts - (weights * forecasts).sum()).square()).sum();
    const double own = variance_of(stack_.predict(masks));
    const double share = out.variance > 0 ? std::min(1.0, explained / out.variance) : 0;
    if (explained > 0) out.variance *= std::pow(own / explained, share);
    if (learner_->has_chosen_masks()) out.variance = own + missed;  // those rows vary more than f
    for (const Stack::Part& part : stack_.parts) {
      out.error -= square(part.weight) * part.model->handicap(masks);
    }
    out.error = std::max(out.error, missed / 2);
    return out;
  }

  /// Its rules, if it is nothing else.
  [[nodiscard]] std::optional<Rules> as_rules() const {
    Rules rules;
    for (const Stack::Part& part : stack_.parts) {
      if (part.model != &learner_->rules()) return std::nullopt;
      rules = learner_->rules().rules();
      for (Rule& rule : rules) rule.value *= part.weight;
    }
    rules.push_back({{}, constant_});
    // Only the empty mask meets the rule that all features are absent.
    std::erase_if(
        rules, [&](const Rule& rule) { return count_absences(rule.conditions) > most_conditions; });
    return rules;
  }

  Array operator()(const MaskTable& masks) const {
    Array values = stack_.predict(masks) + constant_;
    for (std::size_t a = 0; a < masks.size() && knows_answers(); ++a) {
      if (const auto row = learner_->evidence().answers().find(masks[a]))
        values[a] = learner_->evidence().data().values[*row];
    }
    return values;
  }

  /// Whether the answers are so large a share of all masks that it should give those themselves.
  [[nodiscard]] bool knows_answers() const {
    const std::size_t n = learner_->evidence().data().n();
    return learner_->evidence().trust().certain && n <= Sketch::most_whole &&
           64 * learner_->evidence().data().size() > std::size_t{1} << n;
  }

 private:
  const Learner* learner_;
  Stack stack_;
  double constant_ = 0;
};

inline void distil_by_sketch(const Teacher& teacher, const Learner& learner, std::size_t most,
                             Random& random, Distilled& out) {
  const std::size_t n = learner.evidence().data().n();
  // A thousand more terms must remove 2% of the error, or a millionth of the variance.
  // The Shapley kernel weighs very small and very large masks about a thousand times as much.
  const double reach = learner.evidence().population().is_shapley() ? 1e-3 : 1;
  const double least_gain = reach * 2e-5 * std::max(out.error, 5e-5 * out.variance);
  const auto sketch_with = [&](std::size_t bits) {
    Sketch sketch(std::cref(teacher), n, bits, random);
    sketch.extract(least_gain, most, learner.rules().rules());
    return sketch;
  };
  // More labels find weaker terms, which pays only if much is lost without them.
  Sketch sketch = sketch_with(Sketch::most_bits - 2);
  if (n > Sketch::most_whole && 3 * sketch.loss() > out.error)
    sketch = sketch_with(Sketch::most_bits);
  out.rules = sketch.series().to_rules();
  out.loss = sketch.loss();
  out.series = std::move(sketch.series());
}

/// For populations under which the signs χ_S are not orthogonal.
inline void distil_by_regression(const Teacher& teacher, const Population& population,
                                 Random& random, Distilled& out) {
  constexpr std::size_t labels = 16384;
  constexpr std::size_t most = 768;
  const MaskTable masks = population.draw(labels, random);
  const Array values = teacher(masks);
  out.rules = Regression(masks, values)
                  .improve({}, {.most = most,
                                .rounds = 12,
                                .most_absences = 6,
                                .least_variance = 0.25 * out.error + 1e-12 * out.variance});
}

/// The mean squared difference between rules and the teacher, over the population.
inline double distance(const Rules& rules, const Teacher& teacher, const Population& population,
                       Random& random) {
  constexpr std::size_t probes = 8192;
  const MaskTable masks = population.represent(probes, random);
  return (teacher(masks) - evaluate_rules(rules, masks)).square().mean();
}

inline Distilled distil(const Teacher& teacher, const Learner& learner, std::size_t most,
                        Random& random) {
  const Population& population = learner.evidence().population();
  Distilled out = teacher.measure(random);
  const std::optional<Rules> rules = teacher.as_rules();
  if (rules && count_terms(*rules) <= real(most) && !teacher.knows_answers()) {
    out.rules = *rules;
    return out;
  }
  if (teacher.knows_answers())
    out.error *= (population.size_shares() * learner.evidence().strata().unknown()).sum();
  if (population.is_uniform() ||
      (population.is_shapley() && population.n() <= Sketch::most_whole)) {
    distil_by_sketch(teacher, learner, most, random, out);
  } else {
    distil_by_regression(teacher, population, random, out);
  }
  return out;
}

}  // namespace mobius::detail::fitting
