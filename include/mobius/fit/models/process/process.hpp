// A warped Gaussian process: g(f) is a Gaussian function with the prior in covariance.hpp. It
// learns the prior, the rules in it and the warp g in turns. Given z = g(f) on some masks X, its
// mean is k(x, X) α with α = K⁻¹ z. It makes the most of few answers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include <mobius/fit/models/model.hpp>
#include <mobius/fit/models/process/covariance.hpp>
#include <mobius/fit/models/rules/regression.hpp>
#include <mobius/fit/models/warp.hpp>

namespace mobius::detail::fitting {

class Process final : public Model {
 public:
  explicit Process(std::size_t n) : prior_(n) {}

  /// Whether the prior should hold rules. They cost time, and only help where f is like a tree.
  void set_wants_rules(bool wanted) { wants_rules_ = wanted; }

  Array learn(const Observations& data, bool last) override {
    const Positions rows = rows_to_hold(data);
    const Observations held = data.subset(rows);
    if (held.varies()) adapt(held, last);
    masks_ = held.masks;
    const Array z = warp_.forward(held.values);
    white_ = prior_.factor(masks_, rules_);
    alpha_ = white_.solve(z);
    explicit_ = prior_.combine(masks_, alpha_, rules_);
    const Array misses = leave_out();
    variance_ = misses.square().mean();

    Array means = rows.size() + 2 < data.size() ? latent(data.masks) : Array::Zero(data.size());
    for (std::size_t a = 0; a < rows.size(); ++a) means[rows[a]] = z[a] - misses[a];
    return warp_.backward(means, variance_);
  }

  [[nodiscard]] Array predict(const MaskTable& masks) const override {
    return warp_.backward(latent(masks), variance_);
  }

  [[nodiscard]] double cost() const override {
    return real(masks_.size() * std::min(masks_.width(), Covariance::most_interacting));
  }

  /// Its prior was tuned to the answers, so its variances are too low. New answers show by how
  /// much.
  void calibrate(const Observations& fresh) {
    if (masks_.size() == 0) return;
    // One wild miss must not decide the factor, and earlier stages count for less.
    constexpr double most_surprise = 25;
    constexpr double memory = 0.7;
    const Array misses = warp_.forward(fresh.values) - latent(fresh.masks);
    surprise_ = memory * surprise_ +
                (misses.square() / latent_variances(fresh.masks)).min(most_surprise).sum();
    tests_ = memory * tests_ + real(fresh.size());
  }

  /// The variance of f on each of these new masks.
  [[nodiscard]] Array variances(const MaskTable& masks) const {
    return warp_.variances(latent(masks), surprise_ / tests_ * latent_variances(masks));
  }

  /// Their covariances, given those `variances`, as far as the warp is straight near each mask.
  [[nodiscard]] Matrix covariances(const MaskTable& masks, const Array& variances) const {
    Matrix k = prior_.between(masks, masks, rules_) - gram(explained(masks));
    k.diagonal().array() = k.diagonal().array().max(0) + prior_.noise(masks);
    const Array scales = (variances / k.diagonal().array()).sqrt();
    return scales.matrix().asDiagonal() * k * scales.matrix().asDiagonal();
  }

  /// Factoring K costs the cube of its rows. All of up to 2,048 `rows` are held, and beyond that as
  /// many as keep the cost in proportion, and K within 128 MiB.
  static std::size_t most_held(std::size_t rows) {
    return static_cast<std::size_t>(std::min(4096.0, 0.5 + std::cbrt(square(2048) * real(rows))));
  }

 private:
  static constexpr int first_steps = 12;
  static constexpr std::size_t most_in_window = 1024;

  /// Keeps each later stage near the cost of one step on a full window.
  static int later_steps(std::size_t rows, bool last) {
    if (rows <= 600) return rows <= 400 ? 6 : 4;
    return last ? 1 : 2;
  }

  /// Rows whose products are the part of the prior covariance that the answers remove.
  [[nodiscard]] Matrix explained(const MaskTable& masks) const {
    return white_.whiten(prior_.between(masks, masks_, rules_));
  }

