// Turns the teacher into Möbius terms, keeping those that matter beside its own error.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/fit/distil/anchor.hpp>
#include <mobius/fit/distil/sketch.hpp>
#include <mobius/fit/distil/teacher.hpp>
#include <mobius/fit/rules/regression.hpp>

namespace mobius::detail::fitting {

/// The most terms that a fit returns.
inline constexpr std::size_t most_fitted_terms = 32768;

struct Distilled {
  Rules rules;
  double loss = 0;  ///< the mean squared difference from the teacher
  /// The teacher's own Shapley values, if they were found, and the variances of those estimates.
  std::vector<double> shapley{};
  std::vector<double> shapley_variance{};
  /// The rules match f(all) - f(none), but not each of the two.
  bool bridged = false;
};

/// Estimates the teacher's Shapley values from random orders of the features and their reverses.
inline void walk_orders(const Teacher& teacher, std::size_t labels, Random& random,
                        Distilled& out) {
  const std::size_t n = teacher.learner().answers().n();
  const std::size_t pairs = std::max<std::size_t>(4, labels / (2 * n + 2));
  std::vector<std::vector<std::size_t>> orders(pairs, std::vector<std::size_t>(n));
  MaskTable masks(n);
  for (std::vector<std::size_t>& order : orders) {
    std::iota(order.begin(), order.end(), std::size_t{0});
    random.shuffle(order);
    for (Bits mask : {Bits(words_for(n)), all_bits(n)}) {
      masks.add(mask);
      for (const std::size_t i : order) {
        flip_bit(mask, i);
        masks.add(mask);
      }
    }
  }
  const std::vector<double> values = teacher(masks);
  Matrix steps(n, pairs);
  for (std::size_t p = 0; p < pairs; ++p) {
    const double* rising = &values[p * (2 * n + 2)];
    const double* falling = rising + n + 1;
    for (std::size_t k = 0; k < n; ++k) {
      steps[orders[p][k]][p] = (rising[k + 1] - rising[k] + falling[k] - falling[k + 1]) / 2;
    }
  }
  for (std::size_t i = 0; i < n; ++i) {
    const Moments step = moments(steps[i]);
    out.shapley.push_back(step.mean);
    out.shapley_variance.push_back(step.variance / static_cast<double>(pairs - 1));
  }
}

/// Shapley values from the coefficients of all 2^n sets.
inline std::vector<double> shapley_of_whole(std::span<const double> coefficients, std::size_t n) {
  std::vector<double> values(n);
  for (std::uint64_t set = 0; set < coefficients.size(); ++set) {
    const int size = std::popcount(set);
    if (size % 2 == 0) continue;
    for_each_bit({&set, 1}, [&](std::size_t i) { values[i] -= 2 * coefficients[set] / size; });
  }
  return values;
}

/// The sum of the squared gaps that a series leaves at the empty and the full mask. K terms close
/// it for a squared error of that over K.
inline double squared_gaps(const Series& series, double none, double all) {
  for (const Series::Wave& wave : series.waves()) {
    none -= wave.value;
    all -= wave.features.size() % 2 == 0 ? wave.value : -wave.value;
  }
  return square(none) + square(all);
}

/// Adds all subsets of the strongest features, until the series has `wanted` terms and one feature.
inline void widen(Sketch& sketch, double wanted, std::size_t most) {
  const Series& series = sketch.series();
  std::vector<double> powers(series.n());
  for (const Series::Wave& wave : series.waves()) {
    for (const std::size_t i : wave.features) powers[i] += square(wave.value);
  }
  Series::Set cube;
  for (const std::size_t i : largest(powers, series.n())) {
    if (static_cast<double>(series.size()) >= wanted && !cube.empty()) break;
    if (std::size_t{2} << cube.size() > most) break;
    cube = with(std::move(cube), i);
    sketch.take(cube, most - series.size());
  }
}

/// Gives the Shapley total that the series misses to the term of all features, which uniform masks
/// do not see. Returns that term, and leaves in `shapley` what the series itself should give.
inline Rule bridge(const Series& series, std::vector<double>& shapley) {
  const double share = moments(shapley).mean - moments(shapley_of(series)).mean;
  for (double& value : shapley) value -= share;
  return {all_present(series.n()), share * static_cast<double>(series.n())};
}

/// A series cut for uniform masks can leave Shapley values far off, as for a vote among equals. The
/// terms that lack one feature each then mend them, and uniform masks hardly see those. With values
/// that sum to 0, the term without i takes a share of 1 / (n - 1) from feature i, and moves no
/// other.
inline void mend_shapley(const Series& series, std::vector<double> gaps, Distilled& out) {
  constexpr std::size_t most_features = 1024;  // The terms take n² integers.
  const std::size_t n = series.n();
  add_scaled(gaps, -1, shapley_of(series));
  const Moments gap = moments(gaps);
  const double bearable = 0.05 * dot(out.shapley, out.shapley) / static_cast<double>(n) +
                          4 * moments(out.shapley_variance).mean;
  if (n > most_features || gap.variance <= bearable) return;
  for (std::size_t i = 0; i < n; ++i) {
    const double value = static_cast<double>(n - 1) * (gap.mean - gaps[i]);
    out.rules.push_back({without_position(all_present(n), i), value});
    out.loss += std::ldexp(square(value), -static_cast<int>(n));
  }
}

inline Distilled distil_by_sketch(const Teacher& teacher, std::size_t most, Random& random) {
  const Learner& learner = teacher.learner();
  const std::size_t n = learner.answers().n();
  const std::vector<std::size_t> ends = learner.ends();
  // A label costs n · N, so large problems get fewer.
  const std::size_t work =
      std::min(n, Covariance::most_interacting) * teacher.process().posterior().size();
  const std::size_t bits =
      Sketch::most_bits - (work > 1U << 20 ? 1 : 0) - (work > 1U << 22 ? 1 : 0);
  Sketch sketch(std::cref(teacher), n, bits, random);
  Distilled out;
  if (n <= Sketch::most_whole) {
    out.shapley = shapley_of_whole(sketch.whole_remainder(), n);
    out.shapley_variance.resize(n);
  } else {
    walk_orders(teacher, std::size_t{2} << bits, random, out);
  }

  // A thousand more terms must remove 2% of the error, or a millionth of the variance.
  const double error = std::max(teacher.error(), 5e-5 * teacher.variance());
  const double least_gain = 2e-5 * error * (learner.population().is_shapley() ? 0.1 : 1);
  sketch.extract(least_gain, n > Sketch::most_whole ? most - 1 : most, teacher.process().rules());
  Series& series = sketch.series();
  bool pinned = ends.size() == 2;
  const double none = pinned ? learner.data().values[ends[0]] : 0;
  const double all = pinned ? learner.data().values[ends[1]] : 0;
  const double gaps = pinned ? squared_gaps(series, none, all) : 0;
  std::vector<double> shapley = out.shapley;
  // An end can be so far out that matching it would ruin the fit, as for a maximum of many values.
  constexpr double most_variance_lost = 0.1;
  out.bridged = n > Sketch::most_whole &&
                2 * gaps / static_cast<double>(most) > most_variance_lost * teacher.variance();
  if (out.bridged) {
    out.rules.push_back(bridge(series, shapley));
    pinned = false;
  } else if (pinned) {
    widen(sketch, std::sqrt(gaps / (least_gain * (1 + sketch.loss() / error))), most);
  }
  out.loss = sketch.loss();
  const double allowance =
      learner.population().is_shapley() ? teacher.variance() : 0.05 * (error + out.loss);
  out.loss += pull_shapley(series, shapley, allowance);
  if (pinned) {
    out.loss += match_sum(series, 0, (none + all) / 2) + match_sum(series, 1, (none - all) / 2);
  }
  if (n > Sketch::most_whole && series.size() + n < most) mend_shapley(series, shapley, out);
  for (Rule& rule : series.to_rules()) out.rules.push_back(std::move(rule));
  return out;
}

/// For populations under which the signs χ_S are not orthogonal.
inline Distilled distil_by_regression(const Teacher& teacher, Random& random) {
  const Learner& learner = teacher.learner();
  constexpr std::size_t labels = 16384;
  constexpr std::size_t most = 768;
  MaskTable masks = learner.population().draw(labels, random);
  std::vector<double> values = teacher(masks);
  std::vector<std::size_t> pinned;
  for (const std::size_t row : learner.ends()) {
    pinned.push_back(masks.size());
    masks.add(learner.data().masks[row]);
    values.push_back(learner.data().values[row]);
  }
  const RegressionGoal goal{
      .most = most, .rounds = 12, .least_variance = 0.25 * teacher.error(), .pinned = pinned};
  Distilled out{Regression(masks, values).improve({}, goal)};
  if (learner.population().is_shapley() && pinned.size() == 2) {
    // A single feature's term moves its own Shapley value and no other.
    const std::size_t n = masks.width();
    walk_orders(teacher, 4 * labels, random, out);
    const std::vector<double> kept = shapley(to_spectrum(out.rules, n));
    for (std::size_t i = 0; i < n; ++i)
      out.rules.push_back({{present(i)}, out.shapley[i] - kept[i]});
  }
  return out;
}

inline Distilled distil(const Teacher& teacher, std::size_t most, Random& random) {
  const Population& population = teacher.learner().population();
  const bool by_sketch =
      population.is_uniform() || (population.is_shapley() && population.n() <= Sketch::most_whole);
  Distilled out =
      by_sketch ? distil_by_sketch(teacher, most, random) : distil_by_regression(teacher, random);
  if (!population.is_uniform()) out.loss = teacher.distance(out.rules, random);
  return out;
}

}  // namespace mobius::detail::fitting
