#include <algorithm>
#include <cmath>
#include <cstddef>
#include <stdexcept>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <mobius/peeling/aliasing/bins.hpp>

#include "peeling/experiment.hpp"

using namespace mobius;
using namespace mobius::peeling;

TEST_CASE("The answers to a group's masks give the bins of its terms, and back") {
  const Spectrum f = support::low_degree(40, 30, 3, 1, support::Values::counts);
  const Bins expected = experiment::alias(f, {{4}, 3, 21}, 2).front();
  std::vector<double> answers(expected.group().samples());
  Mask mask(40);
  for (std::size_t i = 0; i < answers.size(); ++i) {
    expected.group().write_mask(i, mask);
    answers[i] = f(mask);
  }
  Bins bins(expected.group(), answers, {});
  for (std::size_t j = 0; j < bins.size(); ++j) REQUIRE(std::ranges::equal(bins[j], expected[j]));
  const std::vector<double> back = std::move(bins).answers();
  CHECK(back == answers);
}

TEST_CASE("Noise on f has 2^|j| times its variance in bin j") {
  const Group group = experiment::alias(Spectrum(400), {{4}, 4, 1000}, 1).front().group();
  support::Random random(2);
  std::vector<double> answers(group.samples());
  for (double& answer : answers) answer = 0.5 * random.normal();
  const Bins bins(group, answers, {.deviation = 0.5});
  for (std::size_t j = 0; j < bins.size(); ++j) {
    double energy = 0;
    for (const double value : bins[j]) energy += value * value;
    CHECK(std::abs(std::sqrt(energy / 1001) / bins.noise(j).deviation - 1) < 0.1);
  }
}

TEST_CASE("A group counts the delays that give one mask") {
  const Group group(TestMatrix(3, {{0, 1}}), identity_delays(3));
  CHECK(group.repeats(0) == 6.0 / 16);  // undelayed, and without 0 or 1, which are absent already
  CHECK(group.repeats(1) == 0);
}

TEST_CASE("Bins refuse bad arguments") {
  CHECK_THROWS_AS(Group(TestMatrix(3, {}), identity_delays(4)), std::invalid_argument);
  Bins bins(Group(TestMatrix(3, {{0}}), identity_delays(3)));
  CHECK_THROWS_AS(Bins(bins.group(), {1, 2}, {}), std::invalid_argument);
  CHECK_THROWS_AS(bins.set_noise(0, {.deviation = -1}), std::invalid_argument);
  CHECK_THROWS_AS(bins[2], std::invalid_argument);
}
