// The prior of the Gaussian process, and the climb of its marginal likelihood. With sᵢ = ±1,
//
//   k(x, y) = 1 + Σ aᵢ sᵢ(x) sᵢ(y) + c h(|x|, |y|) + Σ vⱼ² φⱼ(x) φⱼ(y) + b Π kᵢ(xᵢ, yᵢ) + σ² [x =
//   y]
//
// for main effects, a smooth function of the size, rules φⱼ of value vⱼ, interactions of every
// order, and what is left. A factor kᵢ is exp(-θᵢ) where the masks differ and exp(±wᵢ) where they
// agree, over cosh wᵢ: θᵢ says how much feature i interacts, and wᵢ whether f varies more with it
// or without it. One relevance for each feature scales both aᵢ and θᵢ, so that either is evidence
// for the other.
//
// The slope of the log-likelihood along a parameter is tr((ααᵀ - K⁻¹) ∂K) / 2, with α = K⁻¹ z.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/inverse_factor.hpp>
#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/levels.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/fit/models/process/parameter.hpp>
#include <mobius/fit/models/process/product_kernel.hpp>
#include <mobius/fit/models/rules/rules.hpp>

namespace mobius::detail::fitting {

class Covariance {
 public:
  /// Only the most relevant features are in the product. The others interact through rules alone.
  static constexpr std::size_t most_interacting = 320;

  Covariance() = default;
  explicit Covariance(std::size_t n)
      : features_(n, Feature{.tilt = {0, 0.7 / std::sqrt(static_cast<double>(n))}}),
        bumps_(size_bumps(n)) {}

  [[nodiscard]] ProductCovariance interactions() const {
    std::vector<std::size_t> chosen = interacting();
    std::vector<ProductCovariance::Factor> factors;
    for (const std::size_t i : chosen) {
      const Feature& feature = features_[i];
      const double tilt = feature.tilt.value();
      const double norm = 1 / std::cosh(tilt);
      factors.push_back(
          {std::exp(-tilt) * norm, std::exp(-decay(feature)) * norm, std::exp(tilt) * norm});
    }
    return {std::exp(interactions_.value()), std::move(chosen), factors};
  }

  [[nodiscard]] InverseFactor factor(const MaskTable& masks, const Rules& rules) const {
    return factor(interactions().between(masks, masks, Shape::lower), masks, rules);
  }

  /// k(x, y) for each row x and column y, without the noise.
  [[nodiscard]] Matrix between(const MaskTable& rows, const MaskTable& cols,
                               const Rules& rules) const {
    Matrix k = interactions().between(rows, cols);
    add_product(k, 1, basis(rows, rules).transpose(), basis(cols, rules));
    return k;
  }

  /// k(x, x) for each mask.
  [[nodiscard]] Array variances(const MaskTable& masks, const Rules& rules) const {
    return interactions().variances(masks) +
           basis(masks, rules).colwise().squaredNorm().transpose().array() + noise(masks);
  }

  /// σ² for each mask.
  [[nodiscard]] Array noise(const MaskTable& masks) const {
    return tabulate(masks.size(), [&](std::size_t a) {
      const std::array<double, 3> parts = noise_parts(masks[a]);
      return noise_floor_ + parts[0] + parts[1] + parts[2];
    });
  }

  /// Σ k(x, y) α(y) over some masks y, without the product and the noise.
  struct ExplicitPart {
    Array main_effects;
    Array by_size;
    Rules rules;
  };

  [[nodiscard]] ExplicitPart combine(const MaskTable& masks, const Array& alpha,
                                     Rules rules) const {
    const Array weights = times(basis(masks, rules), alpha);
    const std::size_t n = features_.size();
    const Array scaled = weights.head(n + bump_count) * deviations();
    for (std::size_t j = 0; j < rules.size(); ++j) rules[j].value *= weights[n + bump_count + j];
    const double constant = alpha.sum() - scaled.head(n).sum();
    return {2 * scaled.head(n), constant + times(bumps_, scaled.tail(bump_count)),
            std::move(rules)};
  }

  /// On a plateau of f the likelihood grows without bound as the variance there vanishes, and the
  /// prior pays for that with wild swings elsewhere. A floor under σ² takes the reward away.
  void allow_for_plateaus(const Array& values) {
    // About the share of the variance that rounding to so many levels adds.
    noise_floor_ =
        has_few_levels(values) ? 1 / square(real(levels_of(values).values.size())) : least_noise;
  }

