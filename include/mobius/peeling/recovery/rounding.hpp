// At which precision to decode.
//
// The tolerance that the query layer infers is a safe bound, often a hundred times the real errors,
// and single precision that was averaged does not show in the bits at all. But the values of a bin
// come in runs that are equal but for rounding, so the errors can be measured before decoding.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <mobius/peeling/aliasing/bins.hpp>
#include <mobius/peeling/design/design.hpp>
#include <mobius/peeling/detection/levels.hpp>
#include <mobius/peeling/recovery/recovery.hpp>
#include <mobius/query/oracle.hpp>
#include <mobius/query/precision.hpp>

namespace mobius::detail::smt {

/// The sorted values of some bins, each in units of the errors of one answer.
inline std::vector<std::vector<double>> sample_bins(const peeling::Group& group,
                                                    std::span<const double> answers) {
  constexpr std::size_t most_sampled = 64;  // bins; enough for a quartile
  const peeling::Bins bins(group, {answers.begin(), answers.end()}, {.rounding = 1});
  std::vector<std::vector<double>> sample;
  const std::size_t stride = (bins.size() / most_sampled) | 1U;  // odd, to vary every bit of j
  for (std::size_t j = 0; j < bins.size(); j += stride) {
    std::vector<double>& values = sample.emplace_back();
    for (const double value : bins[j]) {
      values.push_back((value - bins[j].front()) / bins.noise(j).rounding);
    }
    std::sort(values.begin(), values.end());
  }
  return sample;
}

/// 0 if there are no numbers.
inline double quartile(std::vector<double> numbers, std::size_t which) {
  std::sort(numbers.begin(), numbers.end());
  return numbers.empty() ? 0 : numbers[which * numbers.size() / 4];
}

/// The deviation within runs of values that agree to `window`: its upper quartile over the bins.
inline double typical_error(const std::vector<std::vector<double>>& sample, double window) {
  std::vector<double> errors;
  for (const std::vector<double>& values : sample) {
    double energy = 0;
    double freedom = 0;
    std::span<const double> rest = values;
    for (const auto [mean, count] : find_levels(values, window)) {
      freedom += static_cast<double>(count - 1);
      energy += ((view(rest.first(count)) - mean) / window).square().sum();
      rest = rest.subspan(count);
    }
    if (energy > 0) errors.push_back(window * std::sqrt(energy / freedom));
  }
  return quartile(std::move(errors), 3);
}

/// The largest answers are rounded more than the typical one.
inline constexpr double bound_in_deviations = 10;

/// A bound on the errors of the first group's answers, at most `ceiling`; 0 if none shows. Values
/// closer than `floor` count as equal.
inline double measure_scatter(const Design& design, const Answers& answers, double floor,
                              double ceiling) {
  if (design.groups().empty() || ceiling == 0) return 0;
  const peeling::Group& group = design.groups().front();
  const std::size_t first = design.scoring().size() + design.small().size();
  if (answers.values.size() < first + group.samples()) return 0;
  const auto sample = sample_bins(group, std::span(answers.values).subspan(first, group.samples()));
  // A window that is too wide takes in small terms, so start from the gaps within the runs.
  std::vector<double> gaps;
  for (const std::vector<double>& values : sample) {
    for (std::size_t p = 1; p < values.size(); ++p) {
      const double gap = values[p] - values[p - 1];
      if (gap > floor && gap < ceiling) gaps.push_back(gap);
    }
  }
  constexpr double gaps_to_a_deviation = 4;  // neighbours in a run lie closer than its deviation
  constexpr int passes = 3;                  // each fits the window better to the errors
  const double deviation = gaps_to_a_deviation * quartile(std::move(gaps), 1);
  double bound = std::min(ceiling, bound_in_deviations * deviation);
  for (int pass = 0; pass < passes && bound > 0; ++pass) {
    bound = std::min(ceiling, bound_in_deviations * typical_error(sample, bound));
  }
  return bound;
}

inline double measure_rounding(const Design& design, const Answers& answers, double ceiling) {
  constexpr double tie = 0x1p-16;  // smaller gaps come from the transform's own rounding
  return measure_scatter(design, answers, tie * ceiling, ceiling);
}

/// Whether errors that only a wider tolerance forgives are single-precision rounding, perhaps
/// averaged, rather than a few small terms: they are of its size, and vary about as often as f.
inline bool looks_like_rounding(const Recovery& recovery, const Answers& answers,
                                const Precision& precision) {
  constexpr std::size_t plenty = 8;  // more than three terms make
  if (precision.looks_single()) return true;
  const std::size_t levels = find_levels(recovery.errors, precision.finest()).size();
  const double least_rounding = 0x1p-32 * precision.magnitude();  // the mean of 2^16 floats
  return largest_magnitude(recovery.errors) >= least_rounding &&
         (levels > plenty || 4 * levels >= find_levels(answers.values, recovery.tolerance).size());
}

/// Decodes at the tightest tolerance that works.
inline Recovery recover_past_rounding(const Design& design, const Answers& answers,
                                      double deviation, const Oracle& oracle,
                                      const peeling::DecoderOptions& options) {
  const Precision& precision = oracle.precision();
  const auto attempt = [&](double tolerance, double rounding) {
    Recovery recovery = recover(design, answers, {deviation, rounding}, options);
    recovery.tolerance = tolerance;
    return recovery;
  };
  // Bins allow for errors that grow as their deviation does. That needs a bound of many deviations,
  // which an inferred tolerance is; a given one may be nearly reached by every answer.
  constexpr double given_margin = 3;
  if (const auto given = oracle.options().tolerance) return attempt(*given, given_margin * *given);
  if (precision.spread() == 0) return recover(design, answers, {}, options);
  if (deviation > 0) return attempt(precision.tolerance(), precision.tolerance());

  const auto decode_at = [&](double tolerance) {
    constexpr double harmless = 0x1p-30;  // of the spread: sums of terms do not come this close
    const bool may_hide_terms = tolerance > harmless * precision.spread();
    const double measured = may_hide_terms ? measure_rounding(design, answers, tolerance) : 0;
    if (measured == 0 || 2 * measured > tolerance) return attempt(tolerance, tolerance);
    Recovery sharp = attempt(tolerance, measured);
    if (sharp.reproduces_all() || !options.proceed()) return sharp;
    Recovery safe = attempt(tolerance, tolerance);
    return safe.reproduces_all() || safe.unresolved <= sharp.unresolved ? safe : sharp;
  };
  Recovery best = decode_at(precision.tolerance());
  if (best.reproduces_all() || answers.values.empty()) return best;

  constexpr double summed_in_single = 8;  // the error of a sum of hundreds of floats
  const double widest = summed_in_single * precision.loose();
  constexpr std::int64_t enough_to_measure = 64;  // multitons; fewer are quick to decode again
  const bool is_double = !precision.looks_single() && best.unresolved >= enough_to_measure &&
                         measure_rounding(design, answers, widest) <= best.tolerance;
  for (const double tolerance : {precision.loose(), widest}) {
    if (is_double || best.reproduces_all() || !options.proceed()) break;
    if (tolerance <= best.tolerance) continue;
    Recovery wider = decode_at(tolerance);
    const bool better = wider.reproduces_all() ? looks_like_rounding(wider, answers, precision)
                                               : 2 * wider.unresolved < best.unresolved;
    if (better) best = std::move(wider);
  }
  return best;
}

}  // namespace mobius::detail::smt
