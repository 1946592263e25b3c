// Shapley values and pairwise Shapley interactions (SII), as sums over masks.
//
// Either is Σ over the sizes s of the mean of c(x) f(x) over the masks x of that size, with
//
//   for feature i:     c = 1 / s  if it is present,  -1 / (n - s)  if it is absent;
//   for a pair i, j:   c = n / (s (s - 1))  if both are present,  -n / (s (n - s))  if one is,
//                      and  n / ((n - s) (n - s - 1))  if neither is.
//
// A complement has the opposite c for a feature, and the same c for a pair. So features see only
// the odd part f(x) - f(complement), and pairs only the even part f(x) + f(complement).
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include <mobius/core/result.hpp>
#include <mobius/fit/algebra/product.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/fit/models/rules/rules.hpp>

namespace mobius::detail::fitting {

inline bool has_pairs(std::size_t n) {
  return n >= 4 && n <= most_paired_features;
}

/// The indices of a function. Pair i > j is at (i, j); there are none unless `has_pairs`.
struct Indices {
  Array shapley;
  Matrix pairs;

  static Indices zero(std::size_t n) {
    const std::size_t paired = has_pairs(n) ? n : 0;
    return {Array::Zero(n), Matrix::Zero(paired, paired)};
  }

  Indices& operator+=(const Indices& other) {
    shapley += other.shapley;
    pairs += other.pairs;
    return *this;
  }
};

/// Indices with their variances.
struct Estimate {
  Indices value;
  Indices variance;

  /// For estimates whose errors are unrelated.
  Estimate& operator+=(const Estimate& other) {
    value += other.value;
    variance += other.variance;
    return *this;
  }
};

enum class Power : std::uint8_t { plain, squared };

/// `numerator / denominator` to the power; 0 for a case that cannot occur.
inline double coefficient(double numerator, double denominator, Power power) {
  const double ratio = denominator > 0 ? numerator / denominator : 0;
  return power == Power::squared ? square(ratio) : ratio;
}

/// For each feature, Σ c(x) · weight(x).
inline Array shapley_sums(const MaskTable& masks, Array weights, Power power = Power::plain) {
  const auto n = real(masks.width());
  double if_absent = 0;
  for (std::size_t a = 0; a < masks.size(); ++a) {
    const auto s = real(count_bits(masks[a]));
    if_absent += weights[a] * coefficient(-1, n - s, power);
    weights[a] *= coefficient(1, s, power) - coefficient(-1, n - s, power);
  }
  return feature_sums(masks, all_bits(masks.size()), weights) + if_absent;
}

/// Calls visit(first row, signs) for runs of masks, with a row of ±1 for each.
template <class Visit>
void for_each_block_of_signs(const MaskTable& masks, Visit visit) {
  constexpr std::size_t block = 384;
  MatrixOf<float> signs;
  for (std::size_t first = 0; first < masks.size(); first += block) {
    signs.resize(std::min(block, masks.size() - first), masks.width());
    for (Eigen::Index a = 0; a < signs.rows(); ++a)
      write_signs(masks[first + a], masks.width(), &signs(a, 0));
    visit(first, signs);
  }
}

/// For each pair, Σ c(x) · weight(x). In signs, c = c₀ + c₁ (sᵢ + sⱼ) + c₂ sᵢ sⱼ.
inline Matrix pair_sums(const MaskTable& masks, const Array& weights, Power power = Power::plain) {
  const auto n = real(masks.width());
  double constant = 0;
  Array linear(masks.size());
  Array quadratic(masks.size());
  for (std::size_t a = 0; a < masks.size(); ++a) {
    const auto s = real(count_bits(masks[a]));
    const double both = weights[a] * coefficient(n, s * (s - 1), power);
    const double one = weights[a] * coefficient(-n, s * (n - s), power);
    const double neither = weights[a] * coefficient(n, (n - s) * (n - s - 1), power);
    constant += (both + 2 * one + neither) / 4;
    linear[a] = (both - neither) / 4;
    quadratic[a] = (both - 2 * one + neither) / 4;
  }
  const Array own = 2 * feature_sums(masks, all_bits(masks.size()), linear) - linear.sum();
  Matrix sums = (own.replicate(1, own.size()).rowwise() + own.transpose()) + constant;
  const double unit = masks.size() > 0 ? quadratic.abs().maxCoeff() : 0;
  if (unit > 0) {
    for_each_block_of_signs(masks, [&](std::size_t first, const MatrixOf<float>& signs) {
      const ArrayOf<float> factors = (quadratic.segment(first, signs.rows()) / unit).cast<float>();
      const MatrixOf<float> scaled = factors.matrix().asDiagonal() * signs;
      sums += unit * product(signs.transpose(), scaled, {.c = Shape::lower}).cast<double>();
    });
  }
  return sums.triangularView<Eigen::StrictlyLower>();
}

/// The indices of a function that is `values` on these masks, and 0 on the others. `shares` is one
/// over the number of masks of each size.
inline Indices indices_of_points(const MaskTable& masks, const Array& values, const Array& shares) {
  const Array weights = values * gather(shares, masks.sizes());
  return {shapley_sums(masks, weights),
          has_pairs(masks.width()) ? pair_sums(masks, weights) : Matrix()};
}

/// Exactly: each is the chance that the rule's other conditions hold, at a uniformly random
/// density.
inline Indices indices_of(const Rules& rules, std::size_t n) {
  Indices indices = Indices::zero(n);
  for (const Rule& rule : rules) {
    const Conjunction& conditions = rule.conditions;
    const auto absences = real(count_absences(conditions));
    const double presences = real(conditions.size()) - absences;
    // a! b! / (a + b + 1)!, for what remains when so many conditions of each kind are set aside.
    const auto share = [&](double present, double absent) {
      const double a = presences - present;
      const double b = absences - absent;
      double chance = 1 / std::max(1.0, a + b + 1);
      for (int k = 1; k <= std::min(a, b); ++k) chance *= k / (std::max(a, b) + k);
      return rule.value * chance;
    };
    const std::array<double, 2> single{share(1, 0), -share(0, 1)};
    const std::array<double, 3> pair{share(2, 0), -share(1, 1), share(0, 2)};
    for (std::size_t k = 0; k < conditions.size(); ++k) {
      indices.shapley[feature_of(conditions[k])] += single[conditions[k] % 2];
      for (std::size_t l = 0; l < k && has_pairs(n); ++l) {
        indices.pairs.coeffRef(feature_of(conditions[k]), feature_of(conditions[l])) +=
            pair[conditions[k] % 2 + conditions[l] % 2];
      }
    }
  }
  return indices;
}

}  // namespace mobius::detail::fitting
