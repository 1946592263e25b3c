#include <mobius/core/mask.hpp>

#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

using Catch::Matchers::ContainsSubstring;
using mobius::Mask;

TEST_CASE("A mask keeps feature i in bit i % 64 of word i / 64") {
  Mask mask(70);
  mask.set(1).set(64).set(69).reset(64);
  CHECK(mask.size() == 70);
  CHECK(mask.count() == 2);
  CHECK(mask[69]);
  CHECK_FALSE(mask[64]);
  CHECK(mask.words()[0] == 2);
  CHECK(mask.words()[1] == 32);
  CHECK(mask.features() == std::vector{1, 69});
  CHECK(to_string(mask) == "{1, 69}");
}

TEST_CASE("The unused bits of a mask stay 0") {
  CHECK(Mask::full(70).words()[1] == 63);
  CHECK(Mask::full(128).count() == 128);
  CHECK(Mask::full(0).words().empty());
}

TEST_CASE("A mask refuses features that it does not have, and sizes past the limit") {
  Mask mask(3);
  CHECK_THROWS_AS(mask.set(3), std::invalid_argument);
  CHECK_THROWS_AS(mask[3], std::invalid_argument);
  CHECK_THROWS_WITH(Mask(std::size_t{1} << 50), ContainsSubstring("the limit is 1000000"));
  CHECK_THROWS_WITH(Mask(static_cast<std::size_t>(-1)), ContainsSubstring("is -1"));
}

TEST_CASE("A long mask is named briefly") {
  CHECK(to_string(Mask::full(1000)).ends_with("63 and 936 more}"));
}
