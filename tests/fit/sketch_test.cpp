#include <cmath>
#include <cstddef>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/explain/values.hpp>
#include <mobius/fit/distil/anchor.hpp>
#include <mobius/fit/distil/sketch.hpp>

#include "support/compare.hpp"
#include "support/synthetic.hpp"

namespace sketch_test {

using namespace mobius;
using namespace mobius::detail::fitting;

Sketch sketch_of(const Spectrum& truth) {
  detail::Random random(1);
  const Rules rules = to_rules(truth);
  Sketch sketch([&](const MaskTable& masks) { return evaluate_rules(rules, masks); }, truth.n(), 13,
                random);
  sketch.extract(1e-14, 10'000, {});
  return sketch;
}

TEST_CASE("a sketch finds the terms of a sparse function, from all masks or from codes") {
  const std::size_t n = GENERATE(10, 90);
  const Spectrum truth = support::low_degree(n, 40, 3, 5);
  Sketch sketch = sketch_of(truth);
  CHECK(sketch.loss() < 1e-12);
  CHECK(support::compare(to_spectrum(sketch.series().to_rules(), n), truth).largest < 1e-5);
}

TEST_CASE("anchoring sets the ends and the Shapley values, and reports what it moved") {
  Sketch sketch = sketch_of(support::low_degree(6, 25, 4, 6));
  Series& series = sketch.series();
  const Series before = series;
  const std::vector<double> wanted{1, 2, 3, -1, 0, 0.5};
  const double moved = pull_shapley(series, wanted, 1e9) + match_sum(series, 0, (2 + 7.5) / 2);
  const Spectrum spectrum = to_spectrum(series.to_rules(), 6);
  CHECK(std::abs(spectrum(Mask(6)) - 2) < 1e-6);
  CHECK(std::abs(spectrum(Mask::full(6)) - 7.5) < 1e-6);
  for (std::size_t i = 0; i < 6; ++i) CHECK(std::abs(shapley(spectrum)[i] - wanted[i]) < 1e-5);
  double distance = 0;
  for (std::size_t j = 0; j < series.size(); ++j) {
    distance += square(series.waves()[j].value - before.waves()[j].value);
  }
  CHECK(std::abs(moved - distance) < 1e-9);
}

}  // namespace sketch_test