  void wake() {
    for (Parameter* global : {&main_, &size_, &interactions_, &decay_}) global->wake();
    for (Parameter& part : noise_) part.wake();
    for (Feature& feature : features_) {
      for (Parameter* own : {&feature.relevance, &feature.main, &feature.decay, &feature.tilt}) {
        own->wake();
      }
    }
  }

  /// One step uphill. Returns the factor on `masks` from before the step.
  InverseFactor climb(const MaskTable& masks, const Array& z, const Rules& rules) {
    const std::size_t count = masks.size();
    Matrix slopes =
        interactions().between(masks, masks, Shape::lower);  // Becomes (ααᵀ - K⁻¹) ∘ that, halved.
    InverseFactor white = factor(slopes, masks, rules);
    Array alpha = white.solve(z);
    // The overall scale has a closed form. It is set at once, and the slopes are taken there.
    const double scale = std::clamp((alpha * z).mean(), 0.25, 4.0);
    alpha /= std::sqrt(scale);

    const Matrix inverse = white.inverse();
    Array row_sums = Array::Zero(count);
    std::array<double, 3> noise_slopes{};
    for (std::size_t a = 0; a < count; ++a) {
      auto row = slopes.row(a).head(a + 1).transpose().array();
      row *= alpha[a] * alpha.head(a + 1) - inverse.row(a).head(a + 1).transpose().array();
      slopes(a, a) /= 2;
      slopes.row(a).tail(count - a - 1).setZero();
      row_sums[a] += row.sum() / 2;
      row_sums.head(a + 1) += row / 2;
      const std::array<double, 3> parts = noise_parts(masks[a]);
      for (std::size_t part = 0; part < parts.size(); ++part) {
        noise_slopes[part] += parts[part] * (square(alpha[a]) - inverse(a, a)) / 2;
      }
    }
    const double total = row_sums.sum();
    const Matrix signs = describe(masks);
    const Array mixed =
        product(signs, slopes, {.b = Shape::lower}).cwiseProduct(signs).rowwise().sum();
    const Array per_variance =
        (times(signs, alpha).square() - white.whiten(signs).rowwise().squaredNorm().array()) / 2;
    const Array leanings = times(signs, row_sums);

    size_.climb(per_variance.tail(bump_count).sum() * std::exp(size_.value()));
    std::vector<bool> interacts(features_.size());
    for (const std::size_t i : interacting()) interacts[i] = true;
    double all_main = 0;
    double all_decay = 0;
    for (std::size_t i = 0; i < features_.size(); ++i) {
      Feature& feature = features_[i];
      const double main = main_variance(feature) * per_variance[i];
      const double decays = interacts[i] ? decay(feature) * (mixed[i] - total) / 2 : 0;
      if (interacts[i]) {
        feature.tilt.climb(leanings[i] - total * std::tanh(feature.tilt.value()));
      }
      feature.relevance.climb(main + decays);
      feature.main.climb(main);
      feature.decay.climb(decays);
      all_main += main;
      all_decay += decays;
    }
    main_.climb(all_main);
    decay_.climb(all_decay);
    interactions_.climb(total);
    main_.shift(std::log(scale));
    interactions_.shift(std::log(scale));
    for (std::size_t part = 0; part < noise_.size(); ++part) {
      noise_[part].climb(noise_slopes[part]);
      noise_[part].shift(std::log(scale));
    }
    return white;
  }

 private:
  static constexpr std::size_t bump_count = 11;
  /// Keeps K invertible in double precision, as z has variance 1.
  static constexpr double least_noise = 1e-7;
  /// Beyond this, masks that differ in the feature are unrelated anyway.
  static constexpr double most_decay = 8;

  // All but the tilt are logarithms. The priors are wide, and were set on the benchmark.
  struct Feature {
    Parameter relevance{0, 1.5};
    Parameter main{0, 0.7};
    Parameter decay{0, 0.4};
    Parameter tilt;
  };

