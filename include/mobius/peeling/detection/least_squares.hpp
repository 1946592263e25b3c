// The values of terms whose features are known: weighted least squares over any set of bins.
//
// Eigen's conjugate gradients solve AᵀA x = Aᵀu, where A has a column of length 1 for each term.
// Neither matrix is formed: A would take twelve times the bytes of the signatures, and AᵀA is dense
// where many terms share a bin.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <mobius/kernel/eigen.hpp>

#include <Eigen/IterativeLinearSolvers>

#include <mobius/peeling/detection/vectors.hpp>

namespace mobius::detail::smt {
class LeastSquares;
}

/// Eigen takes an operator without entries for a sparse matrix. The solver makes aligned vectors of
/// this scalar; long double keeps them apart from code that another -march has vectorised.
template <>
struct Eigen::internal::traits<mobius::detail::smt::LeastSquares>
    : traits<SparseMatrix<long double>> {};

namespace mobius::detail::smt {

class LeastSquares : public Eigen::EigenBase<LeastSquares> {
 public:
  /// Values and deviations enter in multiples of `unit`, so that no square leaves a double's range.
  LeastSquares(std::size_t terms, double unit) : unit_(unit), information_(Vector::Zero(terms)) {}

  /// Adds a bin: what the terms leave of its values, and the standard deviation of those.
  void add_bin(std::span<const double> residual, double deviation) {
    bins_.push_back({residual, (unit_ / deviation) * (unit_ / deviation)});
  }

  /// Puts term k in the bin that was added last.
  void add_term(std::size_t k, peeling::Signature shows) {
    information_[k] += bins_.back().weight * times_shown(shows);
    bins_.back().terms.emplace_back(k, std::move(shows));
  }

  /// The standard error of a term's value, were the other values known. Infinite if it is unseen.
  [[nodiscard]] double standard_error(std::size_t k) const {
    return unit_ / std::sqrt(information_[k]);
  }

  /// The change in each value, to within `accuracy` standard errors. Not inlined, so that one
  /// unit's code both allocates and frees the solver's vectors.
  [[nodiscard]] EIGEN_DONT_INLINE Vector solve(double accuracy) const {
    const Wide gradient =
        correlate([&](const Rows& bin, Vector& values) { values = view(bin.residual) / unit_; });
    if ((gradient.array().abs() <= accuracy).all()) return Vector::Zero(rows());
    Eigen::ConjugateGradient<LeastSquares, Eigen::Lower | Eigen::Upper,
                             Eigen::IdentityPreconditioner>
        solver(*this);
    solver.setMaxIterations(most_steps).setTolerance(accuracy / gradient.norm());
    const Wide change = solver.solve(gradient);
    return unit_ * scales() * change.array().cast<double>();
  }

  // What Eigen asks of the matrix AᵀA.
  using Scalar = long double;
  using RealScalar = Scalar;
  using StorageIndex = int;
  using Wide = Eigen::Matrix<Scalar, Eigen::Dynamic, 1, Eigen::DontAlign>;
  static constexpr int ColsAtCompileTime = Eigen::Dynamic;
  static constexpr int MaxColsAtCompileTime = Eigen::Dynamic;
  static constexpr bool IsRowMajor = false;
  [[nodiscard]] Eigen::Index rows() const { return information_.size(); }
  [[nodiscard]] Eigen::Index cols() const { return rows(); }

  template <class X>
  Wide operator*(const Eigen::MatrixBase<X>& x) const {
    const Vector scaled = scales() * x.array().template cast<double>();
    return ridge * x + correlate([&](const Rows& bin, Vector& values) {
             values.setZero(bin.residual.size());
             for (const auto& [k, shows] : bin.terms) values += scaled[k] * column(shows);
           });
  }

 private:
  static constexpr int most_steps = 40;   // random signatures need about ten
  static constexpr Scalar ridge = 1e-14;  // keeps the solution finite where signatures coincide

  struct Rows {
    std::span<const double> residual;
    double weight;
    std::vector<std::pair<std::size_t, peeling::Signature>> terms{};
  };

  /// What gives each column the length 1.
  [[nodiscard]] Vector scales() const { return (information_ > 0).select(information_.rsqrt(), 0); }

  /// Aᵀv, where fill(bin, values) gives each bin's part of v.
  template <class Fill>
  [[nodiscard]] Wide correlate(Fill fill) const {
    Vector sums = Vector::Zero(rows());
    Vector values;
    for (const Rows& bin : bins_) {
      fill(bin, values);
      for (const auto& [k, shows] : bin.terms)
        sums[k] += bin.weight * (values * column(shows)).sum();
    }
    return (scales() * sums).cast<Scalar>();
  }

  double unit_;
  Vector information_;
  std::vector<Rows> bins_;
};

}  // namespace mobius::detail::smt
