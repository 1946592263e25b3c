#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/peeling/peeling_decoder.hpp>

#include "peeling/experiment.hpp"
#include "support/compare.hpp"

using namespace mobius;
using namespace mobius::peeling;

TEST_CASE("The paper's decoder recovers every term and empties every bin") {
  const Spectrum f = support::any_degree(60, 150, 1, support::Values::signs);
  std::vector<Bins> groups = experiment::alias(f, {{7, 7, 7}}, 2);
  const Peeled peeled = peel(groups, {.capacity = 1});
  CHECK(peeled.unresolved == 0);
  CHECK(peeled.spectrum == f);
  for (const Bins& bins : groups) {
    for (std::size_t j = 0; j < bins.size(); ++j)
      REQUIRE(detect(bins, j, {}).kind == BinKind::zeroton);
  }
}

TEST_CASE("Solving multitons succeeds where singletons are too few") {
  const Spectrum f = support::any_degree(100, 250, 1);
  std::vector<Bins> groups = experiment::alias(f, {{5, 5}}, 2);
  std::vector<Bins> copy = groups;
  CHECK(peel(copy, {.capacity = 1}).spectrum.size() < 5);
  CHECK(support::compare(peel(groups).spectrum, f).within(1e-12));
}

TEST_CASE("Equal values in two groups pool tests that are too few in each") {
  const Spectrum f = support::low_degree(1000, 40, 10, 1);
  std::vector<Bins> groups = experiment::alias(f, {{5, 5}, 10, 85}, 2);
  std::size_t decodable_alone = 0;
  for (const Term& term : f) {
    Spectrum one(1000);
    one.add(term.features, 1);
    bool decodable = false;
    for (const Bins& bins : experiment::alias(one, {{5, 5}, 10, 85}, 2)) {
      const std::size_t j = bin_of(bins.group().aliasing(), term.features);
      decodable = decodable || detect(bins, j, 10).term.features == term.features;
    }
    decodable_alone += decodable ? 1 : 0;
  }
  CHECK(decodable_alone < f.size());
  CHECK(support::compare(peel(groups, {.max_degree = 10}).spectrum, f).within(1e-12));
}

TEST_CASE("With noise on the bins, the decoder finds nearly all terms") {
  const auto [decibels, most_missing] = GENERATE(table<double, std::size_t>({{5, 4}, {0, 20}}));
  const Spectrum f = support::low_degree(100, 400, 4, 1, support::Values::signs);
  std::vector<Bins> groups = experiment::alias(f, {{9, 9, 9}, 4, 250}, 2);
  experiment::add_noise(groups, experiment::deviation_at(decibels), 3);
  const support::Difference difference =
      support::compare(peel(groups, {.max_degree = 4}).spectrum, f);
  CHECK(difference.missing <= most_missing);
  CHECK(difference.spurious <= most_missing);
}

TEST_CASE("The joint refit gives values the precision of all groups, each by its variance") {
  const Spectrum f = support::low_degree(60, 100, 3, 1, support::Values::signs);
  std::vector<Bins> noisy = experiment::alias(f, {{7, 7, 7}, 3, 120}, 2);
  experiment::add_noise(noisy, 0.2, 3);
  std::vector<Bins> groups = experiment::alias(f, {{3}, 3, 120}, 4);  // far too crowded to peel
  experiment::add_noise(groups, 0.05, 5);
  groups.insert(groups.end(), noisy.begin(), noisy.end());

  const auto error = [&](std::vector<Bins>& bins) {
    const Spectrum found = peel(bins, {.max_degree = 3}).spectrum;
    REQUIRE(found.size() == f.size());
    double sum = 0;
    for (const Term& term : f) sum += std::pow(found.coefficient(term.features) - term.value, 2);
    return std::sqrt(sum / 100);
  };
  const double from_one_bin = 0.2 / std::sqrt(60.0);
  const double from_three = error(noisy);
  CHECK(from_three < 0.8 * from_one_bin);
  CHECK(error(groups) < 0.7 * from_three);
}

TEST_CASE("Pure noise gives no terms") {
  std::vector<Bins> groups = experiment::alias(Spectrum(100), {{7, 7, 7}, 4, 100}, 1);
  experiment::add_noise(groups, 1, 2);
  CHECK(peel(groups, {.max_degree = 4}).spectrum.empty());
}

TEST_CASE("The decoder stops when asked, with true terms only") {
  const Spectrum f = support::any_degree(60, 300, 1);
  std::vector<Bins> groups = experiment::alias(f, {{8, 8, 8}}, 2);
  const Peeled peeled = peel(groups, {.proceed = [] { return false; }});
  CHECK(peeled.unresolved > 0);
  CHECK_FALSE(peeled.spectrum.empty());
  CHECK(support::compare(peeled.spectrum, f).spurious == 0);
}

TEST_CASE("The decoder refuses bad arguments") {
  std::vector<Bins> groups = experiment::alias(Spectrum(9), {{1}}, 1);
  CHECK_THROWS_AS(peel({}), std::invalid_argument);
  CHECK_THROWS_AS(peel(groups, {.capacity = 0}), std::invalid_argument);
  CHECK_THROWS_AS(peel(groups, {.max_degree = -1}), std::invalid_argument);
  groups.push_back(experiment::alias(Spectrum(8), {{1}}, 1).front());
  CHECK_THROWS_AS(peel(groups), std::invalid_argument);
}
