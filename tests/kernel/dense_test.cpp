#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <list>
#include <span>
#include <stdexcept>
#include <vector>

#include <catch2/catch_template_test_macros.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/kernel/dense.hpp>

using mobius::detail::DenseTable;
static_assert(DenseTable<std::vector<float>&> && DenseTable<std::span<int>>);
static_assert(!DenseTable<const std::vector<float>&> && !DenseTable<std::list<double>&> &&
              !DenseTable<std::vector<bool>&> && !DenseTable<std::array<bool, 2>&>);

TEMPLATE_TEST_CASE("dense_forward finds the terms and dense_inverse the values", "[kernel]", double,
                   float, long double, std::int32_t, std::uint32_t) {
  // 5 + 2·x0 + 3·x0·x1·x2
  const std::vector<TestType> table{5, 7, 5, 7, 5, 7, 5, 10};
  std::vector<TestType> values = table;
  mobius::dense_forward(values);
  CHECK(values == std::vector<TestType>{5, 2, 0, 0, 0, 0, 0, 3});
  mobius::dense_inverse(values);
  CHECK(values == table);
}

TEST_CASE("the dense transforms take any contiguous range", "[kernel]") {
  std::array<double, 4> array{1, 2, 4, 8};
  mobius::dense_forward(array);
  CHECK(array == std::array<double, 4>{1, 1, 3, 3});

  double built_in[] = {1, 2, 4, 8};
  mobius::dense_forward(built_in);
  CHECK(std::ranges::equal(built_in, array));

  mobius::dense_inverse(std::span(array).last(2));
  CHECK(array == std::array<double, 4>{1, 1, 3, 6});
}

TEST_CASE("walsh_hadamard gives the sums weighted by parity", "[kernel]") {
  std::vector<double> values{1, 2, 4, 8};
  mobius::detail::walsh_hadamard(values);
  CHECK(values == std::vector<double>{15, -5, -9, 3});
}

TEST_CASE("copies are interleaved", "[kernel]") {
  std::vector<double> values{1, 10, 100, 3, 30, 300};
  mobius::dense_forward(values, 3);
  CHECK(values == std::vector<double>{1, 10, 100, 2, 20, 200});
}

TEST_CASE("signed integers wrap around, so that a round trip is exact", "[kernel]") {
  using Limits = std::numeric_limits<std::int32_t>;
  std::vector<std::int32_t> table(1024);
  for (std::size_t i = 0; i < table.size(); ++i) {
    table[i] = std::popcount(i) % 2 == 0 ? Limits::max() : Limits::min();
  }
  std::vector<std::int32_t> values = table;
  mobius::dense_forward(values);
  CHECK(values[1] == 1);
  mobius::dense_inverse(values);
  CHECK(values == table);
}

TEST_CASE("an infinity reaches only the supersets of its mask", "[kernel]") {
  constexpr std::size_t mask = 0b1000101;
  constexpr double infinity = std::numeric_limits<double>::infinity();
  std::vector<double> values(1024);
  std::vector<double> expected(values.size());
  for (std::size_t i = 0; i < values.size(); ++i) expected[i] = (i & mask) == mask ? infinity : 0;
  values[mask] = infinity;
  mobius::dense_inverse(values);
  CHECK(values == expected);
}

TEST_CASE("a size that is no power of two is refused, and the values are kept", "[kernel]") {
  using Catch::Matchers::ContainsSubstring;
  std::vector<double> values(12, 1.0);
  CHECK_THROWS_AS(mobius::dense_forward(values), std::invalid_argument);
  CHECK_THROWS_WITH(mobius::dense_inverse(values),
                    ContainsSubstring("12 values") && ContainsSubstring("power of two"));
  CHECK_THROWS_AS(mobius::dense_forward(std::vector<double>{}), std::invalid_argument);
  CHECK_THROWS_AS(mobius::dense_forward(std::span(values).first(8), 0), std::invalid_argument);
  for (const std::size_t copies : {2U, 5U, 13U}) {
    CHECK_THROWS_WITH(mobius::dense_forward(values, copies), ContainsSubstring("copies"));
  }
  CHECK(values == std::vector<double>(12, 1.0));
}
