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

#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/algebra/whitener.hpp>
#include <mobius/fit/levels.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/fit/process/parameter.hpp>
#include <mobius/fit/process/product_kernel.hpp>
#include <mobius/fit/rules/rules.hpp>

namespace mobius::detail::fitting {

class Covariance {
 public:
  /// Only the most relevant features are in the product. The others interact through rules alone.
  static constexpr std::size_t most_interacting = 320;

  Covariance() = default;
  explicit Covariance(std::size_t n)
      : features_(n, Feature{.tilt = {0, 0.7 / std::sqrt(static_cast<double>(n))}}),
        bumps_(size_bumps(n)) {}

  /// σ², which may grow towards the empty and towards the full mask.
  [[nodiscard]] double noise(std::span<const std::uint64_t> mask) const {
    const std::array<double, 3> parts = noise_parts(mask);
    return noise_floor_ + parts[0] + parts[1] + parts[2];
  }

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

  /// For each mask, a row whose products with the others give k without its last two parts.
  [[nodiscard]] Matrix basis(const MaskTable& masks, const Rules& rules) const {
    const std::vector<double> scales = deviations();
    Matrix rows(masks.size(), scales.size() + rules.size() + 1);
    for (std::size_t a = 0; a < masks.size(); ++a) {
      describe(masks[a], rows[a]);
      for (std::size_t j = 0; j < scales.size(); ++j) rows[a][j] *= scales[j];
      rows[a].back() = 1;
    }
    const MaskTable columns = masks.transposed();
    for (std::size_t j = 0; j < rules.size(); ++j) {
      for_each_bit(where(columns, rules[j].conditions),
                   [&](std::size_t a) { rows[a][scales.size() + j] = rules[j].value; });
    }
    return rows;
  }

  struct Combination {
    Rules rules;
    std::vector<double> by_size;
  };

  /// The function whose coefficients on the columns of `basis` are `weights`.
  [[nodiscard]] Combination combine(std::vector<double> weights, Rules rules) const {
    const std::vector<double> scales = deviations();
    for (std::size_t j = 0; j < scales.size(); ++j) weights[j] *= scales[j];
    for (std::size_t j = 0; j < rules.size(); ++j) rules[j].value *= weights[scales.size() + j];
    double constant = weights.back();
    for (std::size_t i = 0; i < features_.size(); ++i) {
      constant -= weights[i];
      rules.push_back({{present(i)}, 2 * weights[i]});
    }
    std::vector<double> by_size;
    by_size.reserve(bumps_.rows());
    for (std::size_t size = 0; size < bumps_.rows(); ++size) {
      by_size.push_back(constant + dot(bumps_[size], std::span(weights).subspan(features_.size())));
    }
    return {std::move(rules), std::move(by_size)};
  }

  [[nodiscard]] Whitener whitener(const MaskTable& masks, const Rules& rules) const {
    Matrix k = interactions().between(masks, masks);
    const Matrix rows = basis(masks, rules);
    add_product(k.all().lower(), 1, rows.all(), rows.all().transposed());
    for (std::size_t a = 0; a < masks.size(); ++a) k[a][a] += noise(masks[a]);
    return Whitener(std::move(k));
  }

