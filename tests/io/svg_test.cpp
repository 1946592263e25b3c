#include <cmath>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/io/io.hpp>

#include "awkward_names.hpp"
#include "comma_locale.hpp"
#include "support/synthetic.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;

/// Checks that tags nest and that no text holds markup, and returns the text.
std::string text_of_xml(const std::string& xml) {
  std::vector<std::string> open;
  std::string text;
  for (std::size_t at = 0; at < xml.size();) {
    const std::size_t start = std::min(xml.find('<', at), xml.size());
    text += xml.substr(at, start - at) + "|";
    if (start == xml.size()) break;
    at = xml.find('>', start) + 1;
    const std::string tag = xml.substr(start + 1, at - start - 2);
    REQUIRE((tag.find("nan") == std::string::npos && tag.find("inf") == std::string::npos));
    if (tag.front() == '/') {
      REQUIRE((!open.empty() && open.back() == tag.substr(1)));
      open.pop_back();
    } else if (tag.back() != '/') {
      open.push_back(tag.substr(0, tag.find(' ')));
    }
  }
  REQUIRE(open.empty());
  REQUIRE(
      std::none_of(text.begin(), text.end(), [](unsigned char c) { return c < ' ' && c != '\n'; }));
  return text;
}

std::vector<mobius::Svg> every_plot(const mobius::Spectrum& spectrum,
                                    const mobius::DisplayOptions& options) {
  std::vector plots{
      mobius::bar_chart(spectrum, options), mobius::bar_chart(mobius::shapley(spectrum), options),
      mobius::sentence_plot(spectrum, options), mobius::graph_plot(spectrum, options),
      mobius::graph_plot(mobius::interactions(spectrum, mobius::Index::k_sii), options)};
  if (spectrum.n() == 9) {
    plots.push_back(mobius::patch_plot(spectrum,
                                       {.height = 10, .width = 10, .rows = 3, .columns = 3},
                                       {.bytes = "\x89PNG"}, options));
  }
  return plots;
}

TEST_CASE("names stay text in every plot") {
  const auto plots =
      every_plot(support::any_degree(9, 30, 1),
                 {.names = support::awkward_names(), .count = 30, .title = "</svg>"});
  for (const mobius::Svg& plot : plots) {
    const std::string text = text_of_xml(plot.text());
    for (const char* name :
         {"&lt;b&gt;", "a&amp;b", "\"x\"", "naïve", "日本語", "caf\uFFFD", "&lt;/svg&gt;"}) {
      CHECK_THAT(text, ContainsSubstring(name));
    }
  }
  const mobius::Svg both = mobius::side_by_side({plots[0], mobius::stacked({plots[1], plots[2]})});
  text_of_xml(both.text());
  CHECK(both.width == plots[0].width + std::max(plots[1].width, plots[2].width));
  CHECK(both.height == std::max(plots[0].height, plots[1].height + plots[2].height));
}

TEST_CASE("plots are well formed at every size and scale") {
  const mobius::Spectrum some = support::low_degree(9, 20, 3, 1);
  for (const auto& spectrum : {mobius::Spectrum(0), mobius::Spectrum(1), mobius::Spectrum(9),
                               support::rescaled(some, 1e-300), support::rescaled(some, 1e300),
                               support::any_degree(100, 5, 1)}) {
    for (const mobius::Svg& plot :
         every_plot(spectrum, {.errors = std::vector(spectrum.n(), HUGE_VAL)})) {
      text_of_xml(plot.text());
      CHECK(plot.width < 1200);
    }
  }
  text_of_xml(mobius::r2_plot({}).text());
}

TEST_CASE("bars are as long as their values, and coloured by sign") {
  const std::string svg = mobius::bar_chart(std::vector{3.0, -1.0}).text();
  CHECK_THAT(svg, ContainsSubstring("width='150' height='14' fill='#de3c55'"));
  CHECK_THAT(svg, ContainsSubstring("width='50' height='14' fill='#287dd7'"));
}

TEST_CASE("the R² plot puts its points on a logarithmic axis") {
  const mobius::FaithfulnessCurve curve{{{1, 0}, {10, 0.5}, {100, 1}}, -0.4, 0.6};
  const std::string svg = mobius::r2_plot(curve, {.others = {{"a<b", {{5, 0.1}}}}}).text();
  CHECK_THAT(svg, ContainsSubstring("M52 240L202 130L352 20"));
  CHECK_THAT(text_of_xml(svg),
             ContainsSubstring("Shapley values, R² -0.4") && ContainsSubstring("a&lt;b"));
}

TEST_CASE("a patch plot embeds its image, and refuses a grid that does not fit") {
  CHECK(mobius::detail::base64("foob") == "Zm9vYg==");
  CHECK(mobius::detail::base64("fooba") == "Zm9vYmE=");
  const mobius::PatchGrid grid{.height = 8, .width = 8};
  const mobius::ImageFile jpeg{"\xFF\xD8\xFF", mobius::ImageFile::Format::jpeg};
  CHECK_THAT(mobius::patch_plot(mobius::Spectrum(16), grid, jpeg).text(),
             ContainsSubstring("data:image/jpeg;base64,/9j/'"));
  CHECK_THROWS_WITH(mobius::patch_plot(mobius::Spectrum(16), grid, {.bytes = "cat.png"}),
                    ContainsSubstring("PNG"));
  CHECK_THROWS_WITH(mobius::patch_plot(mobius::Spectrum(9), grid), ContainsSubstring("16 patches"));
}

TEST_CASE("a locale with decimal commas changes no plot") {
  const mobius::Spectrum spectrum = support::rescaled(support::low_degree(9, 20, 3, 1), 1234.5);
  const std::string before = mobius::stacked(every_plot(spectrum, {})).text();
  const support::CommaLocale commas;
  CHECK(mobius::stacked(every_plot(spectrum, {})).text() == before);
}

}  // namespace
