// Solves K α = z for a covariance that is too large to factor, by conjugate gradients.
//
// The preconditioner is K ≈ F Fᵀ + D, of low rank plus a diagonal, and is inverted by Woodbury's
// identity: with G = D^(-1/2) F, its inverse is D^(-1/2) (I - G (I + Gᵀ G)⁻¹ Gᵀ) D^(-1/2).
#pragma once

#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/algebra/whitener.hpp>

namespace mobius::detail::fitting {

class LowRankPlusDiagonal {
 public:
  LowRankPlusDiagonal(Matrix factor, std::vector<double> diagonal)
      : factor_(std::move(factor)), scales_(std::move(diagonal)) {
    for (std::size_t a = 0; a < scales_.size(); ++a) {
      scales_[a] = 1 / std::sqrt(scales_[a]);
      for (double& entry : factor_[a]) entry *= scales_[a];
    }
    Matrix core = gram(factor_.all().transposed());
    for (std::size_t j = 0; j < core.rows(); ++j) core[j][j] += 1;
    core_ = Whitener(std::move(core));
  }

  [[nodiscard]] std::vector<double> solve(std::vector<double> x) const {
    for (std::size_t a = 0; a < x.size(); ++a) x[a] *= scales_[a];
    const std::vector<double> inner = core_.solve(combine_rows(factor_, x));
    for (std::size_t a = 0; a < x.size(); ++a) x[a] = (x[a] - dot(factor_[a], inner)) * scales_[a];
    return x;
  }

 private:
  Matrix factor_;
  std::vector<double> scales_;
  Whitener core_;
};

using LinearMap = std::function<std::vector<double>(std::span<const double>)>;

inline std::vector<double> solve_conjugate(const LinearMap& times, const LowRankPlusDiagonal& near,
                                           std::vector<double> left) {
  // Predictions gain nothing from a residual that is far below their own error.
  const int most_steps = 40;
  const double enough = 1e-3;
  std::vector<double> solution(left.size());
  std::vector<double> direction = near.solve(left);
  double size = dot(left, direction);
  const double first_size = size;
  for (int step = 0; step < most_steps && size > enough * first_size; ++step) {
    const std::vector<double> image = times(direction);
    const double length = size / dot(direction, image);
    add_scaled(solution, length, direction);
    add_scaled(left, -length, image);
    std::vector<double> next = near.solve(left);
    const double next_size = dot(left, next);
    add_scaled(next, next_size / size, direction);
    direction = std::move(next);
    size = next_size;
  }
  return solution;
}

}  // namespace mobius::detail::fitting
