// The inverse Cholesky factor W = L⁻¹ of a covariance K = L Lᵀ, so that K⁻¹ = Wᵀ W.
//
// By halves, which leaves nearly all of the work to matrix products:
//   W₁₁ from K₁₁,   L₂₁ = K₂₁ W₁₁ᵀ,   W₂₂ from K₂₂ - L₂₁ L₂₁ᵀ,   W₂₁ = -W₂₂ L₂₁ W₁₁.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/matrix.hpp>

namespace mobius::detail::fitting {

class Whitener {
 public:
  Whitener() = default;

  /// Reads the lower triangle of `covariance`.
  explicit Whitener(Matrix covariance) : factor_(std::move(covariance)) {
    double largest = 0;
    for (std::size_t i = 0; i < size(); ++i) largest = std::max(largest, factor_[i][i]);
    invert(factor_.all(), least_pivot * largest);
  }

  [[nodiscard]] std::size_t size() const { return factor_.rows(); }
  [[nodiscard]] Block<const double> factor() const { return factor_.all().lower(); }

  /// W x.
  [[nodiscard]] std::vector<double> whiten(std::span<const double> x) const {
    std::vector<double> white(size());
    for (std::size_t i = 0; i < size(); ++i) white[i] = dot(factor_[i].first(i + 1), x);
    return white;
  }

  /// W x for each row x.
  [[nodiscard]] Matrix whiten(const Matrix& rows) const {
    return product(rows.all(), factor().transposed());
  }

  /// K⁻¹ x.
  [[nodiscard]] std::vector<double> solve(std::span<const double> x) const {
    const std::vector<double> white = whiten(x);
    std::vector<double> solution(size());
    for (std::size_t i = 0; i < size(); ++i) {
      add_scaled(std::span(solution).first(i + 1), white[i], factor_[i]);
    }
    return solution;
  }

  [[nodiscard]] Matrix inverse() const { return gram(factor().transposed()); }

  [[nodiscard]] std::vector<double> inverse_diagonal() const {
    std::vector<double> diagonal(size());
    for (std::size_t i = 0; i < size(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) diagonal[j] += factor_[i][j] * factor_[i][j];
    }
    return diagonal;
  }

 private:
  /// A pivot below this share of the largest variance is rounding, and is raised to it.
  static constexpr double least_pivot = 1e-15;
  static constexpr std::size_t direct_size = 16;

  static void invert_directly(Block<double> k, double floor) {
    for (std::size_t i = 0; i < k.rows; ++i) {
      for (std::size_t j = i; j-- > 0;) {  // Row i of L; the rows above it already hold W.
        double sum = 0;
        for (std::size_t m = 0; m <= j; ++m) sum += k(i, m) * k(j, m);
        k(i, j) = sum;
      }
      double pivot = k(i, i);
      for (std::size_t j = 0; j < i; ++j) pivot -= k(i, j) * k(i, j);
      k(i, i) = 1 / std::sqrt(std::max(pivot, floor));
      for (std::size_t j = 0; j < i; ++j) {
        double sum = 0;
        for (std::size_t m = j; m < i; ++m) sum += k(i, m) * k(m, j);
        k(i, j) = -sum * k(i, i);
        k(j, i) = 0;
      }
    }
  }

  static void clear(Block<double> block) {
    for (std::size_t i = 0; i < block.rows; ++i) std::fill_n(&block(i, 0), block.cols, 0.0);
  }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the size.
  static void invert(Block<double> k, double floor) {
    if (k.rows <= direct_size) {
      invert_directly(k, floor);
      return;
    }
    const std::size_t head = (k.rows / 2 + direct_size - 1) / direct_size * direct_size;
    const std::size_t tail = k.rows - head;
    const Block<double> first = k.part(0, 0, head, head).lower();
    const Block<double> second = k.part(head, head, tail, tail).lower();
    const Block<double> below = k.part(head, 0, tail, head);
    const Block<double> spare = k.part(0, head, head, tail);  // Holds L₂₁ᵀ for a while.
    invert(first, floor);
    clear(spare);
    add_product(spare, 1.0, first, below.transposed());
    add_product(second, -1.0, spare.transposed(), spare);
    invert(second, floor);
    Matrix mixed = product(spare.transposed(), first);
    clear(spare);
    clear(below);
    add_product(below, -1.0, second, mixed.all());
  }

  Matrix factor_;
};

}  // namespace mobius::detail::fitting
