#include <cmath>
#include <cstddef>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <mobius/fit/population.hpp>
#include <mobius/fit/process/process.hpp>

namespace process_test {

using namespace mobius;
using namespace mobius::detail;
using namespace mobius::detail::fitting;

double logit_of(std::span<const std::uint64_t> mask, std::size_t n) {
  double sum = 0;
  for (std::size_t i = 0; i < n; ++i) {
    sum += std::sin(static_cast<double>(i) + 1) * sign_at(mask, i);
  }
  return sum;
}

Observations squashed(std::size_t n, std::size_t count, Random& random) {
  Observations data{Population(n, Weighting::uniform).draw(count, random), {}};
  for (std::size_t a = 0; a < count; ++a) {
    data.values.push_back(1 / (1 + std::exp(-logit_of(data.masks[a], n))));
  }
  return data;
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
  std::vector<double> sums(masks.size());
  covariance.add_weighted(sums, masks, masks, k[0]);
  for (std::size_t a = 0; a < masks.size(); ++a) {
    for (std::size_t b = 0; b < masks.size(); ++b) {
      double expected = 3;
      for (std::size_t i = 0; i < n; ++i)
        expected *=
            factors[i][(bit_at(masks[a], n - i) ? 1 : 0) + (bit_at(masks[b], n - i) ? 1 : 0)];
      REQUIRE(std::abs(k[a][b] / expected - 1) < 1e-12);
    }
    CHECK(std::abs(covariance.variances(masks)[a] / k[a][a] - 1) < 1e-12);
    CHECK(std::abs(sums[a] / dot(k[a], k[0]) - 1) < 1e-12);
  }
}

TEST_CASE("leaving a mask out gives the posterior of the other masks") {
  Random random(2);
  const Observations data = squashed(20, 50, random);
  const Rules rules{{{present(1), absent(4)}, 0.5}};
  const Moments shortcut = Posterior(Covariance(20), rules, data).leave_one_out().back();
  const Moments direct = Posterior(Covariance(20), rules, data.slice(0, 49)).at(data.masks).back();
  CHECK(std::abs(shortcut.mean - direct.mean) < 1e-9);
  CHECK(std::abs(shortcut.variance - direct.variance) < 1e-9);
}

TEST_CASE("conjugate gradients give nearly the mean that factoring gives") {
  Random random(3);
  const Observations data = squashed(30, Posterior::most_factored + 1, random);
  const MaskTable fresh = Population(30, Weighting::uniform).draw(200, random);
  const std::vector<double> iterated = Posterior(Covariance(30), {}, data).means(fresh);
  const std::vector<double> factored =
      Posterior(Covariance(30), {}, data.slice(1, data.size())).means(fresh);
  CHECK(r_squared(factored, iterated) > 0.999);
}

TEST_CASE("the warp learns to undo a sigmoid") {
  Random random(4);
  const Observations data = squashed(20, 300, random);
  Process process(data);
  process.learn(data, Population(data.masks.width(), mobius::Weighting::uniform), 3);
  std::vector<double> logits(data.size());
  for (std::size_t a = 0; a < data.size(); ++a) logits[a] = logit_of(data.masks[a], 20);
  const Moments spread = moments(logits);
  for (double& logit : logits) logit = (logit - spread.mean) / std::sqrt(spread.variance);
  CHECK(r_squared(logits, process.warp().forward(data.values)) > 0.99);
  CHECK(std::abs(process.warp().backward({process.warp().forward(0.3), 0}).mean - 0.3) < 1e-12);
}

}  // namespace process_test