  /// Of σ², which may grow towards the empty and towards the full mask.
  [[nodiscard]] std::array<double, 3> noise_parts(std::span<const std::uint64_t> mask) const {
    const double lean =
        2 * static_cast<double>(count_bits(mask)) / static_cast<double>(features_.size()) - 1;
    const double reach = square(square(lean));
    return {std::exp(noise_[0].value()), lean < 0 ? reach * std::exp(noise_[1].value()) : 0,
            lean > 0 ? reach * std::exp(noise_[2].value()) : 0};
  }

  [[nodiscard]] std::vector<std::size_t> interacting() const {
    std::vector<double> relevances;
    relevances.reserve(features_.size());
    for (const Feature& feature : features_) relevances.push_back(feature.relevance.value());
    return largest(relevances, most_interacting);
  }

  [[nodiscard]] double main_variance(const Feature& feature) const {
    return std::exp(main_.value() + feature.relevance.value() + feature.main.value()) /
           static_cast<double>(features_.size());
  }

  /// For each size of mask, overlapping bumps: close where uniform masks lie, wider beyond.
  static Matrix size_bumps(std::size_t n) {
    const auto features = static_cast<double>(n);
    const auto place = [&](double size) {
      return std::asinh((size - features / 2) / std::sqrt(features));
    };
    Matrix bumps(n + 1, bump_count);
    for (std::size_t size = 0; size <= n; ++size) {
      const double at =
          (1 + place(static_cast<double>(size)) / place(features)) * (bump_count - 1) / 2;
      for (std::size_t j = 0; j < bump_count; ++j) {
        bumps(size, j) = std::exp(-square(at - static_cast<double>(j)) / 2);
      }
    }
    return bumps;
  }

  /// A column for each mask: the signs of the features, then the bumps.
  [[nodiscard]] Matrix describe(const MaskTable& masks) const {
    Matrix columns(features_.size() + bump_count, masks.size());
    for (std::size_t i = 0; i < features_.size(); ++i) {
      for (std::size_t a = 0; a < masks.size(); ++a) columns.coeffRef(i, a) = sign_at(masks[a], i);
    }
    for (std::size_t a = 0; a < masks.size(); ++a) {
      columns.col(a).tail(bump_count) = bumps_.row(count_bits(masks[a])).transpose();
    }
    return columns;
  }

  /// The prior deviations of the coefficients on the rows of `describe`.
  [[nodiscard]] Array deviations() const {
    return tabulate(features_.size() + bump_count, [&](std::size_t i) {
      return std::sqrt(i < features_.size() ? main_variance(features_[i])
                                            : std::exp(size_.value()));
    });
  }

  /// For each mask, a column whose products with the others give k without its last two parts.
  [[nodiscard]] Matrix basis(const MaskTable& masks, const Rules& rules) const {
    const Array scales = deviations();
    Matrix columns = Matrix::Zero(scales.size() + rules.size() + 1, masks.size());
    columns.topRows(scales.size()) = scales.matrix().asDiagonal() * describe(masks);
    const MaskTable by_feature = masks.transposed();
    for (std::size_t j = 0; j < rules.size(); ++j) {
      for_each_bit(where(by_feature, rules[j].conditions),
                   [&](std::size_t a) { columns(scales.size() + j, a) = rules[j].value; });
    }
    columns.bottomRows(1).setOnes();
    return columns;
  }

  /// `k` holds the product, and gains the other parts.
  [[nodiscard]] InverseFactor factor(Matrix k, const MaskTable& masks, const Rules& rules) const {
    const Matrix columns = basis(masks, rules);
    add_product(k, 1, columns.transpose(), columns, {.c = Shape::lower});
    k.diagonal().array() += noise(masks);
    return InverseFactor(std::move(k));
  }

  [[nodiscard]] double decay(const Feature& feature) const {
    const double exponent = decay_.value() + feature.relevance.value() + feature.decay.value();
    return std::min(most_decay, std::exp(exponent) / static_cast<double>(features_.size()));
  }

  Parameter main_{-1.5, 3};
  Parameter size_{-3, 3};
  Parameter interactions_{-0.5, 3};
  Parameter decay_{0.7, 2};
  std::array<Parameter, 3> noise_{{{-4, 4}, {-2, 3}, {-2, 3}}};
  double noise_floor_ = least_noise;
  std::vector<Feature> features_;
  Matrix bumps_;
};

}  // namespace mobius::detail::fitting
