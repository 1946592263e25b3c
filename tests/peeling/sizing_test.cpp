#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/peeling/design/sizing.hpp>
#include <mobius/peeling/design/sizing_v1.hpp>
#include <mobius/peeling/peeling.hpp>

using namespace mobius;

TEST_CASE("No threshold that the sizing of version 1 rounds lies near a tie") {
  for (std::int64_t groups = 2; groups <= detail::smt::most_groups; ++groups) {
    for (std::int64_t capacity = 1; capacity <= 6; ++capacity) {
      const double scaled = 10'000 * peeling::threshold(groups, capacity);
      REQUIRE(std::abs(scaled - std::floor(scaled) - 0.5) > 1e-4);
    }
  }
}

TEST_CASE("The integer logarithm agrees with std::log2") {
  for (std::int64_t x = 1; x < limits::terms; x += 1 + x / 3) {
    const double error = 256 * std::log2(x) - static_cast<double>(detail::smt::log2_in_256ths(x));
    REQUIRE((error >= 0 && error < 1.001));
  }
}

TEST_CASE("Density evolution predicts full recovery for every top tier") {
  const bool distinct = GENERATE(false, true);
  for (std::int64_t terms = 1; terms < 1'000'000; terms += 1 + terms / 5) {
    const Peeling method{.sparsity = terms, .max_degree = 10, .distinct_values = distinct};
    const auto layout = detail::smt::choose_layout(1000, method, {});
    std::vector<std::int64_t> bins;
    for (const int b : layout.tiers.front().bits) bins.push_back(std::int64_t{1} << b);
    REQUIRE(peeling::recovered_share(terms, bins, distinct ? 7 : 2) > 0.999);
  }
}

TEST_CASE("Samples follow K smoothly") {
  // The ceiling is 1.2 times the fewest samples a term that the sizing of version 1 ever needs.
  const bool distinct = GENERATE(false, true);
  const auto per_term = [&](std::int64_t terms, detail::smt::SizeBits rule) {
    const Peeling method{.sparsity = terms, .max_degree = 7, .distinct_values = distinct};
    const auto samples = detail::smt::fit_layout(250, method, {}, rule).samples;
    return static_cast<double>(samples) / static_cast<double>(terms);
  };
  double best = per_term(5000, detail::smt::v1::size_bits);
  double worst = 0;
  for (std::int64_t terms = 700; terms <= 5000; terms += terms / 100) {
    best = std::min(best, per_term(terms, detail::smt::v1::size_bits));
    worst = std::max(worst, per_term(terms, detail::smt::size_bits));
  }
  CHECK(worst <= 1.2 * best);
}

// A journal holds only answers, so a run resumes only while its masks stay the same.
TEST_CASE("Designs are the same on every platform") {
  const auto [n, method, queries,
              hash] = GENERATE(table<std::size_t, Peeling, std::int64_t, std::uint64_t>({
      {100, {.sparsity = 30}, 11210, 0x411819155e905ef8},
      {300, {.sparsity = 100, .max_degree = 10, .distinct_values = true}, 4485, 0x246f59a0dada5347},
      {70, {.sparsity = 20, .max_degree = 3, .noise = 0.1}, 18631, 0x6e48cfdea068c055},
      {20, {.max_degree = 4, .bits = 3, .groups = 2, .delays = 25}, 817, 0x91dbbbb3dfd75dba},
  }));
  std::uint64_t seen = 0;
  const auto record = [&](const Mask& mask) {
    for (const std::uint64_t word : mask.words()) seen = detail::mix(seen + word);
    return 0;
  };
  CHECK(transform(record, n, method, {.seed = 7}).queries == queries);
  CHECK(seen == hash);
}
