#include <cmath>
#include <cstddef>
#include <vector>

#include <Eigen/Cholesky>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/core/random.hpp>
#include <mobius/fit/algebra/conjugate.hpp>
#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/algebra/whitener.hpp>
#include <mobius/fit/rules/stepwise.hpp>

namespace matrix_test {

using namespace mobius::detail;
using namespace mobius::detail::fitting;

Matrix random_matrix(std::size_t rows, std::size_t cols, Random& random) {
  Matrix matrix(rows, cols);
  for (std::size_t i = 0; i < rows; ++i) {
    for (double& entry : matrix[i]) entry = random.normal();
  }
  return matrix;
}

/// The largest difference between c and a · b by its definition.
double product_error(Block<const double> c, Block<const double> a, Block<const double> b) {
  double worst = 0;
  for (std::size_t i = 0; i < c.rows; ++i) {
    for (std::size_t j = 0; j < c.cols; ++j) {
      double sum = 0;
      for (std::size_t k = 0; k < a.cols; ++k) sum += a(i, k) * b(k, j);
      worst = std::max(worst, std::abs(sum - c(i, j)));
    }
  }
  return worst;
}

template <int Bytes>
void check_products(std::size_t size, Random& random) {
  if (Bytes > widest_vector()) return;
  const Matrix wide = random_matrix(size, 45, random);
  Matrix triangle = random_matrix(size, size, random);
  for (std::size_t i = 0; i < size; ++i) {
    for (std::size_t j = i + 1; j < size; ++j) triangle[i][j] = 0;
  }
  const auto check = [](Block<const double> a, Block<const double> b) {
    Matrix c(a.rows, b.cols);
    Target<Bytes>::template run<ProductKernel>(c.all(), 1.0, a, b);
    CHECK(product_error(c.all(), a, b) < 1e-11);
  };
  for (const Block<double> factor : {triangle.all().lower(), triangle.all().lower().transposed()}) {
    check(factor, wide.all());
    check(wide.all().transposed(), factor);
  }
}

TEST_CASE("matrix products match their definition at every width") {
  Random random(1);
  const std::size_t size = GENERATE(1, 7, 33, 490);
  check_products<no_vectors>(size, random);
#ifdef MOBIUS_HAS_WIDE_VECTORS
  check_products<16>(size, random);
  check_products<32>(size, random);
  check_products<64>(size, random);
#endif
}

TEST_CASE("a whitener inverts its covariance") {
  Random random(2);
  const std::size_t size = GENERATE(0, 1, 16, 17, 150);
  const Matrix covariance = gram(random_matrix(size, 2 * size, random).all());
  const Whitener white(covariance);
  Matrix identity(size, size);
  for (std::size_t i = 0; i < size; ++i) identity[i][i] = 1;
  const Matrix inverse = white.inverse();
  CHECK(product_error(identity.all(), covariance.all(), inverse.all()) < 1e-10);
  for (std::size_t i = 0; i < size; ++i) {
    CHECK(std::abs(white.solve(covariance[i])[i] - 1) < 1e-10);
    CHECK(std::abs(white.inverse_diagonal()[i] - inverse[i][i]) < 1e-12);
  }
}

TEST_CASE("a whitener is the inverse of Eigen's Cholesky factor") {
  Random random(5);
  constexpr int size = 90;
  const Matrix covariance = gram(random_matrix(size, 2 * size, random).all());
  const Eigen::MatrixXd copy =
      Eigen::MatrixXd::NullaryExpr(size, size, [&](Eigen::Index i, Eigen::Index j) {
        return covariance.all()(static_cast<std::size_t>(i), static_cast<std::size_t>(j));
      });
  const Eigen::MatrixXd expected =
      copy.llt().matrixL().solve(Eigen::MatrixXd::Identity(size, size));
  const Whitener white(covariance);
  double worst = 0;
  for (int i = 0; i < size * size; ++i)
    worst = std::max(worst,
                     std::abs(white.factor()(i / size, i % size) - expected(i / size, i % size)));
  CHECK(worst < 1e-12);
}

TEST_CASE("an exact preconditioner solves a system in one step") {
  Random random(3);
  const Matrix factor = random_matrix(60, 5, random);
  std::vector<double> diagonal;
  Matrix system = gram(factor.all());
  for (std::size_t i = 0; i < 60; ++i) system[i][i] += diagonal.emplace_back(1 + random.uniform());
  int steps = 0;
  const auto times = [&](std::span<const double> x) {
    ++steps;
    return combine_rows(system, x);
  };
  const std::vector<double> solution =
      solve_conjugate(times, {factor, diagonal}, {system[7].begin(), system[7].end()});
  CHECK(steps == 1);
  for (std::size_t i = 0; i < 60; ++i) CHECK(std::abs(solution[i] - (i == 7 ? 1 : 0)) < 1e-10);
}

TEST_CASE("stepwise regression drops a false start and finds the true regressors") {
  Random random(4);
  Matrix rows = random_matrix(21, 200, random);
  for (std::size_t a = 0; a < 200; ++a) {
    // The first is the best single regressor, and of no use beside the true two.
    rows[0][a] = 2 * rows[3][a] - rows[9][a] + 0.3 * rows[0][a];
    rows[20][a] = 2 * rows[3][a] - rows[9][a];
  }
  Stepwise choice(gram(rows.all()), {});
  const std::vector<double> costs(20, 10.0);
  choice.improve({.costs = costs, .most = 20, .observations = 200});
  for (std::size_t j = 0; j < 20; ++j) CHECK(choice.chosen(j) == (j == 3 || j == 9));
  CHECK(std::abs(choice.coefficient(3) - 2) < 1e-9);
  CHECK(std::abs(choice.coefficient(9) + 1) < 1e-9);
}

}  // namespace matrix_test
