// Rounding, noise and overflow are not reported as interactions.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/mobius.hpp>

#include "support/compare.hpp"
#include "support/data.hpp"
#include "support/methods.hpp"
#include "support/shared.hpp"
#include "support/synthetic.hpp"

namespace rounding {

using mobius::Mask;
using mobius::Result;
using mobius::Spectrum;
using mobius::Status;

Spectrum ramp(std::size_t n, double offset = 0.3) {
  Spectrum line(n);
  line.add({}, offset);
  for (std::size_t i = 0; i < n; ++i) line.add({i}, 0.21 + 0.13 * static_cast<double>(i));
  return line;
}

double to_digits(double value, int digits) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(std::nearbyint(std::ldexp(fraction, digits)), exponent - digits);
}

std::vector<support::NamedMethod> methods_for(std::size_t n) {
  std::vector methods{support::plain(), support::named("Search", mobius::Search{})};
  if (n <= 12) methods.push_back(support::named("Dense", mobius::Dense{}));
  return methods;
}

/// In single precision at an offset of 1,000, where an ulp is 6e-5.
void check_sunken(const Spectrum& truth) {
  const auto search = [&](double offset) {
    const auto f = [&](std::span<const Mask> masks, std::span<double> out) {
      support::batched(truth)(masks, out);
      for (double& value : out) value = static_cast<float>(value + offset);
    };
    return mobius::transform(f, truth.n(), mobius::Search{}, {.budget = 40'000});
  };
  const Result result = search(1000);
  CHECK(result.status == Status::exact);
  CHECK(result.queries < 3 * search(0).queries / 2);
  const auto difference = support::compare(result.spectrum, support::rescaled(truth, 1, 1000));
  CHECK(difference.missing > 0);
  CHECK(difference.largest < 0.005);
  CHECK(difference.spurious < truth.size() / 50);
}

TEST_CASE("Rounding to bfloat16 or float16 gives no terms") {
  const int digits = GENERATE(8, 11);
  Spectrum truth = ramp(GENERATE(10U, 30U), GENERATE(0.3, -4.0));
  if (GENERATE(false, true)) truth.add({2, 3, 7}, -1.3);
  const auto f = [&](const Mask& mask) { return to_digits(truth(mask), digits); };
  for (const support::NamedMethod& method : methods_for(truth.n())) {
    CAPTURE(method.name, digits, truth.n(), truth.size());
    const Result result = method.run(f, truth.n(), {});
    CHECK(result.status == Status::exact);
    CHECK(support::compare(result.spectrum, truth).within(std::ldexp(16.0, -digits)));
  }
}

TEST_CASE("A whole table shows half precision also within one power of two") {
  const Spectrum truth = ramp(10, 20);
  const auto f = [&](const Mask& mask) { return to_digits(truth(mask), 11); };
  for (const support::NamedMethod& method : methods_for(10)) {
    CAPTURE(method.name);
    CHECK(support::compare(method.run(f, 10, {}).spectrum, truth).within(0.02));
  }
}

TEST_CASE("Counts and short fractions that fit half precision keep every term") {
  const double unit = GENERATE(1.0, 0.125, 1.0 / 256);
  const std::size_t n = GENERATE(10U, 40U);
  const Spectrum counts = support::low_degree(n, 60, 3, 1, support::Values::signs);
  const Spectrum truth = support::rescaled(counts, unit, unit * GENERATE(200, 250, 1500));
  for (const support::NamedMethod& method : methods_for(n)) {
    CAPTURE(method.name, unit, n);
    CHECK(support::compare(method.run(truth, n, {}).spectrum, truth).within(0));
  }
}

TEST_CASE("A float with a few values keeps terms of a few ulps") {
  const auto f = [](const Mask& m) {
    return 1000.1F + (m[0] ? 1e-4F : 0) + (m[1] && m[2] ? 1e-3F : 0);
  };
  const std::size_t n = GENERATE(4U, 30U);
  for (const support::NamedMethod& method : support::exact_methods(n, {.sparsity = 10})) {
    CAPTURE(method.name, n);
    const Result result = method.run(f, n, {});
    CHECK(result.status == Status::exact);
    CHECK(result.spectrum.coefficient({0}) > 0);
  }
}

TEST_CASE("The plain call finds a float model that is averaged over a background") {
  const std::size_t n = GENERATE(16U, 40U);
  const std::size_t rows = GENERATE(7U, 200U);
  support::Random random(n + rows);
  const auto draw = [&] { return static_cast<float>(random.normal()); };
  std::vector<float> weights(n);
  std::vector<float> row(n);
  std::vector<float> background(rows * n);
  for (auto* values : {&weights, &row, &background}) std::ranges::generate(*values, draw);
  const auto f = [&](const Mask& mask) {
    double sum = 0;
    for (std::size_t r = 0; r < rows; ++r) {
      const auto x = [&](std::size_t i) { return mask[i] ? row[i] : background[r * n + i]; };
      float y = x(0) * x(1);
      for (std::size_t i = 0; i < n; ++i) y += weights[i] * x(i);
      sum += y;
    }
    return sum / static_cast<double>(rows);
  };
  const Result result = mobius::transform(f, n, {.budget = 1500});
  CAPTURE(n, rows);
  CHECK(result.status == Status::exact);
  CHECK(result.spectrum.size() == n + 2);
}

TEST_CASE("Terms that sink into the rounding do not prolong a search") {
  Spectrum truth = support::rescaled(support::forest(60, 30, 4, 1), 0.05);
  for (const auto& term : support::forest(60, 10, 4, 2))
    truth.add(term.features, 3e-4 * term.value);
  check_sunken(truth);
}

TEST_CASE("Nor do those of a real boosted model") {
  check_sunken(support::read_terms(support::data_or_skip("spectra") / "tree-crime-xgboost.terms"));
}

TEST_CASE("Noise is noticed also where all 2^n masks just fit the budget") {
  Spectrum truth = support::rescaled(ramp(8), 3);
  truth.add({3, 7}, 3);
  support::Random random(1);
  const auto f = [&](const Mask& mask) { return truth(mask) + 0.3 * random.normal(); };
  const std::int64_t budget = GENERATE(256, 258);
  for (const support::NamedMethod& method : methods_for(8)) {
    CAPTURE(method.name, budget);
    const Result result = method.run(f, 8, {.budget = budget});
    CHECK(result.status == Status::approximate);
    CHECK(result.r2 < 0.999);
    CHECK(result.r2 > 0.9);
    CHECK(result.noise > (budget == 256 ? 0.24 : 0));
    CHECK(result.noise < (budget == 256 ? 0.36 : 1));
  }
}

TEST_CASE("A rough f that repeats its answers is exact, and so is a smooth one without repeats") {
  const Spectrum line = support::rescaled(ramp(8), 3);
  const auto rough = [&](const Mask& mask) {
    return line(mask) + 0.3 * support::Random(mask.words()[0]).normal();
  };
  const auto smooth = [&](const Mask& mask) { return std::tanh(line(mask) / 4 - 2); };
  for (const support::NamedMethod& method : methods_for(8)) {
    CAPTURE(method.name);
    CHECK(method.run(rough, 8, {.budget = 258}).status == Status::exact);
    CHECK(method.run(smooth, 8, {.budget = 256}).status == Status::exact);
  }
}

TEST_CASE("Values whose differences overflow are an error") {
  const std::size_t n = GENERATE(2U, 30U);
  const auto step = [](const Mask& mask) { return mask[0] ? 9e307 : -9e307; };
  const auto either = [](const Mask& mask) { return mask[0] != mask[1] ? 1.5e308 : 0.0; };
  for (const support::NamedMethod& method : support::all_methods(n, {.sparsity = 5})) {
    CAPTURE(method.name, n);
    CHECK_THROWS_AS(method.run(step, n, {}), mobius::AnswerError);
  }
  for (const support::NamedMethod& method : methods_for(n)) {
    CAPTURE(method.name, n);
    CHECK_THROWS_AS(method.run(either, n, {}), mobius::AnswerError);
  }
}

}  // namespace rounding
