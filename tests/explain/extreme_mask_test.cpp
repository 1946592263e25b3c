#include <mobius/explain/extreme_mask.hpp>

#include <algorithm>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include "support/synthetic.hpp"

namespace {

void check_extremes(const mobius::Spectrum& spectrum) {
  const std::size_t n = spectrum.n();
  std::vector<std::vector<double>> by_size(n + 1);
  mobius::Mask mask(n);
  for (unsigned m = 0; m < 1U << n; ++m) {
    mask.assign_words([m](std::size_t) { return m; });
    by_size[mask.count()].push_back(spectrum(mask));
  }
  for (std::size_t size = 0; size <= n; ++size) {
    const auto [low, high] = std::minmax_element(by_size[size].begin(), by_size[size].end());
    for (const auto& [found, expected] : {std::pair(mobius::highest_mask(spectrum, size), *high),
                                          std::pair(mobius::lowest_mask(spectrum, size), *low)}) {
      REQUIRE(found.proven);
      REQUIRE(found.mask.count() == size);
      REQUIRE(found.value == spectrum(found.mask));
      REQUIRE_THAT(found.value, Catch::Matchers::WithinAbs(expected, 1e-12));
    }
    // Branch and bound alone must get there too, or its proof would mean nothing.
    const mobius::detail::MaskProblem problem(spectrum, size, 1);
    mobius::detail::Incumbent best;
    REQUIRE(mobius::detail::BranchAndBound(problem, best).run(1'000'000'000));
    REQUIRE_THAT(best.value + by_size[0][0], Catch::Matchers::WithinAbs(*high, 1e-12));
    const double in_table = mobius::detail::best_in_table(problem).value;
    REQUIRE_THAT(in_table + by_size[0][0], Catch::Matchers::WithinAbs(*high, 1e-12));
  }
}

TEST_CASE("the highest and lowest masks are those of an exhaustive search") {
  check_extremes(mobius::Spectrum(0));
  check_extremes(mobius::Spectrum(3));
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    CAPTURE(seed);
    check_extremes(support::low_degree(11, 3 + 16 * seed, 3, seed));
    check_extremes(support::any_degree(10, 2 + 20 * seed, seed));
    check_extremes(support::forest(11, 1 + seed, 4, seed));
  }
}

TEST_CASE("a strong term of high degree is found among many features") {
  mobius::Spectrum spectrum = support::low_degree(500, 1000, 3, 1);
  const std::vector<int> planted{3, 50, 77, 120, 200, 310, 311, 402, 450, 499};
  spectrum.add(planted, -100);
  CHECK(mobius::lowest_mask(spectrum, 10).mask.features() == planted);

  const mobius::ExtremeMask half = mobius::highest_mask(spectrum, 250);
  CHECK(half.mask.count() == 250);
  CHECK_FALSE(half.proven);
  for (const mobius::Mask& mask : support::uniform_masks(500, 200, 2))
    CHECK(spectrum(mask) < half.value);

  CHECK_THROWS_AS(mobius::highest_mask(spectrum, 501), std::invalid_argument);
  CHECK_THROWS_AS(mobius::highest_mask(spectrum, -1), std::invalid_argument);
}

}  // namespace
