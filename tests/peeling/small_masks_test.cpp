#include <cstddef>
#include <cstdint>
#include <set>
#include <utility>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/peeling/design/small_masks.hpp>

#include "support/synthetic.hpp"

using namespace mobius;

TEST_CASE("Small masks give the terms up to their degree, whatever lies above") {
  const std::int64_t degree = GENERATE(0, 1, 3, 9);
  const Spectrum f = support::forest(9, 6, 5, 1);
  const detail::smt::SmallMasks small(9, degree);
  REQUIRE(std::cmp_equal(small.size(), detail::smt::count_small_masks(9, degree)));

  std::set<std::vector<int>> seen;
  std::vector<double> answers;
  std::vector<double> expected;
  for (std::vector<int> set; answers.size() < small.size(); small.advance(set)) {
    REQUIRE(std::ssize(set) <= degree);
    REQUIRE(seen.insert(set).second);
    Mask mask(9);
    for (const int i : set) mask.set(i);
    answers.push_back(f(mask));
    expected.push_back(f.coefficient(set));
  }
  std::vector<double> values = answers;
  small.forward(values);
  CHECK(values == expected);
  small.inverse(values);
  CHECK(values == answers);
}

TEST_CASE("Counting small masks overflows nothing") {
  CHECK(detail::smt::count_small_masks(2000, 2) == 1 + 2000 + 1000 * 1999);
  CHECK(detail::smt::count_small_masks(29, 29) == 1 << 29);
  CHECK(detail::smt::count_small_masks(1'000'000, 500'000) == limits::queries + 1);
  CHECK(detail::smt::count_small_masks(5, -1) == 0);
}