  /// On a plateau of f the likelihood grows without bound as the variance there vanishes, and the
  /// prior pays for that with wild swings elsewhere. A floor under σ² takes the reward away.
  void allow_for_plateaus(std::span<const double> values) {
    // About the share of the variance that rounding to so many levels adds.
    const auto levels = static_cast<double>(levels_of(values).values.size());
    noise_floor_ = has_few_levels(values) ? 1 / square(levels) : least_noise;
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

  /// One step uphill. `white` is this covariance's on `masks`.
  void climb(const MaskTable& masks, std::span<const double> z, const Whitener& white) {
    const std::size_t count = masks.size();
    std::vector<double> alpha = white.solve(z);
    // The overall scale has a closed form. It is set at once, and the slopes are taken there.
    const double scale = std::clamp(dot(alpha, z) / static_cast<double>(count), 0.25, 4.0);
    for (double& weight : alpha) weight /= std::sqrt(scale);

    Matrix signs(features_.size() + bumps_.cols(), count);  // The bumps follow the signs.
    std::vector<double> column(signs.rows());
    for (std::size_t a = 0; a < count; ++a) {
      describe(masks[a], column);
      for (std::size_t i = 0; i < signs.rows(); ++i) signs[i][a] = column[i];
    }
    const Matrix inverse = white.inverse();
    Matrix slopes = interactions().between(masks, masks);  // Becomes (ααᵀ - K⁻¹) ∘ that, halved.
    std::vector<double> row_sums(count);
    double total = 0;
    std::array<double, 3> noise_slopes{};
    for (std::size_t a = 0; a < count; ++a) {
      const std::span<double> row = slopes[a];
      row_sums[a] = (alpha[a] * dot(row, alpha) - dot(row, inverse[a])) / 2;
      total += row_sums[a];
      add_scaled(noise_slopes, (alpha[a] * alpha[a] - inverse[a][a]) / 2, noise_parts(masks[a]));
      for (std::size_t b = 0; b <= a; ++b) row[b] *= alpha[a] * alpha[b] - inverse[a][b];
      row[a] /= 2;
      std::fill(row.begin() + static_cast<std::ptrdiff_t>(a) + 1, row.end(), 0.0);
    }
    const Matrix mixed = product(signs.all(), slopes.all().lower());
    const Matrix white_signs = white.whiten(signs);

    const auto per_variance = [&](std::size_t i) {
      return (square(dot(signs[i], alpha)) - dot(white_signs[i], white_signs[i])) / 2;
    };
    double all_bumps = 0;
    for (std::size_t j = features_.size(); j < signs.rows(); ++j) all_bumps += per_variance(j);
    size_.climb(all_bumps * std::exp(size_.value()));
    std::vector<bool> interacts(features_.size());
    for (const std::size_t i : interacting()) interacts[i] = true;
    double all_main = 0;
    double all_decay = 0;
    for (std::size_t i = 0; i < features_.size(); ++i) {
      Feature& feature = features_[i];
      const double main = main_variance(feature) * per_variance(i);
      const double decays =
          interacts[i] ? decay(feature) * (dot(mixed[i], signs[i]) - total) / 2 : 0;
      if (interacts[i]) {
        feature.tilt.climb(dot(row_sums, signs[i]) - total * std::tanh(feature.tilt.value()));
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
  }

 private:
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
    constexpr std::size_t count = 11;
    const auto features = static_cast<double>(n);
    const auto place = [&](double size) {
      return std::asinh((size - features / 2) / std::sqrt(features));
    };
    Matrix bumps(n + 1, count);
    for (std::size_t size = 0; size <= n; ++size) {
      const double at = (1 + place(static_cast<double>(size)) / place(features)) * (count - 1) / 2;
      for (std::size_t j = 0; j < count; ++j) {
        bumps[size][j] = std::exp(-square(at - static_cast<double>(j)) / 2);
      }
    }
    return bumps;
  }

  /// Writes the signs of the features, then the bumps.
  void describe(std::span<const std::uint64_t> mask, std::span<double> out) const {
    for (std::size_t i = 0; i < features_.size(); ++i) out[i] = sign_at(mask, i);
    const std::span<const double> bumps = bumps_[count_bits(mask)];
    std::copy(bumps.begin(), bumps.end(), out.subspan(features_.size()).begin());
  }

  /// The prior deviations of the coefficients on what `describe` writes.
  [[nodiscard]] std::vector<double> deviations() const {
    std::vector<double> scales(features_.size() + bumps_.cols(), std::exp(size_.value() / 2));
    for (std::size_t i = 0; i < features_.size(); ++i) {
      scales[i] = std::sqrt(main_variance(features_[i]));
    }
    return scales;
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
