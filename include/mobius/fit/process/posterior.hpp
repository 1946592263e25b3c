// A Gaussian process with a fixed prior, given values z on some masks: the mean k(x, X) α with
// α = K⁻¹ z, and the covariance k(x, y) - k(x, X) K⁻¹ k(X, y).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/conjugate.hpp>
#include <mobius/fit/answers.hpp>
#include <mobius/fit/process/covariance.hpp>

namespace mobius::detail::fitting {

class Posterior {
 public:
  /// Factoring K costs the cube of the rows. With more than this, the mean comes from conjugate
  /// gradients, and covariances are those of a subset, so too large by a factor that tests measure.
  static constexpr std::size_t most_factored = 2560;

  Posterior() = default;

  Posterior(Covariance prior, Rules rules, const Observations& latent)
      : prior_(std::move(prior)), rules_(std::move(rules)), masks_(latent.masks) {
    constexpr std::size_t subset = 1024;
    const bool whole = latent.size() <= most_factored;
    factored_ = whole ? masks_ : latent.thinned(subset, 0).masks;
    factored_basis_ = prior_.basis(factored_, rules_);
    white_ = prior_.whitener(factored_, rules_);
    const Matrix basis = prior_.basis(masks_, rules_);
    alpha_ = whole ? white_.solve(latent.values) : solve_iteratively(latent.values, basis);
    explicit_part_ = prior_.combine(combine_rows(basis, alpha_), rules_);
  }

  [[nodiscard]] std::size_t size() const { return masks_.size(); }
  /// The rows on which covariances rest.
  [[nodiscard]] const MaskTable& factored() const { return factored_; }
  [[nodiscard]] double noise(std::span<const std::uint64_t> mask) const {
    return prior_.noise(mask);
  }

  /// `rules` are added to the mean.
  void set_correction(Rules rules) { correction_ = std::move(rules); }

  [[nodiscard]] std::vector<double> means(const MaskTable& masks) const {
    std::vector<double> values(masks.size());
    const MaskTable columns = masks.transposed();
    add_rules(values, 1, explicit_part_.rules, columns);
    add_rules(values, 1, correction_, columns);
    for (std::size_t a = 0; a < masks.size(); ++a) {
      values[a] += explicit_part_.by_size[count_bits(masks[a])];
    }
    prior_.interactions().add_weighted(values, masks, masks_, alpha_);
    return values;
  }

  /// Means and variances, noise included, as for masks that it does not hold.
  [[nodiscard]] std::vector<Moments> at(const MaskTable& masks) const {
    std::vector<Moments> posterior;
    for (const double mean : means(masks)) posterior.push_back({mean, 0});
    for_each_variance(masks, [&](std::size_t a, double variance, std::span<const double>) {
      posterior[a].variance = variance;
    });
    return posterior;
  }

  /// The posterior at each of `factored()`, from the other masks alone.
  [[nodiscard]] std::vector<Moments> leave_one_out() const {
    const std::vector<double> precisions = white_.inverse_diagonal();
    const std::vector<double> fitted = means(factored_);
    std::vector<Moments> posterior;
    for (std::size_t a = 0; a < factored_.size(); ++a) {
      const double own =
          factored_.size() < size() ? 0 : alpha_[a] * (1 / precisions[a] - noise(factored_[a]));
      posterior.push_back({fitted[a] - own, 1 / precisions[a]});
    }
    return posterior;
  }

  /// The covariances, without the noise.
  [[nodiscard]] Matrix joint(const MaskTable& masks) const {
    const Matrix basis = prior_.basis(masks, rules_);
    const Matrix known = explained(masks, basis);
    Matrix k = prior_.interactions().between(masks, masks);
    add_product(k.all().lower(), 1, basis.all(), basis.all().transposed());
    add_product(k.all().lower(), -1, known.all(), known.all().transposed());
    k.mirror();
    return k;
  }

 private:
  /// Rows whose products are the part of the prior covariance that the answers remove.
  [[nodiscard]] Matrix explained(const MaskTable& masks, const Matrix& basis) const {
    Matrix k = prior_.interactions().between(masks, factored_);
    add_product(k.all(), 1, basis.all(), factored_basis_.all().transposed());
    return white_.whiten(k);
  }

  /// Calls visit(row, its variance, its row of `explained`).
  void for_each_variance(
      const MaskTable& masks,
      const std::function<void(std::size_t, double, std::span<const double>)>& visit) const {
    constexpr std::size_t chunk = 480;
    const std::vector<double> interactions = prior_.interactions().variances(masks);
    for (std::size_t first = 0; first < masks.size(); first += chunk) {
      const MaskTable part = masks.slice(first, std::min(masks.size(), first + chunk));
      const Matrix basis = prior_.basis(part, rules_);
      const Matrix known = explained(part, basis);
      for (std::size_t a = 0; a < part.size(); ++a) {
        const double before = interactions[first + a] + dot(basis[a], basis[a]);
        visit(first + a, noise(part[a]) + std::max(0.0, before - dot(known[a], known[a])),
              known[a]);
      }
    }
  }

  [[nodiscard]] std::vector<double> solve_iteratively(const std::vector<double>& z,
                                                      const Matrix& basis) const {
    Matrix factor(size(), factored_.size());
    std::vector<double> diagonal(size());
    for_each_variance(masks_, [&](std::size_t a, double variance, std::span<const double> known) {
      diagonal[a] = variance;
      std::copy(known.begin(), known.end(), factor[a].begin());
    });
    const ProductCovariance interactions = prior_.interactions();
    const auto times = [&](std::span<const double> x) {
      const std::vector<double> weights = combine_rows(basis, x);
      std::vector<double> image(size());
      for (std::size_t a = 0; a < size(); ++a) {
        image[a] = dot(basis[a], weights) + noise(masks_[a]) * x[a];
      }
      interactions.add_weighted(image, masks_, masks_, x);
      return image;
    };
    return solve_conjugate(times, {std::move(factor), std::move(diagonal)}, z);
  }

  Covariance prior_;
  Rules rules_;
  MaskTable masks_;
  std::vector<double> alpha_;
  Covariance::Combination explicit_part_;  // of the mean: all but the interactions
  Rules correction_;

  MaskTable factored_;
  Matrix factored_basis_;
  Whitener white_;
};

}  // namespace mobius::detail::fitting
