#include <cmath>
#include <cstddef>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/explain/interactions.hpp>
#include <mobius/fit/distil/anchor.hpp>
#include <mobius/fit/distil/sketch.hpp>
#include <mobius/fit/population.hpp>

#include "support/compare.hpp"
#include "support/synthetic.hpp"

namespace distil_test {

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

TEST_CASE(
    "anchoring sets the ends and the indices, at no cost on uniform masks beyond its allowance") {
  constexpr std::size_t n = 30;
  const double allowance = GENERATE(0.0, 0.01);
  Sketch sketch = sketch_of(support::low_degree(n, 200, 4, 6));
  const Rules before = sketch.series().to_rules();
  const Spectrum wanted = support::low_degree(n, 50, 3, 7);
  const Anchors anchors{.indices = {indices_of(to_rules(wanted), n), Indices::zero(n)},
                        .none = 0.3,
                        .all = 0.3 + wanted(Mask::full(n)) - wanted(Mask(n)),
                        .error = 1,
                        .variance = 1};
  Rules rules = before;
  Anchoring anchoring(rules, anchors, n);
  anchoring.move_waves(sketch.series(), allowance);
  anchoring.match_none(Array::Ones(n));
  anchoring.match_total();
  anchoring.mend_indices();

  const Spectrum spectrum = to_spectrum(rules, n);
  CHECK(std::abs(spectrum(Mask(n)) - 0.3) < 1e-9);
  CHECK(std::abs(spectrum(Mask::full(n)) - *anchors.all) < 1e-8);
  const Interactions found = interactions(spectrum, Index::sii, 2);
  const Interactions expected = interactions(wanted, Index::sii, 2);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j)
      REQUIRE(std::abs(found.coefficient({i, j}) - expected.coefficient({i, j})) < 1e-8);
  }
  detail::Random random(2);
  const MaskTable masks = Population(n, Weighting::uniform).draw(20'000, random);
  const double moved =
      (evaluate_rules(rules, masks) - evaluate_rules(before, masks)).square().mean();
  CHECK(moved < 2 * allowance + 0.02);
}

}  // namespace distil_test
