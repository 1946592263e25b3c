// Learns f in stages, with two models: plain rules, which are all that a sparse f needs, and the
// Gaussian process. Each stage's answers test both models before either learns from them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/fit/answers.hpp>
#include <mobius/fit/population.hpp>
#include <mobius/fit/process/process.hpp>
#include <mobius/fit/rules/credibility.hpp>
#include <mobius/fit/rules/regression.hpp>
#include <mobius/fit/scorecard.hpp>

namespace mobius::detail::fitting {

/// f = origin + unit · y. The models see y, so no scale or offset harms their sums.
struct Units {
  double origin = 0;
  double unit = 0;
};

class Learner {
 public:
  /// The process keeps several matrices of this many columns. With more features, rules alone fit.
  static constexpr std::size_t most_process_features = 4096;
  static constexpr std::size_t least_rows_a_feature = 3;

  /// Refers to its arguments.
  Learner(const Answers& answers, const Population& population)
      : answers_(&answers), population_(&population) {}

  [[nodiscard]] const Answers& answers() const { return *answers_; }
  [[nodiscard]] const Population& population() const { return *population_; }
  [[nodiscard]] const Units& units() const { return units_; }
  /// The rows learned so far, in the models' units.
  [[nodiscard]] const Observations& data() const { return data_; }
  [[nodiscard]] const Rules& rules() const { return rules_; }
  [[nodiscard]] const std::optional<Process>& process() const { return process_; }
  [[nodiscard]] const Scorecard& scores() const { return scores_; }
  /// Whether the rules match every row within the tolerance, and that is no accident.
  [[nodiscard]] bool reproduces() const { return reproduces_; }
  /// Whether they matched before the last stage, and needed no change for it.
  [[nodiscard]] bool foresaw() const { return foresaw_; }
  [[nodiscard]] bool noisy() const { return noisy_; }

  /// Whether the process's own variance can be trusted once it has `rows` answers. With few for
  /// each feature, or an f that no warp makes Gaussian, only tests on random masks tell the error.
  [[nodiscard]] bool knows_its_error(std::size_t rows) const {
    return rows > least_rows_a_feature * answers_->n() && !has_few_levels(data_.values);
  }

  /// The variance of the noise in an average row, as far as repeats have shown it.
  [[nodiscard]] double row_noise() const {
    return noisy_ && units_.unit > 0
               ? square(answers_->noise() / units_.unit) * (1 - answers_->share_merged())
               : 0;
  }

  /// The rows of f(none) and f(all), which the spectrum must match unless f is noisy.
  [[nodiscard]] std::vector<std::size_t> ends() const {
    std::vector<std::size_t> rows;
    for (const auto row : {answers_->none(), answers_->all()}) {
      if (row && *row < data_.size() && !noisy_) rows.push_back(*row);
    }
    return rows;
  }

  /// The first `count` rows came from a search, whose masks resemble each other. They test the
  /// models only until other rows can.
  void distrust_first(std::size_t count) { distrusted_ = count; }

  /// Learns the first `count` rows.
  void learn(std::size_t count, double tolerance) {
    const std::size_t tested_from = data_.size();
    noisy_ = answers_->noise() > tolerance;
    const bool same_units = read(count);
    if (same_units && tested_from > 0) test(tested_from);
    constexpr double finest = 2e-13;  // what least squares resolves
    const double resolution = std::max(finest, units_.unit > 0 ? tolerance / units_.unit : 0);
    const Regression regression(data_.masks, data_.values);
    foresaw_ = same_units && matched_ && matches(regression, resolution);
    // With many answers both models are slow, and one that is far ahead stays ahead.
    const bool many = tested_from > 2 * Posterior::most_factored;
    if (!foresaw_ && !(many && process_ && scores_.process_far_ahead())) learn_rules(resolution);
    matched_ = foresaw_ || matches(regression, resolution);
    const bool well_tested = foresaw_ && count >= tested_from + count / 10;
    const bool credible = matched_ && (well_tested || (foresaw_ && reproduces_) ||
                                       rules_compress(rules_, data_, *population_));
    reproduces_ = credible && !rests_on_outliers(rules_, data_, *population_);
    outrun_ = outrun_ || (count > Posterior::most_factored && scores_.rules_far_ahead());
    if (reproduces_ || outrun_ || answers_->n() > most_process_features) {
      process_.reset();
      return;
    }
    learn_process(tested_from);
  }

 private:
  void learn_process(std::size_t rows_before) {
    const Observations tame = tamed();
    if (!tame.varies()) return;
    constexpr int first_cycles = 3;
    // Among many rows, a seventh more are no reason to change the prior.
    const bool settled =
        tame.size() > Posterior::most_factored && 7 * rows_before >= 6 * tame.size();
    const int later_cycles = settled ? 0 : 1;
    const int cycles = process_ ? later_cycles : first_cycles;
    if (!process_) process_.emplace(tame);
    process_->learn(tame, *population_, cycles);
  }

