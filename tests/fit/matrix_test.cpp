#include <cmath>
#include <cstddef>
#include <limits>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/core/random.hpp>
#include <mobius/fit/algebra/inverse_factor.hpp>
#include <mobius/fit/algebra/product.hpp>
#include <mobius/fit/models/rules/stepwise.hpp>

namespace matrix_test {

using namespace mobius::detail;
using namespace mobius::detail::fitting;

Matrix random_matrix(std::size_t rows, std::size_t cols, Random& random) {
  Matrix matrix(rows, cols);
  for (double& entry : matrix.reshaped()) entry = random.normal();
  return matrix;
}

/// Against the definition, with and without a copy of the slab.
template <class T, int Bytes>
void check_products(std::size_t size, Random& random) {
  if (Bytes > widest_vector()) return;
  const MatrixOf<T> wide = random_matrix(size, 45, random).cast<T>();
  MatrixOf<T> triangle = random_matrix(size, size, random).cast<T>();
  for (std::size_t i = 0; i < size; ++i) triangle.row(i).tail(size - i - 1).setZero();
  std::vector<T> room(ProductKernel<T>::slab_rows * ProductKernel<T>::panel_depth);
  const auto check = [&](Strided<const T> a, Strided<const T> b) {
    for (T* copy : {room.data(), static_cast<T*>(nullptr)}) {
      MatrixOf<T> c = MatrixOf<T>::Zero(a.rows, b.cols);
      Target<Bytes>::template run<ProductKernel<T>>(strided<T>(c), T{1}, a, b, copy);
      double worst = 0;
      for (std::size_t ij = 0; ij < a.rows * b.cols; ++ij) {
        double sum = 0;
        for (std::size_t k = 0; k < a.cols; ++k) sum += a(ij / b.cols, k) * b(k, ij % b.cols);
        worst = std::max(worst, std::abs(sum - c(ij / b.cols, ij % b.cols)));
      }
      CHECK(worst < 1e4 * std::numeric_limits<T>::epsilon());
    }
  };
  for (const auto& factor : {strided<const T>(triangle, Shape::lower),
                             strided<const T>(triangle.transpose(), Shape::upper)}) {
    check(factor, strided<const T>(wide));
    check(strided<const T>(wide.transpose()), factor);
  }
}

TEST_CASE("matrix products match their definition at every width") {
  Random random(1);
  const std::size_t size = GENERATE(1, 7, 33, 490);
  check_products<double, no_vectors>(size, random);
#ifdef MOBIUS_HAS_WIDE_VECTORS
  check_products<double, 16>(size, random);
  check_products<double, 32>(size, random);
  check_products<double, 64>(size, random);
  check_products<float, 32>(size, random);
  check_products<float, 64>(size, random);
#endif
}

TEST_CASE("the inverse factor whitens, solves and inverts its covariance") {
  Random random(2);
  const std::size_t size = GENERATE(1, 16, 17, 250);
  const Matrix covariance = gram(random_matrix(size, 2 * size, random));
  const InverseFactor white(covariance);
  const Matrix identity = Matrix::Identity(size, size);
  const Matrix inverse = white.inverse().selfadjointView<Eigen::Lower>();
  CHECK((product(covariance, inverse) - identity).norm() < 1e-10);
  CHECK((white.whiten(product(white.matrix(), covariance)) - identity).norm() < 1e-10);
  CHECK((white.solve(covariance.col(0)).matrix() - identity.col(0)).norm() < 1e-10);
}

TEST_CASE("a singular covariance still has a finite factor") {
  CHECK(InverseFactor(Matrix::Ones(40, 40)).matrix().allFinite());
  CHECK(InverseFactor(Matrix::Zero(3, 3)).matrix().allFinite());
}

TEST_CASE("stepwise regression drops a false start and finds the true regressors") {
  Random random(4);
  Matrix rows = random_matrix(21, 200, random);
  rows.row(20) = 2 * rows.row(3) - rows.row(9);
  // The best single regressor, and of no use beside the true two.
  rows.row(0) = rows.row(20) + 0.6 * rows.row(0);
  Stepwise choice(gram(rows), {});
  const std::vector<double> costs(20, 10.0);
  choice.improve({.costs = costs, .most = 20, .observations = 200});
  for (std::size_t j = 0; j < 20; ++j) CHECK(choice.chosen(j) == (j == 3 || j == 9));
  CHECK(std::abs(choice.coefficient(3) - 2) < 1e-9);
  CHECK(std::abs(choice.coefficient(9) + 1) < 1e-9);
}

}  // namespace matrix_test
