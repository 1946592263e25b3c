// From the answers to a design, to terms and to how well those reproduce every answer.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/peeling/aliasing/bins.hpp>
#include <mobius/peeling/design/design.hpp>
#include <mobius/peeling/detection/singleton.hpp>
#include <mobius/peeling/peeling_decoder.hpp>
#include <mobius/query/check.hpp>

namespace mobius::detail::smt {

struct Recovery {
  Spectrum spectrum{};
  double tolerance = 0;
  double deviation = 0;  ///< of the noise that was allowed for
  std::int64_t bins = 0;
  std::int64_t unresolved = 0;
  std::vector<double> errors{};  ///< by answer: f less the terms, unsure ones included
  double r2 = 0;

  [[nodiscard]] bool reproduces_all() const {
    return unresolved == 0 && largest_magnitude(errors) <= tolerance;
  }
};

/// A term that is read off the small masks adds up 2^degree answers.
inline double error_growth(std::size_t degree) {
  return std::sqrt(std::ldexp(1.0, static_cast<int>(degree)));
}

/// Whether such a term is more than the errors of those answers.
inline bool stands_out(double value, std::size_t degree, peeling::Noise noise) {
  return std::abs(value) > error_growth(degree) * (noise.rounding + term_score * noise.deviation);
}

/// The terms that the answers to the first small masks give. Leaves their errors in `values`. An
/// answer that is NaN spreads to the terms that need it, and those are left out.
inline Spectrum read_small_masks(std::size_t n, std::int64_t degree, std::span<double> values,
                                 peeling::Noise noise) {
  const SmallMasks small(n, degree);
  small.forward(values);
  Spectrum spectrum(n);
  std::vector<int> set;
  for (double& value : values.first(small.size())) {
    if (std::isnan(value)) value = 0;
    if (stands_out(value, set.size(), noise)) spectrum.add(set, std::exchange(value, 0));
    small.advance(set);
  }
  small.inverse(values);
  return spectrum;
}

/// Decodes as many whole parts of the design as were answered.
inline Recovery recover(const Design& design, const Answers& answers, peeling::Noise noise,
                        peeling::DecoderOptions options) {
  Recovery recovery{.deviation = noise.deviation, .errors = answers.values};
  std::span<double> rest = recovery.errors;
  const auto take = [&rest](std::size_t count) {
    const std::span<double> part = rest.first(std::min(count, rest.size()));
    rest = rest.subspan(part.size());
    return part;
  };
  const std::span<double> scoring = take(design.scoring().size());
  const std::span<double> small = take(design.small().size());
  std::int64_t degree = design.small_degree();
  const auto n = static_cast<std::int64_t>(design.n());
  while (count_small_masks(n, degree) > std::ssize(small)) --degree;
  std::int64_t whole_degree = degree;  // up to which every term is read
  for (const std::size_t i : answers.missing) {
    const std::size_t at = i - scoring.size();
    if (at >= small.size()) break;
    small[at] = std::numeric_limits<double>::quiet_NaN();
    while (std::cmp_less(at, count_small_masks(n, whole_degree))) --whole_degree;
  }
  recovery.spectrum = read_small_masks(design.n(), degree, small, noise);
  if (noise.deviation > 0 && !design.groups().empty()) {
    options.estimates = std::exchange(recovery.spectrum, Spectrum(design.n()));
    whole_degree = -1;
  }

  std::vector<peeling::Bins> groups;
  std::vector<std::span<double>> parts;
  for (const peeling::Group& group : design.groups()) {
    const std::span<double> part = take(group.samples());
    if (part.size() < group.samples()) break;
    parts.push_back(part);
    groups.emplace_back(group, std::vector(part.begin(), part.end()), noise);
    for (const Term& term : recovery.spectrum) groups.back().add(term.features, -term.value);
    recovery.bins += static_cast<std::int64_t>(group.bins());
  }
  if (!groups.empty()) {
    options.min_degree = whole_degree + 1;
    const peeling::Peeled peeled = peeling::peel(groups, options);
    recovery.unresolved = peeled.unresolved;
    for (const Term& term : peeled.spectrum) recovery.spectrum.add(term.features, term.value);
  }
  for (std::size_t c = 0; c < groups.size(); ++c) {
    const std::vector<double> errors = std::move(groups[c]).answers();
    std::copy(errors.begin(), errors.end(), parts[c].begin());
  }

  const std::vector<double> scored =
      evaluate(recovery.spectrum, design.scoring().first(scoring.size()));
  recovery.r2 = r_squared(scoring, scored, noise.rounding);
  for (std::size_t i = 0; i < scored.size(); ++i) scoring[i] -= scored[i];
  const std::vector<double> checked = evaluate(recovery.spectrum, answers.checks);
  for (std::size_t i = 0; i < checked.size(); ++i) rest[i] -= checked[i];
  return recovery;
}

/// Drops the other terms, and scores the rest. For a complete run.
template <class Keep>
void keep_terms(const Design& design, const Answers& answers, Recovery& recovery, Keep keep) {
  Spectrum kept(design.n());
  for (const Term& term : recovery.spectrum) {
    if (keep(term)) kept.add(term.features, term.value);
  }
  recovery.spectrum = std::move(kept);
  recovery.r2 = r_squared(std::span(answers.values).first(design.scoring().size()),
                          evaluate(recovery.spectrum, design.scoring()), recovery.tolerance);
}

}  // namespace mobius::detail::smt
