// The inverse Cholesky factor W = L⁻¹ of a covariance K = L Lᵀ, so that K⁻¹ = Wᵀ W.
//
// By halves, which leaves nearly all of the work to matrix products:
//   W₁₁ from K₁₁,   L₂₁ = K₂₁ W₁₁ᵀ,   W₂₂ from K₂₂ - L₂₁ L₂₁ᵀ,   W₂₁ = -W₂₂ L₂₁ W₁₁.
#pragma once

#include <cstddef>
#include <limits>
#include <utility>

#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/algebra/product.hpp>

namespace mobius::detail::fitting {

class InverseFactor {
 public:
  InverseFactor() = default;

  /// Reads the lower triangle of `covariance`.
  explicit InverseFactor(Matrix covariance) : factor_(std::move(covariance)) {
    if (factor_.size() > 0) invert(0, factor_.rows(), least_pivot * factor_.diagonal().maxCoeff());
  }

  /// W, with zeros above the diagonal.
  [[nodiscard]] const Matrix& matrix() const { return factor_; }

  /// W x for each row x.
  template <class Rows>
  [[nodiscard]] Matrix whiten(const Rows& rows) const {
    return product(rows, factor_.transpose(), {.b = Shape::upper});
  }

  /// K⁻¹ x.
  [[nodiscard]] Array solve(const Array& x) const {
    return times(factor_.transpose(), times(factor_, x));
  }

  /// K⁻¹, in the lower triangle.
  [[nodiscard]] Matrix inverse() const {
    return product(factor_.transpose(), factor_, {Shape::lower, Shape::upper, Shape::lower});
  }

 private:
  /// A pivot below this share of the largest variance is rounding, and is raised past it.
  static constexpr double least_pivot = 1e-15;
  static constexpr Eigen::Index direct_size = 16;
  using Corner = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic,
                               Eigen::RowMajor | Eigen::DontAlign, direct_size, direct_size>;

  void invert_directly(Eigen::Index first, Eigen::Index size, double floor) {
    auto k = factor_.block(first, first, size, size);
    Eigen::LLT<Corner> cholesky(size);
    for (double raise = floor + std::numeric_limits<double>::min();
         cholesky.compute(k).info() != Eigen::Success; raise *= 8) {
      k.diagonal().array() += raise;
    }
    const Corner& lower = cholesky.matrixLLT();
    k.setIdentity();
    for (Eigen::Index i = 0; i < size; ++i) {
      for (Eigen::Index j = 0; j < i; ++j) k.row(i) -= lower(i, j) * k.row(j);
      k.row(i) /= lower(i, i);
    }
  }

  // NOLINTNEXTLINE(misc-no-recursion): the depth is the logarithm of the size.
  void invert(Eigen::Index first, Eigen::Index size, double floor) {
    if (size <= direct_size) return invert_directly(first, size, floor);
    const Eigen::Index head = (size / 2 + direct_size - 1) / direct_size * direct_size;
    const Eigen::Index tail = size - head;
    auto upper_left = factor_.block(first, first, head, head);
    auto lower_right = factor_.block(first + head, first + head, tail, tail);
    auto below = factor_.block(first + head, first, tail, head);
    auto spare = factor_.block(first, first + head, head, tail);  // Holds L₂₁ᵀ for a while.
    invert(first, head, floor);
    spare.setZero();
    add_product(spare, 1, upper_left, below.transpose(), {.a = Shape::lower});
    add_product(lower_right, -1, spare.transpose(), spare, {.c = Shape::lower});
    invert(first + head, tail, floor);
    const Matrix mixed = product(spare.transpose(), upper_left, {.b = Shape::lower});
    spare.setZero();
    below.setZero();
    add_product(below, -1, lower_right, mixed, {.a = Shape::lower});
  }

  Matrix factor_;
};

}  // namespace mobius::detail::fitting
