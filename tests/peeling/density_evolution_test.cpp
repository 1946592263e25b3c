#include <cmath>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/peeling/design/density_evolution.hpp>
#include <mobius/peeling/peeling_decoder.hpp>

#include "peeling/experiment.hpp"

using namespace mobius;
using namespace mobius::peeling;

TEST_CASE("Density evolution gives the paper's thresholds") {
  CHECK(std::abs(threshold(3) - 0.4073) < 5e-5);
  CHECK(std::abs(threshold(4) - 0.3237) < 5e-5);
  CHECK(std::abs(threshold(5) - 0.2850) < 5e-5);
  CHECK(std::abs(threshold(2) - 1) < 1e-6);
  CHECK(std::isinf(threshold(1)));
}

TEST_CASE("With two groups, its thresholds are those of the cores of random graphs") {
  // The mean degrees at which the 3-, 4- and 5-core appear (Pittel, Spencer and Wormald, 1996).
  CHECK(std::abs(1 / threshold(2, 2) - 3.35) < 0.005);
  CHECK(std::abs(1 / threshold(2, 3) - 5.15) < 0.005);
  CHECK(std::abs(1 / threshold(2, 4) - 6.80) < 0.005);
}

TEST_CASE("The recovered share jumps to 1 at the threshold") {
  const std::int64_t groups = GENERATE(2, 3, 5);
  const std::int64_t capacity = GENERATE(2, 6);
  const std::vector<std::int64_t> bins(groups, 1'000'000);
  const double most_terms = 1e6 / threshold(groups, capacity);
  CHECK(recovered_share(std::llround(0.999 * most_terms), bins, capacity) > 0.999999);
  CHECK(recovered_share(std::llround(1.001 * most_terms), bins, capacity) < 0.8);
  CHECK(recovered_share(0, bins, capacity) == 1);
}

TEST_CASE("Density evolution predicts the share that the decoder recovers") {
  const auto [terms, bits, capacity] =
      GENERATE(table<std::int64_t, std::vector<int>, std::int64_t>({
          {2200, {10, 10, 10}, 1},
          {2900, {10, 10, 10}, 1},
          {3600, {10, 10, 10}, 1},
          {2800, {10, 10, 9, 9}, 1},
          {1500, {10}, 1},
      }));
  std::vector<std::int64_t> bins;
  for (const int b : bits) bins.push_back(std::int64_t{1} << b);
  std::vector<Bins> groups = experiment::alias(support::any_degree(64, terms, 1), {bits}, 2);
  const double share =
      static_cast<double>(peel(groups, {.capacity = capacity}).spectrum.size()) / terms;
  CHECK(std::abs(share - recovered_share(terms, bins, capacity)) < 0.04);
}

TEST_CASE("Density evolution refuses bad arguments") {
  CHECK_THROWS_AS(threshold(0), std::invalid_argument);
  CHECK_THROWS_AS(threshold(3, 0), std::invalid_argument);
  CHECK_THROWS_AS(recovered_share(-1, {4}), std::invalid_argument);
  CHECK_THROWS_AS(recovered_share(1, {}), std::invalid_argument);
  CHECK_THROWS_AS(recovered_share(1, {4, 0}), std::invalid_argument);
}
