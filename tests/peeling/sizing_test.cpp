#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/peeling/peeling.hpp>
#include <mobius/peeling/sizing.hpp>

using namespace mobius;

TEST_CASE("No threshold that sizing rounds lies near a tie") {
  for (std::int64_t groups = 2; groups <= detail::smt::most_groups; ++groups) {
    for (std::int64_t capacity = 1; capacity <= 6; ++capacity) {
      const double scaled = 10'000 * peeling::threshold(groups, capacity);
      REQUIRE(std::abs(scaled - std::floor(scaled) - 0.5) > 1e-4);
    }
  }
}

TEST_CASE("The integer logarithm agrees with std::log2") {
  for (std::int64_t x = 1; x < limits::terms; x += 1 + x / 3) {
    const double error =
        256 * std::log2(x) - static_cast<double>(detail::smt::v1::log2_in_256ths(x));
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
    REQUIRE(peeling::recovered_share(terms, bins, distinct ? 6 : 1) > 0.999);
  }
}

// Saved plans are decoded by making their masks again, so a change here breaks users' files.
TEST_CASE("Designs are the same on every platform") {
  const auto [n, method, queries,
              hash] = GENERATE(table<std::size_t, Peeling, std::int64_t, std::uint64_t>({
      {100, {.sparsity = 30}, 11210, 0x6cf1f2f103a44e38},
      {300, {.sparsity = 100, .max_degree = 10, .distinct_values = true}, 5093, 0xaa1274fc1f1d8218},
      {70, {.sparsity = 20, .max_degree = 3, .noise = 0.1}, 17519, 0x479df4dd6ae43b32},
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
