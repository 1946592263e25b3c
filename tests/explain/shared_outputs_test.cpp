#include <mobius/explain/shared_outputs.hpp>

#include <atomic>
#include <span>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <mobius/dense/dense.hpp>
#include <mobius/explain/maskers/rows.hpp>
#include <mobius/query/entry.hpp>

#include "support/synthetic.hpp"

TEST_CASE("ten outputs cost one inference a mask") {
  std::vector<mobius::Spectrum> classes;
  classes.reserve(10);
  for (int k = 0; k < 10; ++k)
    classes.push_back(support::low_degree(8, 12, 3, k, support::Values::signs));
  std::atomic<int> calls = 0;
  const auto model = [&](const mobius::Mask& mask) {
    ++calls;
    std::vector<double> scores(classes.size());
    for (std::size_t k = 0; k < scores.size(); ++k) scores[k] = classes[k](mask);
    return scores;
  };
  mobius::SharedOutputs shared(model, 8, 10);
  for (int k = 0; k < 10; ++k) {
    const auto result =
        mobius::transform(shared.output(k), 8, mobius::Dense{}, {.threads = 3, .max_batch = 7});
    CHECK(result.spectrum == classes[k]);
  }
  CHECK(calls == 256);
  CHECK(shared.inferences() == 256);

  const mobius::Samples samples = shared.samples(4);
  REQUIRE(samples.size() == 256);
  for (std::size_t i = 0; i < samples.size(); ++i)
    REQUIRE(samples.values()[i] == classes[4](samples.masks()[i]));
  CHECK_THROWS_AS(shared.output(10), std::invalid_argument);
}

TEST_CASE("a masker with several outputs is shared") {
  const auto model = [](std::span<const double> rows, std::span<double> out) {
    for (std::size_t i = 0; i < rows.size(); i += 2) {
      out[i] = rows[i] + rows[i + 1];
      out[i + 1] = rows[i] * rows[i + 1];
    }
  };
  const std::vector<double> background{0, 0, 2, 2};
  mobius::SharedOutputs shared(
      mobius::background_masker(model, std::vector{3.0, 5.0}, background, {.outputs = 2}));
  CHECK(mobius::transform(shared.output(0), 2, mobius::Dense{}).spectrum.coefficient({1}) == 4);
  CHECK(mobius::transform(shared.output(1), 2, mobius::Dense{}).spectrum.coefficient({0, 1}) == 9);
  CHECK(shared.inferences() == 4);
}

TEST_CASE("sharing hides neither a model's noise nor its inert features") {
  support::Random random(1);
  const auto model = [&](std::span<const double> x) {
    return std::vector{x[0] + random.normal(), x[1] + random.normal()};
  };
  mobius::SharedOutputs shared(mobius::baseline_masker(model, std::vector{3.0, 5.0, 0.0},
                                                       std::vector(3, 0.0), {.outputs = 2}));
  for (const int k : {0, 1}) {
    const auto f = shared.output(k);
    mobius::detail::Oracle oracle(mobius::detail::refer_to(f), 3, {});
    REQUIRE(oracle.n() == 2);
    const std::vector masks{mobius::Mask::full(2)};
    oracle.ask(masks);
    oracle.ask_again(masks);
    CHECK(oracle.noise() > 0);
  }
  CHECK(shared.inferences() == 2);
}
