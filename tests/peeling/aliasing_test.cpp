#include <cstddef>
#include <set>
#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/kernel/dense.hpp>
#include <mobius/peeling/aliasing.hpp>

#include "support/synthetic.hpp"

using namespace mobius;
using namespace mobius::peeling;

TEST_CASE("A test matrix multiplies as AND, then OR, however it is stored") {
  const std::size_t n = GENERATE(5, 70, 700);
  const std::size_t count = GENERATE(3, 200);
  const double density = GENERATE(0.002, 0.3);
  support::Random random(n + count);
  std::vector<Mask> masks(count, Mask(n));
  std::vector<std::vector<int>> rows;
  for (Mask& mask : masks) {
    random.fill(mask, density);
    rows.push_back(mask.features());
    random.shuffle(rows.back());
  }
  const TestMatrix matrix(n, rows);
  Mask term(n);
  random.fill_count(term, n / 5);

  Outcomes expected;
  for (std::size_t p = 0; p < count; ++p) {
    Mask rest = term;
    for (const int i : rows[p]) rest.reset(i);
    expected.push_back(rest == term ? 0 : 1);
    Mask removed = term;
    matrix.remove_row(p, removed);
    REQUIRE(removed == rest);
  }
  CHECK(matrix.outcomes(term.features()) == expected);
}

TEST_CASE("The transform of the subsampled f is the sum of the terms of each bin") {
  const bool low = GENERATE(false, true);
  const Spectrum f = low ? support::low_degree(70, 40, 3, 1, support::Values::counts)
                         : support::any_degree(70, 40, 1, support::Values::counts);
  const TestMatrix h = aliasing_designs(70, {5}, low ? std::optional(3) : std::nullopt, 2).front();

  std::vector<double> bins(32);
  Mask mask(70);
  for (std::size_t l = 0; l < bins.size(); ++l) {
    aliasing_mask(h, l, mask);
    bins[l] = f(mask);
  }
  dense_forward(bins);

  std::vector<double> expected(32);
  for (const Term& term : f) expected[bin_of(h, term.features)] += term.value;
  CHECK(bins == expected);
}

TEST_CASE("For any degree, the groups pick different features") {
  std::set<int> picked;
  for (const TestMatrix& h : aliasing_designs(24, {8, 8, 7}, {}, 3)) {
    for (std::size_t p = 0; p < h.rows(); ++p) {
      REQUIRE(h.row(p).size() == 1);
      picked.insert(h.row(p).front());
    }
  }
  CHECK(picked.size() == 23);
}

TEST_CASE("For degree t, two terms share a bin about as rarely as can be") {
  const std::size_t degree = GENERATE(1, 2, 4, 10, 30);
  const TestMatrix h = aliasing_designs(2000, {5}, degree, 4).front();
  std::vector<double> load(32);
  for (const Term& term : support::low_degree(2000, 1900, degree, 5)) {
    load[bin_of(h, term.features)] += 1.0 / 1900;
  }
  double collision = 0;
  for (const double share : load) collision += share * share;
  CHECK(collision < 1.15 / 32);
}

TEST_CASE("Aliasing refuses what it cannot hash") {
  CHECK_THROWS_AS(aliasing_designs(0, {2}, {}, 0), std::invalid_argument);
  CHECK_THROWS_AS(aliasing_designs(9, {30}, {}, 0), std::invalid_argument);
  CHECK_THROWS_AS(aliasing_designs(9, {2}, 0, 0), std::invalid_argument);
  CHECK_THROWS_AS(TestMatrix(3, {{0, 3}}), std::invalid_argument);
  CHECK_THROWS_AS(bin_of(TestMatrix(3, {{0}}), std::vector{-1}), std::invalid_argument);
}
