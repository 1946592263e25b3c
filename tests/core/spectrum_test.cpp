#include <mobius/core/spectrum.hpp>

#include <cmath>
#include <map>
#include <ranges>
#include <set>
#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/samples.hpp>

#include "support/synthetic.hpp"

using mobius::Mask;
using mobius::Spectrum;

TEST_CASE("A spectrum takes a set as any range of integers, in any order") {
  Spectrum s(5);
  s.add({0, 3}, 1.5);
  s.add(std::vector<std::size_t>{3, 0, 3}, 1);
  s.add({}, 7);
  CHECK(s.size() == 2);
  CHECK(s.coefficient(std::set<short>{0, 3}) == 2.5);
  CHECK(s.coefficient({}) == 7);
  CHECK(s.coefficient(std::views::iota(0, 2)) == 0);
  CHECK(s(Mask(5).set(0)) == 7);
  CHECK(s(Mask::full(5)) == 9.5);
}

TEST_CASE("A spectrum refuses bad features, values and masks, and stays as it was") {
  Spectrum s(5);
  s.add({1}, 1e308);
  const Spectrum before = s;
  CHECK_THROWS_AS(s.add({5}, 1), std::invalid_argument);
  CHECK_THROWS_AS(s.add({-1}, 1), std::invalid_argument);
  CHECK_THROWS_AS(s.add({std::int64_t{1} << 32}, 1), std::invalid_argument);
  CHECK_THROWS_AS(s.add({2}, std::nan("")), std::invalid_argument);
  CHECK_THROWS_AS(s.add({1}, 1e308), std::invalid_argument);
  CHECK_THROWS_AS(s.coefficient({5}), std::invalid_argument);
  CHECK_THROWS_AS(s(Mask(4)), std::invalid_argument);
  CHECK(s == before);
}

TEST_CASE("A spectrum agrees with a map through additions, cancellations and sorting") {
  support::Random random(1);
  Spectrum spectrum(7);
  std::map<std::vector<int>, double> reference;
  Mask mask(7);
  for (int step = 1; step <= 5000; ++step) {
    random.fill(mask);
    const double value = reference[mask.features()] == 0 ? step : -reference[mask.features()];
    spectrum.add(mask.features(), value);
    reference[mask.features()] += value;
    if (step % 700 == 0) spectrum.sort();
  }
  std::erase_if(reference, [](const auto& entry) { return entry.second == 0; });
  CHECK(spectrum.size() == reference.size());
  for (const auto& [features, value] : reference) CHECK(spectrum.coefficient(features) == value);
}

TEST_CASE("Evaluating many masks gives the same bits as one at a time") {
  const std::size_t n = GENERATE(0U, 5U, 64U, 130U);
  const Spectrum spectrum = support::rescaled(support::forest(n, 10, 4, 1), 0.1);
  const std::vector<Mask> masks = support::uniform_masks(n, 150, 2);
  std::vector<double> expected;
  expected.reserve(masks.size());
  for (const Mask& mask : masks) expected.push_back(spectrum(mask));
  CHECK(mobius::evaluate(spectrum, masks) == expected);
  CHECK_THROWS_AS(mobius::evaluate(Spectrum(n + 1), masks), std::invalid_argument);
}

TEST_CASE("Samples refuse a mask of the wrong size and a value that is not finite") {
  mobius::Samples samples(3);
  CHECK_THROWS_AS(samples.add(Mask(4), 1), std::invalid_argument);
  CHECK_THROWS_AS(samples.add(Mask(3), HUGE_VAL), std::invalid_argument);
  CHECK(samples.empty());
}
