// How the models did on answers that they had not seen, and what that says of their errors.
//
// A few hundred answers measure a heavy-tailed error poorly, and chosen masks are no fair sample.
// The process's own variance is a far steadier estimate, but too low, as its prior was tuned to the
// data. So the tests only settle one factor: by how much it is too low.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <mobius/fit/answers.hpp>
#include <mobius/fit/process.hpp>
#include <mobius/fit/rules.hpp>

namespace mobius::detail::fitting {

class Scorecard {
 public:
  /// Tests the models on `fresh`. There may be no process.
  void record(const Observations& fresh, const Rules& rules, const Process* process) {
    if (fresh.size() == 0) return;
    const std::vector<double> plain = evaluate_rules(rules, fresh.masks);
    Sums& sums = process != nullptr ? both_ : alone_;
    sums.fade();
    const std::vector<Moments> latent =
        process != nullptr ? process->latent(fresh.masks) : std::vector<Moments>();
    for (std::size_t a = 0; a < fresh.size(); ++a) {
      const double y = fresh.values[a];
      sums.count += 1;
      sums.rules += square(y - plain[a]);
      if (process == nullptr) continue;
      const Moments forecast = process->warp().backward(latent[a]);
      sums.process += square(y - forecast.mean);
      sums.promised += forecast.variance;
      sums.surprise += std::min(
          most_surprise, square(process->warp().forward(y) - latent[a].mean) / latent[a].variance);
    }
    if (process != nullptr) alone_ = both_;
  }

  [[nodiscard]] bool tested() const { return alone_.count > 0; }

  /// The mean squared error of the rules on the tests.
  [[nodiscard]] double rules_error() const { return alone_.rules / alone_.count; }

  /// The rules' squared error over the process's.
  [[nodiscard]] double rules_ratio() const { return both_.rules / both_.process; }

  /// The rules are far fewer terms, so they win a tie. `distance` is their mean squared distance
  /// from the process, over its error: chosen masks are too hard for both to show a tie alone.
  [[nodiscard]] bool favours_rules(double distance) const {
    if (both_.process <= 0) return false;
    const double chance = 1 + 1.5 / std::sqrt(both_.count);
    return rules_ratio() <= (distance <= 0.25 ? chance : 0.8 / square(chance));
  }

  /// The factor on the variance of a process that holds `answers`, where `tuned` is the share of
  /// that variance which is not noise.
  [[nodiscard]] double optimism(std::size_t answers, double tuned) const {
    // On the benchmark's tables the factor is near 1 + 8 / √N, within about a quarter.
    const double expected = std::log1p(8 / std::sqrt(static_cast<double>(answers)));
    if (both_.process <= 0 || both_.promised <= 0) return std::exp(tuned * expected);
    const double doubt = square(std::max(0.25, 0.6 * expected));
    const double seen = std::log(both_.process / both_.promised * both_.surprise / both_.count) / 2;
    const double trust = doubt / (doubt + 8 / both_.count);
    return std::exp(trust * seen + (1 - trust) * tuned * expected);
  }

 private:
  /// Keeps one wild miss from deciding the factor.
  static constexpr double most_surprise = 50;

  struct Sums {
    double count = 0;
    double rules = 0;     ///< squared errors
    double process = 0;   ///< squared errors
    double promised = 0;  ///< the process's variances
    double surprise = 0;  ///< its squared errors in z, each over its variance

    /// Earlier stages say less about the latest models.
    void fade() {
      for (double* sum : {&count, &rules, &process, &promised, &surprise}) *sum *= 0.6;
    }
  };

  Sums both_;   // of the stages with a process
  Sums alone_;  // of the rules, at every stage
};

}  // namespace mobius::detail::fitting
