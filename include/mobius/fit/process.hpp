// A warped Gaussian process: g(f(x)) = trend(x) + a Gaussian function with the prior in
// covariance.hpp. It learns the prior, the rules in it and the warp g in turns.
//
// Its cost is the cube of the answers that it holds. So beyond a few thousand, a trend of rules is
// regressed on all of them, and the process sees what that leaves of a subset.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/answers.hpp>
#include <mobius/fit/covariance.hpp>
#include <mobius/fit/regression.hpp>
#include <mobius/fit/warp.hpp>

namespace mobius::detail::fitting {

class Process {
 public:
  /// The most answers in the posterior: a matrix of 128 MiB.
  static constexpr std::size_t most_held = 4096;

  explicit Process(std::size_t n) : covariance_(n) {}

  [[nodiscard]] const Warp& warp() const { return warp_; }
  [[nodiscard]] double noise(std::span<const std::uint64_t> mask) const {
    return covariance_.noise(mask);
  }
  [[nodiscard]] bool has_trend() const { return !trend_.empty(); }

  /// Goes on from what it has learned. The values must vary. `plain` are rules fitted to them.
  void learn(const Observations& data, const Rules& plain, int cycles) {
    covariance_.wake();
    if (held_.size() == 0) warp_ = Warp(data.values);
    Observations latent{data.masks, {}};
    if (data.size() <= most_held || held_.size() == 0) {
      for (int cycle = 0; cycle < cycles; ++cycle) learn_with_warp(data);
      latent.values = warp_.forward(data.values);
    } else {
      latent.values = remove_trend(data, plain);
      for (int step = 0; step < 4 * cycles; ++step) {
        const Observations part = latent.thinned(most_climbed, turn_++);
        covariance_.climb(part.masks, part.values, covariance_.whitener(part.masks, rules_));
      }
    }
    condition(latent.thinned(most_held, 0));
  }

  /// The posterior mean of z.
  [[nodiscard]] std::vector<double> latent_means(const MaskTable& masks) const {
    std::vector<double> means = evaluate_rules(explicit_part_, masks);
    covariance_.interactions().add_weighted(means, masks, held_, alpha_);
    return means;
  }

  /// The posterior of z, as for masks that it does not hold.
  [[nodiscard]] std::vector<Moments> latent(const MaskTable& masks) const {
    constexpr std::size_t chunk = 512;
    const ProductCovariance interactions = covariance_.interactions();
    const std::vector<double> means = latent_means(masks);
    std::vector<Moments> posterior;
    for (std::size_t first = 0; first < masks.size(); first += chunk) {
      const MaskTable part = masks.slice(first, std::min(masks.size(), first + chunk));
      const Matrix basis = covariance_.basis(part, rules_);
      const Matrix known = explained(part, basis);
      for (std::size_t i = 0; i < part.size(); ++i) {
        const double prior = interactions.variance(part[i]) + dot(basis[i], basis[i]);
        posterior.push_back(
            {means[first + i], noise(part[i]) + std::max(0.0, prior - dot(known[i], known[i]))});
      }
    }
    return posterior;
  }

  /// The posterior of z at each mask that it holds, from the other masks alone.
  [[nodiscard]] std::vector<Moments> leave_one_out() const {
    const std::vector<double> precisions = white_.inverse_diagonal();
    const std::vector<double> means = latent_means(held_);
    std::vector<Moments> posterior;
    for (std::size_t a = 0; a < held_.size(); ++a) {
      posterior.push_back(
          {means[a] + alpha_[a] * (noise(held_[a]) - 1 / precisions[a]), 1 / precisions[a]});
    }
    return posterior;
  }

  /// The posterior covariance of z, without the noise.
  [[nodiscard]] Matrix joint(const MaskTable& masks) const {
    const Matrix basis = covariance_.basis(masks, rules_);
    const Matrix known = explained(masks, basis);
    Matrix k = covariance_.interactions().between(masks, masks);
    add_product(k.all().lower(), 1, basis.all(), basis.all().transposed());
    add_product(k.all().lower(), -1, known.all(), known.all().transposed());
    k.mirror();
    return k;
  }

 private:
  /// The most answers in a step of the climb, and in the choice of rules.
  static constexpr std::size_t most_climbed = 1024;
  static constexpr std::size_t most_searched = 2048;

  void learn_with_warp(const Observations& data) {
    for (int step = 0; step < 4; ++step) {
      if (step == 2) choose_rules(data.thinned(most_searched, turn_));
      const Observations part = data.thinned(most_climbed, turn_++);
      const Whitener white = covariance_.whitener(part.masks, rules_);
      covariance_.climb(part.masks, warp_.forward(part.values), white);
      if (step % 2 == 1 && part.varies()) warp_ = Warp(part.values, white);
    }
  }

  /// A rule is judged by what it adds to the rest of the prior, so a smooth f gets few.
  void choose_rules(const Observations& data) {
    const Whitener rest = covariance_.whitener(data.masks, {});
    const std::vector<double> z = warp_.forward(data.values);
    rules_ =
        Regression(data.masks, z)
            .improve(std::move(rules_), {.most = data.size() / 3, .rounds = 3, .errors = &rest});
  }

  /// Returns what the trend leaves of z.
  std::vector<double> remove_trend(const Observations& data, const Rules& plain) {
    const std::vector<double> z = warp_.forward(data.values);
    const Regression regression(data.masks, z);
    if (warp_.is_straight()) {
      trend_ = plain;
      for (Rule& rule : trend_) rule.value *= warp_.forward(1.0) - warp_.forward(0.0);
      trend_.push_back({{}, warp_.forward(0.0)});
    } else {
      trend_ = regression.improve(std::move(trend_), {.rounds = 12});
    }
    rules_.clear();
    return regression.residual(trend_);
  }

  void condition(Observations latent) {
    held_ = std::move(latent.masks);
    white_ = {};  // Frees the old matrix first.
    white_ = covariance_.whitener(held_, rules_);
    alpha_ = white_.solve(latent.values);
    held_basis_ = covariance_.basis(held_, rules_);
    std::vector<double> weights(held_basis_.cols());
    for (std::size_t a = 0; a < held_.size(); ++a) add_scaled(weights, alpha_[a], held_basis_[a]);
    explicit_part_ = covariance_.combine(weights, rules_);
    explicit_part_.insert(explicit_part_.end(), trend_.begin(), trend_.end());
  }

  /// Rows whose products are the part of the prior covariance that the answers remove.
  [[nodiscard]] Matrix explained(const MaskTable& masks, const Matrix& basis) const {
    Matrix k = covariance_.interactions().between(masks, held_);
    add_product(k.all(), 1, basis.all(), held_basis_.all().transposed());
    return white_.whiten(k);
  }

  Covariance covariance_;
  Warp warp_;
  Rules rules_;
  Rules trend_;
  std::size_t turn_ = 0;

  MaskTable held_;
  Matrix held_basis_;
  Whitener white_;
  std::vector<double> alpha_;
  Rules explicit_part_;  // of the posterior mean: all but the interactions
};

}  // namespace mobius::detail::fitting
