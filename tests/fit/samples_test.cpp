#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/explain/select.hpp>
#include <mobius/fit/fit.hpp>

#include "fit/functions.hpp"
#include "support/compare.hpp"
#include "support/synthetic.hpp"

namespace samples_test {

using namespace mobius;

template <class F>
Samples measure(const F& f, std::size_t n, int count, double density, std::uint64_t seed) {
  detail::Random random(seed);
  Samples samples(n);
  Mask mask(n);
  for (int i = 0; i < count; ++i) {
    random.fill(mask, density);
    samples.add(mask, f(mask));
  }
  return samples;
}

TEST_CASE("samples of any density give the terms of a sparse function") {
  const Spectrum truth = support::low_degree(25, 15, 2, 1);
  const Result result = fit(measure(truth, 25, 600, GENERATE(0.2, 0.5, 0.8), 1));
  CHECK(support::compare(result.spectrum, truth).within(1e-9));
  CHECK(result.status == Status::approximate);  // No check of all sizes was made.
  CHECK(result.r2 == 1);
  CHECK(result.queries == 600);
  CHECK(result.unmeasured.empty());
}

TEST_CASE("R² is honest for masks like the samples") {
  const double density = GENERATE(0.15, 0.5);
  const support::Network f = support::random_network(25, 1, "sigmoid");
  const Result result = fit(measure(f, 25, 400, density, 2));
  const Samples fresh = measure(f, 25, 3000, density, 3);
  const double error =
      1 - detail::r_squared(fresh.values(), evaluate(result.spectrum, fresh.masks()));
  CHECK(error < 0.2);
  CHECK(support::is_honest(result.r2, error));
}

TEST_CASE("repeats measure the noise, and cannot vouch for one another") {
  detail::Random random(4);
  Samples samples(30);
  for (const Mask& mask : support::uniform_masks(30, 200, 4)) {
    const double unrelated = random.normal();
    for (int repeat = 0; repeat < 5; ++repeat) samples.add(mask, unrelated + 0.1 * random.normal());
  }
  const Result result = fit(samples);
  CHECK(std::abs(result.noise - 0.1) < 0.01);
  CHECK(result.r2 < 0.2);
}

TEST_CASE("a replicated full factorial design gives its few real terms") {
  detail::Random random(5);
  const auto f = [&](const Mask& mask) {
    return 3 + mask[0] - 2.0 * mask[1] * mask[2] + 0.2 * random.normal();
  };
  const Result result = fit(measure(f, 4, 160, 0.5, 5));
  CHECK(std::abs(result.spectrum.coefficient({1, 2}) + 2) < 0.15);
  CHECK(std::abs(result.spectrum.coefficient({0}) - 1) < 0.15);
  CHECK(std::abs(result.r2 - 1 / 1.04) < 0.025);
}

TEST_CASE("features that never vary, or only together, are unmeasured") {
  Samples samples(12);
  for (Mask mask : support::uniform_masks(12, 100, 6)) {
    mask.set(0).reset(1).set(3, mask[2]).set(5, !mask[4]);
    samples.add(mask, 5.0 * mask[0] + 2.0 * mask[2] + 3.0 * mask[5] + mask[6] * mask[7]);
  }
  const Result result = fit(samples);
  CHECK(result.unmeasured == std::vector{0, 1, 2, 3, 4, 5});
  CHECK(result.status == Status::approximate);
  CHECK(detail::largest_error(samples.values(), evaluate(result.spectrum, samples.masks())) < 1e-9);
  CHECK(std::abs(result.spectrum.coefficient({2, 3}) - 2) < 1e-9);
  CHECK(result.shapley_error[0] > 1);
  CHECK(result.shapley_error[6] < 0.1);
}

TEST_CASE("a whole table with noise is measurements like any other") {
  detail::Random random(6);
  Samples samples(8);
  Mask mask(8);
  for (std::uint64_t word = 0; word < 256; ++word) {
    mask.assign_words([word](std::size_t) { return word; });
    samples.add(mask, mask[0] + 2.0 * mask[1] * mask[2] + 0.3 * random.normal());
  }
  const Result result = fit(samples);
  CHECK(result.status == Status::approximate);
  CHECK(std::abs(result.r2 - 1 / 1.09) < 0.03);
  const std::vector<Term> first = strongest(result.spectrum, 2);
  CHECK(first.at(0).features == std::vector{1, 2});
  CHECK(first.at(1).features == std::vector{0});
  CHECK(fit(samples, {}, {.tolerance = 0}).status == Status::exact);
}

TEST_CASE("a whole table is exact; one sample is a constant; none is an error") {
  const Spectrum truth = support::any_degree(4, 9, 1);
  const Result whole = fit(measure(truth, 4, 300, 0.5, 7));
  CHECK(whole.status == Status::exact);
  CHECK(support::compare(whole.spectrum, truth).within(1e-12));
  const Samples one = measure(truth, 4, 1, 1.0, 8);
  const Result single = fit(one);
  CHECK(single.spectrum.coefficient({}) == one.values()[0]);
  CHECK(single.unmeasured.size() == 4);
  CHECK_THROWS_AS(fit(Samples(4)), std::invalid_argument);
}

}  // namespace samples_test