  [[nodiscard]] Array latent_variances(const MaskTable& masks) const {
    const Array left =
        prior_.variances(masks, rules_) - explained(masks).rowwise().squaredNorm().array();
    return left.max(prior_.noise(masks));
  }

  /// Those nearest the middle size say most about uniform masks.
  static Positions rows_to_hold(const Observations& data) {
    const Positions inner = data.inner_rows();
    const Array centrality = tabulate(inner.size(), [&](std::size_t a) {
      return -std::abs(real(2 * count_bits(data.masks[inner[a]])) - real(data.n()));
    });
    Positions rows = largest(centrality, most_held(data.size()));
    std::sort(rows.begin(), rows.end());
    for (std::size_t& row : rows) row = inner[row];
    return rows;
  }

  /// Goes on from what it has learned. Steps cost the cube of their rows, so most are taken early.
  void adapt(const Observations& data, bool last) {
    const bool first = masks_.size() == 0;
    if (first) warp_ = Warp(data.values);
    prior_.wake();
    prior_.allow_for_plateaus(data.values);
    for (int step = first ? first_steps : later_steps(data.size(), last); step > 0; --step) {
      const Observations part = window(data, step > 2 ? most_in_window / 2 : most_in_window);
      const InverseFactor white = prior_.climb(part.masks, warp_.forward(part.values), rules_);
      if (step % 2 == 0 || !part.varies()) continue;
      warp_ = Warp(part.values, [&](const Matrix& ramps) { return gram(white.whiten(ramps)); });
      if (first && step == first_steps / 2 - 1) choose_rules(data);
    }
    choose_rules(data);
  }

  /// At most `most` rows, from where the last window ended.
  Observations window(const Observations& data, std::size_t most) {
    Positions rows(std::min(most, data.size()));
    for (std::size_t& row : rows) row = next_row_++ % data.size();
    return data.subset(rows);
  }

  /// A rule is judged by what it adds to the rest of the prior, so a smooth f gets few.
  void choose_rules(const Observations& all) {
    if (!wants_rules_) return rules_.clear();
    const Observations data = window(all, most_in_window);
    const InverseFactor rest = prior_.factor(data.masks, {});
    const Array z = warp_.forward(data.values);
    rules_ =
        Regression(data.masks, z)
            .improve(std::move(rules_), {.most = data.size() / 3, .rounds = 3, .errors = &rest});
  }

  /// What the other rows would miss of each row. For a block B of rows that is (K⁻¹)_BB⁻¹ α_B, and
  /// here B is a mask with its complement.
  [[nodiscard]] Array leave_out() const {
    const Positions partners = partners_of(masks_);
    Array own = Array::Zero(masks_.size());
    Array shared = own;
    for (std::size_t i = 0; i < masks_.size(); ++i) {
      const double* row = &white_.matrix()(i, 0);
      for (std::size_t a = 0; a <= i; ++a) {
        own.coeffRef(a) += square(row[a]);
        shared.coeffRef(a) += row[a] * row[partners[a]];
      }
    }
    const Array paired =
        tabulate(masks_.size(), [&](std::size_t a) { return partners[a] == a ? 0 : 1; });
    const Array slope = paired * shared / gather(own, partners);
    return (alpha_ - slope * gather(alpha_, partners)) / (own - slope * shared);
  }

  [[nodiscard]] Array latent(const MaskTable& masks) const {
    Array means =
        weighted_sizes(masks, explicit_.main_effects) + gather(explicit_.by_size, masks.sizes());
    if (!explicit_.rules.empty()) means += evaluate_rules(explicit_.rules, masks);
    prior_.interactions().add_weighted(means, masks, masks_, alpha_);
    return means;
  }

  Covariance prior_;
  Warp warp_;
  Rules rules_;
  bool wants_rules_ = true;
  std::size_t next_row_ = 0;  // where the next step's window of rows begins

  MaskTable masks_;
  InverseFactor white_;
  Array alpha_;
  Covariance::ExplicitPart explicit_;
  double surprise_ = 1;  // the sum of the squared misses on the tests, each over its variance
  double tests_ = 1;
  double variance_ = 0;  // of z about the mean, on new masks
};

}  // namespace mobius::detail::fitting
