// The few Möbius terms that follow a spectrum most closely.
//
// Möbius terms are far from orthogonal, so cutting a spectrum can make it worse than a constant.
// This regresses on the spectrum's values instead, and may choose sets that it does not hold.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/core/result.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/fit/answers.hpp>
#include <mobius/fit/models/rules/regression.hpp>
#include <mobius/fit/population.hpp>
#include <mobius/fit/values/sums.hpp>

namespace mobius::detail::fitting {

/// What is left of a spectrum's R² when a share of its variance is missed. Its own error is taken
/// to be unrelated to what is missed, as that of a least-squares fit is.
inline double r2_after(double r2, double share_missed) {
  return r2 - std::max(r2, 0.0) * share_missed;
}

class Shortener {
 public:
  static constexpr std::size_t most_terms = 1024;

  Shortener(const Spectrum& spectrum, const Population& population, Random& random) {
    const Rules full = to_rules(spectrum);
    constexpr std::size_t labels = 16384;
    for (Observations* part : {&fitted_, &scored_}) {
      part->masks = population.represent(labels, random);
      part->values = evaluate_rules(full, part->masks);
    }
    unit_ = fitted_.values.abs().maxCoeff();
    if (unit_ == 0) unit_ = 1;
    for (Observations* part : {&fitted_, &scored_}) part->values /= unit_;
    // Growth from small sets can miss a large one, so the spectrum's own best are always on offer.
    const MaskTable columns = fitted_.masks.transposed();
    std::vector<double> powers;
    for (const Rule& rule : full) {
      powers.push_back(square(rule.value / unit_) *
                       static_cast<double>(count_bits(where(columns, rule.conditions))));
    }
    for (const std::size_t j : largest(powers, 64)) offered_.push_back(full[j].conditions);
  }

  /// The best `count` terms that it finds. Counts must ascend from call to call.
  Rules best(std::size_t count, int attempts) {
    const Regression regression(fitted_.masks, fitted_.values);
    count = std::min(count, most_terms);
    const auto with_most = [&](Rules rules, std::size_t most, int rounds) {
      return regression.improve(std::move(rules), {.most = most,
                                                   .rounds = rounds,
                                                   .best_terms = true,
                                                   .most_absences = 0,
                                                   .least_gain = 1e-4,
                                                   .least_variance = 1e-28,
                                                   .offered = offered_});
    };
    const auto error = [&](const Rules& rules) {
      return regression.residual(rules).square().sum();
    };
    rules_ = with_most(std::move(rules_), count, 12);
    // Some terms only pay in groups. Growing past the count and dropping again finds those.
    for (int attempt = 0; attempt < attempts && count <= most_polished; ++attempt) {
      const std::size_t extra = 4 + count * static_cast<std::size_t>(attempt + 1);
      Rules trial = with_most(with_most(rules_, count + extra, 3), count, 3);
      if (error(trial) < error(rules_)) rules_ = std::move(trial);
    }
    Rules scaled = rules_;
    for (Rule& rule : scaled) rule.value *= unit_;
    return scaled;
  }

  /// The share of the spectrum's variance that `rules` miss, on masks that played no part in them.
  [[nodiscard]] double share_missed(const Rules& rules) const {
    const Array fitted = evaluate_rules(rules, scored_.masks) / unit_;
    return 1 - r_squared({scored_.values.data(), scored_.size()}, {fitted.data(), scored_.size()},
                         1e-13);
  }

  [[nodiscard]] double mean() const { return unit_ * fitted_.values.mean(); }

 private:
  /// Beyond this many terms, no single choice matters.
  static constexpr std::size_t most_polished = 128;

  Observations fitted_;
  Observations scored_;
  double unit_ = 0;
  std::vector<Conjunction> offered_;
  Rules rules_;
};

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
  const std::size_t n = population.n();
  const Matrix moved = indices_of(rules, n).pairs - indices_of(to_rules(result.spectrum), n).pairs;
  result.pair_error.resize(count_pairs(moved.rows()));
  for (std::size_t i = 0; std::cmp_less(i, moved.rows()); ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      double& error = result.pair_error[pair_position(i, j)];
      error = std::hypot(error, moved(i, j));
    }
  }
  result.spectrum = std::move(spectrum);
  result.r2 = r2_after(result.r2, shortener.share_missed(rules));
  result.status = Status::approximate;
  result.miss_rate = 1;
  result.advice = "Terms were left out to meet max_terms. Raise it for a closer fit.";
}

}  // namespace mobius::detail::fitting
