// A warped Gaussian process: g(f) is a Gaussian function with the prior in covariance.hpp. It
// learns the prior, the rules in it and the warp g in turns.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

#include <mobius/fit/answers.hpp>
#include <mobius/fit/population.hpp>
#include <mobius/fit/process/covariance.hpp>
#include <mobius/fit/process/posterior.hpp>
#include <mobius/fit/process/warp.hpp>
#include <mobius/fit/rules/regression.hpp>

namespace mobius::detail::fitting {

class Process {
 public:
  /// The values must vary.
  explicit Process(const Observations& data) : prior_(data.masks.width()), warp_(data.values) {}

  [[nodiscard]] const Warp& warp() const { return warp_; }
  /// Those in the prior.
  [[nodiscard]] const Rules& rules() const { return rules_; }
  /// Of g(f).
  [[nodiscard]] const Posterior& posterior() const { return posterior_; }

  /// By what factor the posterior's variance is likely too low, since the prior has parameters for
  /// each feature and was tuned to the same answers. The line is fitted to the benchmark.
  [[nodiscard]] double expected_optimism() const {
    const MaskTable& rows = posterior_.factored();
    const double load =
        std::min(1.0, static_cast<double>(rows.width()) / static_cast<double>(rows.size()));
    return 1.25 + 5 * load;
  }

  /// Goes on from what it has learned, for `cycles` turns of each part.
  void learn(const Observations& data, const Population& population, int cycles) {
    const std::size_t held = std::min(data.size(), most_held(data.masks.width()));
    if (held > posterior_.size()) {
      posterior_ = {};
      prior_.wake();
      prior_.allow_for_plateaus(data.values);
      for (int cycle = 0; cycle < cycles; ++cycle) {
        climb(data);
        // A rule picked for a few far-out masks would misfire on the usual ones that it covers.
        choose_rules(population.typical(data).thinned(most_searched, turn_));
        climb(data);
      }
      posterior_ = Posterior(prior_, rules_, latent(data.slice(0, held)));
    }
    if (data.size() >= held + most_searched) {
      correct(latent(population.typical(data.slice(held, data.size()))), cycles);
    }
  }

 private:
  /// The most answers in a step of the climb, and in the choice of rules.
  static constexpr std::size_t most_climbed = 1024;
  static constexpr std::size_t most_searched = 2048;

  /// A step of conjugate gradients costs n N², and the preconditioner takes 8 KiB a row.
  static std::size_t most_held(std::size_t n) {
    return static_cast<std::size_t>(std::clamp(
        std::sqrt(0x1p34 / static_cast<double>(std::min(n, Covariance::most_interacting))), 4096.0,
        24576.0));
  }

  /// Two steps of the prior, then the best warp for it.
  void climb(const Observations& data) {
    for (const bool last : {false, true}) {
      const Observations part = data.thinned(most_climbed, turn_++);
      const Whitener white = prior_.whitener(part.masks, rules_);
      prior_.climb(part.masks, warp_.forward(part.values), white);
      if (last && part.varies()) warp_ = Warp(part.values, white);
    }
  }

  /// A rule is judged by what it adds to the rest of the prior, so a smooth f gets few.
  void choose_rules(const Observations& data) {
    const Whitener rest = prior_.whitener(data.masks, {});
    const std::vector<double> z = warp_.forward(data.values);
    rules_ =
        Regression(data.masks, z)
            .improve(std::move(rules_), {.most = data.size() / 3, .rounds = 3, .errors = &rest});
  }

  [[nodiscard]] Observations latent(Observations data) const {
    data.values = warp_.forward(data.values);
    return data;
  }

  /// Answers that the posterior cannot hold correct its mean, by rules fitted to its errors.
  void correct(Observations rest, int cycles) {
    posterior_.set_correction({});
    add_scaled(rest.values, -1, posterior_.means(rest.masks));
    correction_ = Regression(rest.masks, rest.values)
                      .improve(std::move(correction_), {.rounds = 1 + 5 * cycles});
    posterior_.set_correction(correction_);
  }

  Covariance prior_;
  Warp warp_;
  Rules rules_;
  Rules correction_;
  Posterior posterior_;
  std::size_t turn_ = 0;
};

}  // namespace mobius::detail::fitting