  /// Returns false if the answers have outgrown their units, and the models start again.
  bool read(std::size_t count) {
    const Observations& rows = answers_->rows();
    double reach = 0;
    for (std::size_t a = 0; a < count; ++a) {
      reach = std::max(reach, std::abs(rows.values[a] - rows.values[0]));
    }
    constexpr double most_growth = 1e3;
    const bool same_units = data_.size() > 0 && reach <= most_growth * units_.unit;
    if (!same_units) {
      units_ = {rows.values[0], reach};
      rules_.clear();
      process_.reset();
      scores_ = {};
    }
    data_ = {rows.masks.slice(0, count), std::vector<double>(count)};
    for (std::size_t a = 0; a < count && units_.unit > 0; ++a) {
      data_.values[a] = (rows.values[a] - units_.origin) / units_.unit;
    }
    return same_units;
  }

  void test(std::size_t first) {
    constexpr std::size_t least_tests = 16;
    if (distrusted_ > 0 && data_.size() >= distrusted_ + least_tests) {
      first = std::max(first, std::exchange(distrusted_, 0));
      scores_ = {};
    }
    const Observations fresh = population_->typical(data_.slice(first, data_.size()));
    constexpr std::size_t most_tested = 2048;
    scores_.record(fresh.thinned(most_tested, 0), rules_, process_ ? &*process_ : nullptr);
  }

  [[nodiscard]] bool matches(const Regression& regression, double resolution) const {
    const std::vector<double> left = regression.residual(rules_);
    return !noisy_ && std::all_of(left.begin(), left.end(),
                                  [&](double miss) { return std::abs(miss) <= resolution; });
  }

  void learn_rules(double resolution) {
    const Regression all(data_.masks, data_.values);
    if (answers_->n() <= most_process_features) {
      improve_rules(all, ends(), data_.size() / 2, resolution);
      return;
    }
    // No process stands in for rules that go astray. So they get ten answers each, and follow the
    // far-out masks only if that explains everything.
    const std::size_t most = data_.size() / 10;
    const Observations rows = population_->typical(data_);
    const Regression typical(rows.masks, rows.values);
    improve_rules(typical, {}, most, resolution);
    if (!matches(typical, resolution)) return;
    Rules safe = rules_;
    improve_rules(all, ends(), most, resolution);
    if (!matches(all, resolution) || rests_on_outliers(rules_, data_, *population_))
      rules_ = std::move(safe);
  }

  void improve_rules(const Regression& regression, const std::vector<std::size_t>& pinned,
                     std::size_t most, double resolution) {
    // No search by growth would reach the term that only the full mask holds.
    const std::vector<Conjunction> whole{all_present(answers_->n())};
    // A few repeats can overstate the noise several times.
    const auto repeats = static_cast<double>(answers_->repeats());
    const double least_noise = row_noise() * repeats / (repeats + 16);
    RegressionGoal goal{.most = std::min(most_rules, 2 + most),
                        .rounds = data_.size() > 10'000 ? 12 : 40,
                        .least_variance = std::max(square(resolution / 2), least_noise),
                        .offered = whole,
                        .pinned = pinned};
    rules_ = regression.improve(std::move(rules_), goal);
    if (data_.size() > Posterior::most_factored) return;
    // Rules from an earlier stage may have led astray, so a fresh start with Möbius terms competes.
    goal.absences = false;
    Rules fresh = regression.improve({}, goal);
    const auto description = [&](const Rules& rules) {
      constexpr double typical_cost = 12;
      const std::vector<double> left = regression.residual(rules);
      const auto count = static_cast<double>(left.size());
      return count * std::log(dot(left, left) / count + goal.least_variance) +
             typical_cost * static_cast<double>(rules.size());
    };
    if (description(fresh) < description(rules_)) rules_ = std::move(fresh);
  }

  /// The data, with f(none) and f(all) brought near the other values. They are often conventions,
  /// and one outlier would mislead a Gaussian model everywhere.
  [[nodiscard]] Observations tamed() const {
    Observations tame = data_;
    std::vector<double> others;
    for (std::size_t a = 0, none = answers_->none().value_or(tame.size()),
                     all = answers_->all().value_or(tame.size());
         a < tame.size(); ++a) {
      if (a != none && a != all) others.push_back(tame.values[a]);
    }
    constexpr std::size_t least_others = 16;
    if (others.size() < least_others) return tame;
    const auto [lowest, highest] = std::minmax_element(others.begin(), others.end());
    const double margin = 0.1 * (*highest - *lowest);
    for (double& value : tame.values) {
      value = std::clamp(value, *lowest - margin, *highest + margin);
    }
    return tame;
  }

  const Answers* answers_;
  const Population* population_;
  Units units_;
  Observations data_;
  Rules rules_;
  std::optional<Process> process_;
  Scorecard scores_;
  std::size_t distrusted_ = 0;
  bool matched_ = false;
  bool reproduces_ = false;
  bool foresaw_ = false;
  bool outrun_ = false;
  bool noisy_ = false;
};

}  // namespace mobius::detail::fitting
