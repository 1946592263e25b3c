#include <mobius/explain/select.hpp>

#include <catch2/catch_test_macros.hpp>

#include <mobius/explain/interactions.hpp>

TEST_CASE("terms are picked by strength, order and feature") {
  using Terms = std::vector<mobius::Term>;
  mobius::Spectrum spectrum(4);
  spectrum.add({}, 9);
  spectrum.add({1, 2}, -3);
  spectrum.add({1}, 3);
  spectrum.add({0}, 1);
  spectrum.add({0, 1, 3}, -5);

  CHECK(mobius::strongest(spectrum, 3) == Terms{{{0, 1, 3}, -5}, {{1}, 3}, {{1, 2}, -3}});
  CHECK(mobius::strongest(spectrum, 100).size() == 4);
  CHECK(mobius::strongest(spectrum, 0).empty());
  CHECK(mobius::strongest(spectrum, 1, 0) == Terms{{{}, 9}});
  CHECK(mobius::strongest(spectrum, 2, 2) == Terms{{{0, 1, 3}, -5}, {{1, 2}, -3}});
  CHECK(mobius::terms_of_order(spectrum, 2) == Terms{{{1, 2}, -3}});
  CHECK(mobius::terms_of_order(spectrum, 1, 2).size() == 3);
  CHECK(mobius::terms_with(spectrum, 0) == Terms{{{0}, 1}, {{0, 1, 3}, -5}});
  CHECK(mobius::strongest(mobius::terms_with(spectrum, 2), 5) == Terms{{{1, 2}, -3}});
  CHECK(mobius::strongest(mobius::interactions(spectrum, mobius::Index::moebius), 3) ==
        mobius::strongest(spectrum, 3));

  CHECK_THROWS_AS(mobius::strongest(spectrum, -1), std::invalid_argument);
  CHECK_THROWS_AS(mobius::terms_with(spectrum, 4), std::invalid_argument);
  CHECK_THROWS_AS(mobius::terms_of_order(spectrum, 2, 1), std::invalid_argument);
}
