#include <cmath>
#include <stdexcept>

#include <catch2/catch_test_macros.hpp>

#include <mobius/fit/fit.hpp>

#include "fit/functions.hpp"
#include "support/synthetic.hpp"

namespace curve_test {

using namespace mobius;

TEST_CASE("the curve of a small spectrum matches its values by hand") {
  Spectrum spectrum(3);
  spectrum.add({0}, 2);
  spectrum.add({0, 1, 2}, 1);
  const FaithfulnessCurve curve = faithfulness_curve(spectrum);
  // The variance is 87/64. The best single term is 9/4 x0, which leaves 3/32.
  REQUIRE(curve.points.size() == 2);
  CHECK(std::abs(curve.points[0].r2 - (1 - 6.0 / 87)) < 1e-9);
  CHECK(curve.points[1].r2 == 1);
  // Banzhaf values leave the four Fourier terms of ±1/8; Shapley values are off in the rest too.
  CHECK(std::abs(curve.banzhaf_r2 - (1 - 4.0 / 87)) < 1e-9);
  CHECK(std::abs(curve.shapley_r2 - (1 - (4 + 9 + 1.0 / 3) / 87)) < 1e-9);
}

TEST_CASE("the curve of a fit rises, and foretells max_terms") {
  const support::Network f = support::random_network(14, 3, "sigmoid");
  const Result full = transform(f, 14, Fit{}, {.budget = 300});
  const FaithfulnessCurve curve = faithfulness_curve(full, 30);
  for (std::size_t i = 1; i < curve.points.size(); ++i) {
    CHECK(curve.points[i].terms > curve.points[i - 1].terms);
    CHECK(curve.points[i].r2 >= curve.points[i - 1].r2);
  }
  REQUIRE(curve.points.back().terms == 30);
  CHECK(curve.points.back().r2 < full.r2);
  CHECK(curve.points.back().r2 > curve.banzhaf_r2);
  const Result brief = transform(f, 14, Fit{.max_terms = 30}, {.budget = 300});
  CHECK(std::abs(brief.r2 - curve.points.back().r2) < 0.01);
}

TEST_CASE("curves of constants, and bad counts") {
  Spectrum constant(5);
  CHECK(faithfulness_curve(constant).points.back().r2 == 1);
  constant.add({}, 4);
  CHECK(faithfulness_curve(constant).banzhaf_r2 == 1);
  CHECK(faithfulness_curve(Spectrum(0)).shapley_r2 == 1);
  CHECK_THROWS_AS(faithfulness_curve(constant, 0), std::invalid_argument);
  CHECK_THROWS_AS(faithfulness_curve(constant, 1'000'000), std::invalid_argument);
}

TEST_CASE("an offset or a scale does not change a curve") {
  const Spectrum trees = support::forest(25, 6, 3, 1);
  const double plain = faithfulness_curve(trees, 12).points.back().r2;
  CHECK(std::abs(faithfulness_curve(support::rescaled(trees, 1e-200), 12).points.back().r2 -
                 plain) < 0.01);
  CHECK(std::abs(faithfulness_curve(support::rescaled(trees, 1, 1e9), 12).points.back().r2 -
                 plain) < 0.05);
}

}  // namespace curve_test
