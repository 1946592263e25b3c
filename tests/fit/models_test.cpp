#include <cmath>
#include <cstddef>
#include <memory>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/fit/models/network/network.hpp>
#include <mobius/fit/models/process/process.hpp>
#include <mobius/fit/models/rules/rule_model.hpp>
#include <mobius/fit/models/stack.hpp>
#include <mobius/fit/population.hpp>

namespace models_test {

using namespace mobius;
using namespace mobius::detail;
using namespace mobius::detail::fitting;

Array logits_of(const MaskTable& masks) {
  const Array weights =
      tabulate(masks.width(), [](std::size_t i) { return std::sin(real(i) + 1); });
  return 2 * weighted_sizes(masks, weights) - weights.sum();
}

/// Uniform masks, each with its complement.
Observations squashed(std::size_t n, std::size_t pairs, Random& random) {
  const MaskTable drawn = Population(n, Weighting::uniform).draw(pairs, random);
  const MaskTable complements = drawn.complements();
  MaskTable masks(n);
  for (std::size_t a = 0; a < pairs; ++a) {
    masks.add(drawn[a]);
    masks.add(complements[a]);
  }
  return {masks, (1 + (0.5 - logits_of(masks)).exp()).inverse()};
}

std::unique_ptr<Model> model_of_kind(int kind, std::size_t n) {
  if (kind == 0) return std::make_unique<Process>(n);
  return std::make_unique<Network>(1);
}

TEST_CASE("the product covariance matches its definition") {
  Random random(1);
  constexpr std::size_t n = 70;
  std::vector<ProductCovariance::Factor> factors(n);
  for (auto& factor : factors) factor = {1 + random.uniform() / 8, 1 - random.uniform() / 4, 1};
  std::vector<std::size_t> features(n);  // All but feature 0, in reverse.
  for (std::size_t i = 0; i < n; ++i) features[i] = n - i;
  const ProductCovariance covariance(3, features, factors);
  const MaskTable masks = Population(n + 1, Weighting::uniform).draw(37, random);
  const Matrix k = covariance.between(masks, masks);
  for (std::size_t a = 0; a < masks.size(); ++a) {
    for (std::size_t b = 0; b < masks.size(); ++b) {
      double expected = 3;
      for (std::size_t i = 0; i < n; ++i) {
        expected *=
            factors[i][(bit_at(masks[a], n - i) ? 1 : 0) + (bit_at(masks[b], n - i) ? 1 : 0)];
      }
      REQUIRE(std::abs(k(a, b) / expected - 1) < 1e-12);
    }
  }
  Array sums = Array::Zero(masks.size());
  covariance.add_weighted(sums, masks, masks, k.row(0));
  CHECK(sums.isApprox(times(k, k.row(0))));
  CHECK(covariance.variances(masks).isApprox(k.diagonal().array()));
}

TEST_CASE("the warp learns to undo a sigmoid") {
  Random random(4);
  const Observations data = squashed(20, 150, random);
  const Line line(data.masks);
  const Warp warp(data.values, [&](const Matrix& ramps) { return line.energy(ramps); });
  Array logits = logits_of(data.masks);
  logits = (logits - logits.mean()) / std::sqrt(variance_of(logits));
  CHECK((warp.forward(data.values) - logits).square().mean() < 0.02);
  CHECK(warp.backward(warp.forward(data.values), 0).isApprox(data.values, 1e-9));
}

TEST_CASE("a smooth model learns a sigmoid, and its left-out forecasts tell its error") {
  Random random(2);
  const std::unique_ptr<Model> model = model_of_kind(GENERATE(0, 1), 30);
  Observations data = squashed(30, 200, random);
  Observations fresh = squashed(30, 500, random);
  for (Observations* part : {&data, &fresh}) {
    for (double& value : part->values) value += 0.05 * random.normal();
  }
  const double left_out = (model->learn(data, true) - data.values).square().mean();
  const double error = (model->predict(fresh.masks) - fresh.values).square().mean();
  CHECK(error < 0.12 * variance_of(fresh.values));
  CHECK(left_out > error / 2);
  CHECK(left_out < 2 * error);
}

TEST_CASE("a mask's complement never vouches for it") {
  Random random(3);
  Observations data = squashed(24, 150, random);
  for (std::size_t a = 0; a < data.size(); a += 2) {
    data.values[a] = random.normal();
    data.values[a + 1] = -data.values[a];
  }
  const Array forecasts = model_of_kind(GENERATE(0, 1), 24)->learn(data, true);
  CHECK((forecasts - data.values).square().mean() > 0.6 * variance_of(data.values));
}

TEST_CASE("a stack weighs its models by their errors, and drops one that flatters itself") {
  Random random(5);
  const auto noise = [&] { return tabulate(2000, [&](std::size_t) { return random.normal(); }); };
  const Array values = 10 * noise();
  const RuleModel first;
  const RuleModel second;
  const RuleModel vain;
  const std::vector<Record> records{
      {&first, values + noise(), {}},
      {&second, values + 2 * noise(), {}},
      {&vain, values + 0.5 * noise(), (values + 20 * noise()).tail(400)}};
  const Stack best = stack(records, values, [](const Array& misses) { return misses; }, 0);
  REQUIRE(best.parts.size() == 2);
  CHECK(best.parts[0].model == &first);
  CHECK(std::abs(best.parts[0].weight - 0.8) < 0.05);
  CHECK(std::abs(best.parts[1].weight - 0.2) < 0.05);
}

}  // namespace models_test
