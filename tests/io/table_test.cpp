#include <mobius/io/table.hpp>

#include <numeric>
#include <sstream>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/io/summary.hpp>

#include "awkward_names.hpp"
#include "comma_locale.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;

mobius::Spectrum three_terms() {
  mobius::Spectrum spectrum(3);
  spectrum.add({}, 0.5);
  spectrum.add({0}, -0.75);
  spectrum.add({0, 2}, 4);
  spectrum.add({1}, 0.001);
  return spectrum;
}

TEST_CASE("a table lists the strongest terms by name") {
  CHECK(mobius::table(three_terms(),
                      {.names = {"never", "to", "fails"}, .count = 2, .title = "Terms"}) ==
        "Terms\n"
        "     +4         │████████ never × fails\n"
        "  -0.75       ▐█│         never\n"
        "  and 1 more\n");
  CHECK(mobius::table(std::vector{1.0, -2.0}, {.errors = {0.1, 1}, .unmeasured = {0}}) ==
        "  -2 ±  1.6 ████████│         x1\n"
        "  +1 ± 0.16         │████     x0 (unmeasured)\n"
        "  ± is a 90% interval\n");
  CHECK(mobius::table(mobius::Spectrum(2)) == "  no terms\n");

  CHECK_THROWS_WITH(mobius::table(three_terms(), {.names = {"a"}}), ContainsSubstring("1 names"));
  CHECK_THROWS_AS(mobius::table(mobius::strongest(three_terms(), 1), {.names = {"a"}}),
                  std::invalid_argument);
  CHECK_THROWS_AS(mobius::table(std::vector{std::nan("")}), std::invalid_argument);
}

TEST_CASE("names cannot command the terminal") {
  const std::string text =
      mobius::table(std::vector<double>(9, 1), {.names = support::awkward_names()});
  for (const char* kept :
       {"<b>", "a&b", "\"x\"", "naïve", "日本語", "\uFFFD[2J", "a\uFFFDb", "caf\uFFFD"}) {
    CHECK_THAT(text, ContainsSubstring(kept));
  }
  // Overlong, a surrogate, past U+10FFFF, cut short, a C1 control, and a right-to-left override.
  for (const std::string bad :
       {"\xC0\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE6\x97", "\xC2\x9B", "\xFF"}) {
    for (const auto& character : mobius::detail::printable_characters(bad))
      CHECK(character.code == 0xFFFD);
  }
  CHECK(mobius::detail::shortened(std::string{'\xE2', '\x80', '\xAE'}, 9) == "\uFFFD");
  CHECK(mobius::detail::shortened("a\nb\t😀", 9) == "a b 😀");
}

TEST_CASE("long names and terms of degree 1,000 stay on a line") {
  std::vector<int> features(1000);
  std::iota(features.begin(), features.end(), 0);
  mobius::Spectrum spectrum(1000);
  spectrum.add(features, 1);
  const std::string text = mobius::table(
      spectrum, {.names = mobius::FeatureNames(1000, "first" + std::string(500, '-') + "end")});
  CHECK(text.size() < 200);
  CHECK_THAT(
      text, ContainsSubstring("first") && ContainsSubstring("nd × ") && ContainsSubstring(" more"));
}

TEST_CASE("the summary tells how far to trust a result") {
  mobius::Result result{.spectrum = three_terms(),
                        .r2 = 0.9999999,
                        .queries = 2000,
                        .rounds = 1,
                        .stop = mobius::Stop::budget,
                        .method = mobius::Method::fit,
                        .checks = 200,
                        .noise = 0.25,
                        .advice = "Raise the budget.",
                        .unmeasured = {1}};
  const support::CommaLocale commas;
  std::ostringstream printed;
  printed << result;
  CHECK(printed.str() == mobius::summary(result));
  for (const char* fact :
       {"approximate (Fit): R² 0.9999999, 4 terms of 3 features", "2000 queries in 1 round,",
        "200 of them checks", "noise 0.25", "budget was spent", "Raise the budget.", "another: b",
        "a × c", "b (unmeasured)"}) {
    CHECK_THAT(mobius::summary(result, {.names = {"a", "b", "c"}}), ContainsSubstring(fact));
  }
  CHECK_THAT(printed.str(), !ContainsSubstring("f never changed"));
  result.constant = true;
  CHECK_THAT(mobius::summary(result), ContainsSubstring("f never changed"));
}

TEST_CASE("the summary tells a proof from a test") {
  mobius::Result result{.spectrum = three_terms(), .miss_rate = 0.01411};
  CHECK_THAT(mobius::summary(result), !ContainsSubstring("roved"));
  result.status = mobius::Status::exact;
  CHECK_THAT(mobius::summary(result),
             ContainsSubstring("Tested, not proved") && ContainsSubstring("at most 1.5% of"));
  result.miss_rate = 0;
  CHECK_THAT(mobius::summary(result), ContainsSubstring("Proved") && !ContainsSubstring("Tested"));
}

TEST_CASE("an estimate's summary puts a large term that few masks hold behind a common one") {
  mobius::Result result{.spectrum = mobius::Spectrum(9)};
  result.spectrum.add({0, 1, 2, 3, 4, 5, 6, 7}, 5);
  result.spectrum.add({8}, 2);
  CHECK_THAT(mobius::summary(result, {.count = 1}),
             ContainsSubstring("+2 ") && ContainsSubstring("x8"));
  result.status = mobius::Status::exact;
  CHECK_THAT(mobius::summary(result, {.count = 1}),
             ContainsSubstring("+5 ") && !ContainsSubstring("x8"));
}

}  // namespace
