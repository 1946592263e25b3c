#include <mobius/core/random.hpp>

#include <cmath>
#include <map>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/core/fingerprint.hpp>

using mobius::Mask;
using mobius::detail::Random;

TEST_CASE("The mixer gives SplitMix64's first output for the seed 0") {
  CHECK(mobius::detail::mix(mobius::detail::golden_gamma) == 0xe220a8397b1dcdaf);
}

TEST_CASE("Random masks have the density asked for") {
  const double density = GENERATE(0.0, 0.001, 0.3, 0.5, 0.97, 1.0);
  Mask mask(100'001);
  Random(3).fill(mask, density);
  const auto n = static_cast<double>(mask.size());
  CHECK(std::abs(static_cast<double>(mask.count()) - density * n) <=
        4 * std::sqrt(n * density * (1 - density)));
}

TEST_CASE("Masks of a given size are equally likely") {
  const std::size_t size = GENERATE(2U, 3U);
  Random random(4);
  Mask mask(5);
  std::map<std::uint64_t, int> seen;
  for (int i = 0; i < 10'000; ++i) {
    random.fill_count(mask, size);
    ++seen[mask.words()[0]];
  }
  CHECK(seen.size() == 10);
  for (const auto& [word, times] : seen) {
    CHECK(std::cmp_equal(std::popcount(word), size));
    CHECK(std::abs(times - 1000) < 120);
  }
}

TEST_CASE("Masks that differ by moving bits or words have different fingerprints") {
  mobius::detail::FingerprintSet set;
  constexpr std::size_t n = 300;
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      const Mask mask = Mask(n).set(i).set(j);
      set.insert(mobius::detail::fingerprint(mask.words()));
      set.insert(mobius::detail::fingerprint(mask.words(), 1));
      set.insert(mobius::detail::fingerprint(mask.words()));
    }
  }
  CHECK(set.size() == n * (n + 1));
}
