// f as a short sum of rules. That is all that a sparse function needs, with or without noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/inverse_factor.hpp>
#include <mobius/fit/models/model.hpp>
#include <mobius/fit/models/rules/regression.hpp>
#include <mobius/fit/population.hpp>

namespace mobius::detail::fitting {

class RuleModel final : public Model {
 public:
  [[nodiscard]] const Rules& rules() const { return rules_; }

  /// Errors of this variance are not worth a rule.
  void set_least_variance(double variance) { least_variance_ = variance; }

  /// Rules that match every row already are left as they are.
  void set_settled(bool settled) { settled_ = settled; }

  Array learn(const Observations& data, bool last) override {
    relearns_ = false;
    if (settled_) return cross_validate(data, any_row);
    if (data.n() > most_smooth_features) {
      // No other model stands in for rules that go astray. So they follow the masks of unusual size
      // only if that explains everything.
      const auto is_usual = [&](std::size_t a) { return has_usual_size(data.masks[a], data.n()); };
      const Observations usual = data.subset(positions_where(data.size(), is_usual));
      if (usual.size() > 0) improve(usual);
      if (usual.size() > 0 &&
          (predict(usual.masks) - usual.values).square().mean() > least_variance_) {
        // Among so many features, a few tests cannot tell how much the choice of rules flatters
        // them.
        relearns_ = last && usual.size() < most_smooth_features;
        if (relearns_) rules_ = relearn(usual);
        return cross_validate(data, is_usual);
      }
    }
    improve(data);
    return cross_validate(data, any_row);
  }

  [[nodiscard]] Array predict(const MaskTable& masks) const override {
    return evaluate_rules(rules_, masks);
  }

  [[nodiscard]] bool flatters_itself() const override { return !relearns_; }

  [[nodiscard]] double cost() const override { return 8 * real(rules_.size()); }

 private:
  static bool any_row(std::size_t /*row*/) { return true; }

  void improve(const Observations& data) {
    // Growth would not reach these, of which the first two hold on one mask each.
    std::vector<Conjunction> offered{whole_mask(data.n(), true), whole_mask(data.n(), false)};
    for (const Array& values : {data.values, Array(data.values - predict(data.masks))}) {
      offered.push_back(most_outstanding(data.masks, values));
      offered.push_back(most_outstanding(data.masks, -values));
    }
    // Slower rounds mostly follow chance. They are costly beside some thousands of answers, and
    // less so beside many more, which also tell weak rules from chance.
    const double least_gain = data.size() < 2048 ? 0.025 : (data.size() < 20'000 ? 0.08 : 0.01);
    constexpr std::size_t many_rows = 10'000;
    // Without noise, ever more rules always remove some error. This ends that within a second or
    // so.
    constexpr double work_a_row = 5e4;
    const Regression regression(data.masks, data.values);
    // Rules that stand alone get ten rows each, and count a mask and its complement as one.
    const bool alone = data.n() > most_smooth_features;
    RegressionGoal goal{.most = std::min(most_rules, 2 + data.size() / (alone ? 10 : 2)),
                        .rounds = data.size() > many_rows ? 12 : 40,
                        .most_work = work_a_row * real(data.size()),
                        .caution = alone ? 2.0 : 1.0,
                        .least_gain = least_gain,
                        .least_variance = least_variance_,
                        .offered = offered};
    rules_ = regression.improve(std::move(rules_), goal);

    // Rules that all but match may be stuck on a detour, so a fresh start with Möbius terms
    // competes.
    const auto error = [&](const Rules& rules) {
      return regression.residual(rules).square().mean() + least_variance_;
    };
    constexpr double nearly_matched = 0.002;
    if (error(rules_) > nearly_matched * variance_of(data.values) || data.size() > many_rows / 4)
      return;
    goal.most = std::min(goal.most, 16 + 2 * rules_.size());
    goal.most_absences = 0;
    goal.offered = std::span(offered).first(2);
    Rules fresh = regression.improve({}, goal);
    const auto description = [&](const Rules& rules) {
      constexpr double typical_cost = 12;
      return real(data.size()) * std::log(error(rules)) + typical_cost * real(rules.size());
    };
    if (description(fresh) < description(rules_)) rules_ = std::move(fresh);
  }

  /// The same rules, with the values that suit `rest`.
  [[nodiscard]] Rules refit(const Observations& rest) const {
    const std::size_t count = rules_.size();
    const MaskTable columns = rest.masks.transposed();
    MaskTable holds(rest.size());
    for (const Rule& rule : rules_) holds.add(where(columns, rule.conditions));
    Matrix products = bordered_gram(holds, rest.values);
    // Leaves at 0 a rule that only this fold supports.
    constexpr double ridge = 1e-6;
    products.diagonal().array() += ridge;
    const Array values =
        InverseFactor(products.topLeftCorner(count, count)).solve(products.row(count).head(count));
    Rules refitted = rules_;
    for (std::size_t j = 0; j < count; ++j) refitted[j].value = values[j];
    return refitted;
  }

  [[nodiscard]] Rules relearn(const Observations& rest) const {
    RuleModel fresh;
    fresh.set_least_variance(least_variance_);
    if (rest.size() > 0) fresh.improve(rest);
    return fresh.rules_;
  }

  /// Forecasts each fold from the other rows that the rules learned.
  [[nodiscard]] Array cross_validate(const Observations& data,
                                     const std::function<bool(std::size_t)>& learned) const {
    const Positions folds = folds_of(data.masks);
    Array forecasts(data.size());
    for (std::size_t fold = 0; fold < fold_count; ++fold) {
      const Observations rest = data.subset(positions_where(
          data.size(), [&](std::size_t a) { return folds[a] != fold && learned(a); }));
      const Array fitted = evaluate_rules(relearns_ ? relearn(rest) : refit(rest), data.masks);
      for (std::size_t a = 0; a < data.size(); ++a) {
        if (folds[a] == fold) forecasts[a] = fitted[a];
      }
    }
    return forecasts;
  }

  Rules rules_;
  double least_variance_ = 0;
  bool settled_ = false;
  bool relearns_ = false;  // each fold chooses its own rules
};

}  // namespace mobius::detail::fitting
