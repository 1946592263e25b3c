#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <mobius/peeling/delays.hpp>

#include "support/synthetic.hpp"

using namespace mobius;
using namespace mobius::peeling;

TEST_CASE("Her acting never fails to impress") {
  const std::vector<std::string> words{"Her", "acting", "never", "fails", "to", "impress"};
  const TestMatrix d(6, {{3, 4, 5}, {1, 2, 5}, {0, 2, 4}});  // 000111, 011001, 101010

  const auto decoded = decode_delays(d, {0, 1, 1}, 1);
  REQUIRE(decoded);
  REQUIRE(decoded->features.size() == 1);
  CHECK(words[decoded->features.front()] == "never");
  CHECK(decoded->certain);
  // "Her acting" gives the same outcomes.
  CHECK_FALSE(decode_delays(d, {0, 1, 1}, 2)->certain);
  CHECK_FALSE(decode_delays(d, {1, 1, 1}, 1));
}

TEST_CASE("Identity delays spell a term of any degree") {
  const TestMatrix d = identity_delays(130);
  for (const Term& term : support::any_degree(130, 5, 1)) {
    const auto decoded = decode_delays(d, d.outcomes(term.features), {});
    REQUIRE(decoded);
    CHECK(decoded->features == term.features);
    CHECK(decoded->certain);
  }
}

TEST_CASE("Identity delays skip the features that are rows of H") {
  const TestMatrix d = identity_delays(TestMatrix(4, {{1}, {2, 3}}));
  CHECK(d.rows() == 3);
  CHECK(d.column(1).empty());
}

TEST_CASE("The group-testing decoder agrees with trying every set") {
  constexpr std::size_t n = 10;
  constexpr std::size_t most = 3;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const TestMatrix d = group_testing_delays(n, most, 9, seed);
    std::vector<std::vector<std::vector<int>>> sets(1U << d.rows());  // by outcome
    for (std::uint64_t bits = 0; bits < 1U << n; ++bits) {
      Mask set(n);
      set.assign_words([&](std::size_t) { return bits; });
      if (set.count() > most) continue;
      std::size_t outcome = 0;
      for (const int i : set.features()) {
        for (const std::uint32_t p : d.column(i)) outcome |= 1U << p;
      }
      sets[outcome].push_back(set.features());
    }
    for (std::size_t outcome = 0; outcome < sets.size(); ++outcome) {
      Outcomes y;
      for (std::size_t p = 0; p < d.rows(); ++p) y.push_back((outcome >> p) & 1U);
      auto& fitting = sets[outcome];
      std::sort(fitting.begin(), fitting.end(),
                [](auto& a, auto& b) { return a.size() < b.size(); });
      const bool one_smallest =
          fitting.size() == 1 || (fitting.size() > 1 && fitting[0].size() < fitting[1].size());
      const auto decoded = decode_delays(d, y, most);
      REQUIRE(decoded.has_value() == one_smallest);
      if (!decoded) continue;
      REQUIRE(decoded->features == fitting.front());
      REQUIRE(decoded->certain == (fitting.size() == 1));
    }
  }
}

TEST_CASE("130 group tests decode ten features of a thousand") {
  const TestMatrix d = group_testing_delays(1000, 10, 130, 1);
  for (int i = 0; i < 1000; ++i) REQUIRE(d.column(i).size() == d.column(0).size());
  int right = 0;
  for (const Term& term : support::low_degree(1000, 200, 10, 2)) {
    const auto decoded = decode_delays(d, d.outcomes(term.features), 10);
    right += decoded && decoded->features == term.features ? 1 : 0;
  }
  CHECK(right >= 180);
}

TEST_CASE("Delays refuse bad arguments") {
  CHECK_THROWS_AS(group_testing_delays(9, 0, 5, 0), std::invalid_argument);
  CHECK_THROWS_AS(group_testing_delays(9, 2, 0, 0), std::invalid_argument);
  CHECK_THROWS_AS(decode_delays(identity_delays(3), {1}, {}), std::invalid_argument);
}
