#include <cstddef>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include "demo/model.hpp"

TEST_CASE("the demo's evaluator gives the log-odds that XGBoost gave", "[demo]") {
  const demo::Model model = demo::load_model();
  const auto expected = demo::read_file("rows.json").at("log_odds").get<std::vector<double>>();
  REQUIRE(model.rows.size() >= 100);
  REQUIRE(expected.size() == model.rows.size());
  for (std::size_t row = 0; row < expected.size(); ++row) {
    // XGBoost adds its 100 leaves in single precision.
    CHECK_THAT(model(model.rows[row]), Catch::Matchers::WithinAbs(expected[row], 1e-5));
  }
}

TEST_CASE("the demo's f runs from the baseline to the row", "[demo]") {
  const demo::Model model = demo::load_model();
  const auto f = model.masked(3);
  CHECK(f(mobius::Mask(model.names.size())) == model(model.baseline));
  CHECK(f(mobius::Mask::full(model.names.size())) == model(model.rows[3]));
}
