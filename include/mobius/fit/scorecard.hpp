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
#include <mobius/fit/process/process.hpp>
#include <mobius/fit/rules/rules.hpp>

namespace mobius::detail::fitting {

class Scorecard {
 public:
  /// Tests the models on `fresh`. There may be no process.
  void record(const Observations& fresh, const Rules& rules, const Process* process) {
    if (fresh.size() == 0) return;
    const std::vector<double> plain = evaluate_rules(rules, fresh.masks);
    Sums& sums = process != nullptr ? both_ : alone_;
    // Earlier stages say less about the latest models, and are not needed beside a large test.
    sums.fade(std::max(0.0, 0.8 - static_cast<double>(fresh.size()) / 400));
    const std::vector<Moments> latent =
        process != nullptr ? process->posterior().at(fresh.masks) : std::vector<Moments>();
    const double expected = process != nullptr ? process->expected_optimism() : 1;
    for (std::size_t a = 0; a < fresh.size(); ++a) {
      const double y = fresh.values[a];
      sums.count += 1;
      sums.values += y;
      sums.squares += square(y);
      sums.rules += square(y - plain[a]);
      sums.plain += plain[a];
      sums.plain_squares += square(plain[a]);
      sums.products += y * plain[a];
      if (process == nullptr) continue;
      const Moments forecast = process->warp().backward(latent[a]);
      sums.process += square(y - forecast.mean);
      sums.promised += forecast.variance * expected;
      sums.surprise += std::min(most_surprise, square(process->warp().forward(y) - latent[a].mean) /
                                                   (latent[a].variance * expected));
    }
    if (process != nullptr) alone_ = both_;
  }

  [[nodiscard]] bool tested() const { return alone_.count > 0; }

  /// The mean squared error of the rules on the tests.
  [[nodiscard]] double rules_error() const { return alone_.rules / alone_.count; }

  /// The mean squared error of the process on the tests; 0 before the first.
  [[nodiscard]] double process_error() const { return both_.process / std::max(both_.count, 1.0); }

  /// The variance of f on the tests.
  [[nodiscard]] double tested_variance() const {
    return alone_.squares / alone_.count - square(alone_.values / alone_.count);
  }

  struct Shrinkage {
    double factor = 0;
    double error = 0;
  };

  /// The factor on the rules' swings that would have done best on the tests, and its error there.
  [[nodiscard]] Shrinkage rules_shrinkage() const {
    const double mean = alone_.plain / alone_.count;
    const double variance = alone_.plain_squares / alone_.count - square(mean);
    const double covariance = (alone_.products - mean * alone_.values) / alone_.count;
    const double factor = variance > 0 ? std::clamp(covariance / variance, 0.0, 1.0) : 0;
    return {factor, tested_variance() - factor * (2 * covariance - factor * variance)};
  }

  /// The rules' squared error over the process's.
  [[nodiscard]] double rules_ratio() const { return both_.rules / both_.process; }

  [[nodiscard]] bool process_far_ahead() const { return both_.process < both_.rules / 1.5; }
  [[nodiscard]] bool rules_far_ahead() const { return both_.rules < both_.process / 2; }

  /// The rules are far fewer terms, so they win a tie. `distance` is their mean squared distance
  /// from the process, and `error` the process's own: chosen masks are too hard for both to show a
  /// tie alone.
  [[nodiscard]] bool favours_rules(double distance, double error) const {
    if (both_.process <= 0) return false;
    // Unrelated errors add up to the distance. If it is more, the rules went astray after the
    // tests.
    if (distance > 1.25 * (both_.process + both_.rules) / both_.count) return false;
    const double chance = 1 + 1.5 / std::sqrt(both_.count);
    const double apart = std::clamp(4 * distance / error - 1, 0.0, 1.0);
    return rules_ratio() <= std::lerp(chance, 0.8 / square(chance), apart);
  }

  /// The factor on the process's variance.
  [[nodiscard]] double optimism(const Process& process) const {
    if (both_.process <= 0 || both_.promised <= 0) return process.expected_optimism();
    const double seen = std::log(both_.process / both_.promised * both_.surprise / both_.count) / 2;
    // The expectation holds within about a quarter, unless the tests are far from it. Their own
    // variance allows for heavy tails.
    const double doubt = square(0.25) + square(seen) * 0.25;
    return process.expected_optimism() * std::exp(seen * doubt / (doubt + 8 / both_.count));
  }

 private:
  /// Keeps one wild miss from deciding the factor.
  static constexpr double most_surprise = 50;

  struct Sums {
    double count = 0;
    double values = 0;
    double squares = 0;
    double plain = 0;  ///< the rules' forecasts
    double plain_squares = 0;
    double products = 0;  ///< of those and the values
    double rules = 0;     ///< squared errors
    double process = 0;   ///< squared errors
    double promised = 0;  ///< the process's variances
    double surprise = 0;  ///< its squared errors in z, each over its variance

    void fade(double factor) {
      for (double* sum : {&count, &values, &squares, &plain, &plain_squares, &products, &rules,
                          &process, &promised, &surprise})
        *sum *= factor;
    }
  };

  Sums both_;   // of the stages with a process
  Sums alone_;  // of the rules, at every stage
};

}  // namespace mobius::detail::fitting
