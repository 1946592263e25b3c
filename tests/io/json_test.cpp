#include <mobius/json.hpp>

#include <bit>
#include <clocale>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <limits>
#include <string>
#include <tuple>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/dense/dense.hpp>
#include <mobius/query/entry.hpp>

#include "awkward_names.hpp"
#include "comma_locale.hpp"
#include "support/data.hpp"
#include "support/scratch.hpp"
#include "support/shared.hpp"
#include "support/synthetic.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;

mobius::Result full_result() {
  return {support::low_degree(9, 20, 3, 1),
          mobius::Status::exact,
          0.1 + 0.2,
          1'234'567,
          2,
          mobius::Stop::requested,
          mobius::Method::search,
          1e-300,
          3,
          0.25,
          4,
          true,
          "Say \"more\".\n",
          {2, 8},
          std::vector(9, 0.5),
          std::vector(9, HUGE_VAL),
          0.004};
}

template <class T>
std::string fault_in(const std::string& text) {
  try {
    mobius::parse_json<T>(text);
  } catch (const mobius::FileError& error) {
    return error.what();
  }
  return "accepted";
}

std::string with_envelope(const std::string& kind, const std::string& fields) {
  return R"({"format":"mobius.)" + kind + R"(","version":1,)" + fields + "}";
}

TEST_CASE("what is loaded equals what was saved, in any locale") {
  const support::Scratch folder;
  const mobius::Result result = full_result();
  const std::string plain = mobius::json_text(result);
  const support::CommaLocale commas;
  mobius::save(folder / "result", result);
  CHECK(support::read_bytes(folder / "result") == plain);
  CHECK(mobius::load<mobius::Result>(folder / "result") == result);
  CHECK(mobius::load_names(folder / "result").empty());

  for (const std::size_t n : {0, 1, 64, 130}) {
    mobius::detail::Random random(n);
    mobius::Samples samples(n);
    mobius::Spectrum spectrum(n);
    for (const mobius::Mask& mask : support::uniform_masks(n, 300, n)) {
      const auto value = std::bit_cast<double>(random.bits());
      if (!std::isfinite(value)) continue;
      samples.add(mask, value);
      if (spectrum.coefficient(mask.features()) == 0) spectrum.add(mask.features(), value);
    }
    for (const double edge :
         {std::numeric_limits<double>::denorm_min(), std::numeric_limits<double>::max(), -0.0}) {
      samples.add(mobius::Mask(n), edge);
    }
    const auto loaded = mobius::parse_json<mobius::Samples>(mobius::json_text(samples));
    CHECK(loaded == samples);
    CHECK(std::signbit(loaded.values().back()));
    // The order of the terms decides the rounding of their sum, so it is kept too.
    const auto terms = mobius::parse_json<mobius::Spectrum>(mobius::json_text(spectrum));
    CHECK(std::equal(terms.begin(), terms.end(), spectrum.begin(), spectrum.end()));
  }
  CHECK(std::isnan(
      mobius::parse_json<mobius::Result>(mobius::json_text(mobius::Result{.r2 = std::nan("")}))
          .r2));
}

TEST_CASE("numbers are read under a locale whose decimal point has several bytes") {
  // Few machines have ps_AF installed, so glibc's localedef builds its numbers.
  const support::Scratch folder;
  support::write_bytes(folder / "charmap",
                       "<code_set_name> UTF-8\n<escape_char> /\n<mb_cur_min> 1\n<mb_cur_max> 2\n"
                       "CHARMAP\n<U0000>..<U007F> /x00\n<U066B> /xd9/xab\nEND CHARMAP\n");
  support::write_bytes(folder / "source",
                       "LC_NUMERIC\ndecimal_point \"<U066B>\"\nthousands_sep \"\"\ngrouping -1\n"
                       "END LC_NUMERIC\n");
  const std::string command = "cd '" + (folder / "").string() +
                              "' && localedef -c -f ./charmap -i ./source ./pashto 2>/dev/null";
  [[maybe_unused]] const int warned = std::system(command.c_str());  // of the absent categories
  ::setenv("LOCPATH", (folder / "").c_str(), 1);
  const bool installed = std::setlocale(LC_NUMERIC, "pashto") != nullptr;
  ::unsetenv("LOCPATH");
  if (!installed) SKIP("localedef could not build a locale");

  const mobius::Result result = full_result();
  CHECK(mobius::parse_json<mobius::Result>(mobius::json_text(result)) == result);
  CHECK(std::string(std::localeconv()->decimal_point) == "\u066B");
  std::setlocale(LC_NUMERIC, "C");
}

TEST_CASE("a plan keeps its masks, its method and its options") {
  const mobius::Options options{900, ~std::uint64_t{0}, mobius::Weighting::shapley, 1e-9};
  const std::vector masks = support::uniform_masks(70, 5, 1);
  const auto again = [](const mobius::Plan& plan) {
    return mobius::parse_json<mobius::Plan>(mobius::json_text(plan));
  };
  const mobius::Plan loaded =
      again({70, mobius::Peeling{1, 2, true, 0.5, 3, 4, 5}, options, masks});
  CHECK(loaded.masks == masks);
  const auto& [sparsity, degree, distinct, noise, bits, groups, delays] =
      std::get<mobius::Peeling>(loaded.method);
  CHECK(std::tuple(sparsity, degree, distinct, noise, bits, groups, delays) ==
        std::tuple(1, 2, true, 0.5, 3, 4, 5));
  const mobius::Options& kept = loaded.options;
  CHECK(std::tuple(kept.budget, kept.seed, kept.weighting, kept.tolerance) ==
        std::tuple(900, options.seed, options.weighting, 1e-9));
  const auto fit = std::get<mobius::Fit>(again({70, mobius::Fit{7, false}}).method);
  CHECK((fit.max_terms == 7 && !fit.adaptive));
  CHECK_FALSE(again({}).options.budget);
  CHECK(std::holds_alternative<mobius::Dense>(again({}).method));

  const auto fault_after = [&](const char* pointer, const nlohmann::json& value) {
    nlohmann::json file = nlohmann::json::parse(mobius::json_text(loaded));
    file[nlohmann::json::json_pointer(pointer)] = value;
    return fault_in<mobius::Plan>(file.dump());
  };
  CHECK_THAT(fault_after("/method/name", "Search"), ContainsSubstring("Dense, Peeling or Fit"));
  CHECK_THAT(fault_after("/method/sparsity", 0), ContainsSubstring("sparsity is 0"));
  CHECK_THAT(fault_after("/options/seed", "1x"), ContainsSubstring("options.seed should be"));
  CHECK_THAT(fault_after("/options/tolerance", -1), ContainsSubstring("tolerance"));
}

TEST_CASE("a saved plan is decoded by its own design, whatever its hints would give now") {
  const mobius::Spectrum truth = support::low_degree(40, 8, 3, 1);
  const mobius::Plan plan = mobius::plan(40, mobius::Peeling{.sparsity = 8, .max_degree = 3});
  mobius::Samples samples(40);
  for (const mobius::Mask& mask : plan) samples.add(mask, truth(mask));
  nlohmann::json file = nlohmann::json::parse(mobius::json_text(plan));
  CHECK(file["version"] == 2);
  file["method"]["sparsity"] = 500;
  file["options"]["seed"] = "1";
  const mobius::Result result =
      mobius::decode(mobius::parse_json<mobius::Plan>(file.dump()), samples);
  CHECK(result.status == mobius::Status::exact);
  CHECK(result == mobius::decode(plan, samples));

  file["design"]["groups"][0]["delays"][1] = {40};
  CHECK_THAT(fault_in<mobius::Plan>(file.dump()),
             ContainsSubstring("design.groups[0].delays[1][0] should be below n"));
  file["design"]["small_sizes"] = 20;
  CHECK_THAT(fault_in<mobius::Plan>(file.dump()),
             ContainsSubstring("more masks than the plan has"));
}

TEST_CASE("names stay text in JSON") {
  const support::Scratch folder;
  mobius::FeatureNames names = support::awkward_names();
  mobius::save(folder / "named", mobius::Spectrum(9), names);
  names[7] = "caf\uFFFD";
  CHECK(mobius::load_names(folder / "named") == names);
  CHECK_THROWS_AS(mobius::save(folder / "named", mobius::Spectrum(2), names),
                  std::invalid_argument);
  CHECK(mobius::load_names(folder / "named") == names);
}

TEST_CASE("a byte order mark and CRLF change nothing") {
  const std::string edited =
      "\xEF\xBB\xBF" + with_envelope("spectrum", "\r\n\"n\": 2,\r\n\"terms\": [[[0, 1], 3]]\r\n") +
      "\r\n";
  CHECK(mobius::parse_json<mobius::Spectrum>(edited).coefficient({0, 1}) == 3);
}

TEST_CASE("a damaged file gets an error that names the cause") {
  const std::string whole = mobius::json_text(full_result());
  for (std::size_t size = 0; size + 1 < whole.size(); size += 7) {
    REQUIRE_THAT(fault_in<mobius::Result>(whole.substr(0, size)),
                 ContainsSubstring("not valid JSON"));
  }
  for (const auto& [fields, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"("terms":[])", "n is missing"},
           {R"("n":-1,"terms":[])", "n should be a whole number from 0 to 1000000, not -1"},
           {R"("n":2.5,"terms":[])", "not 2.5"},
           {R"("n":99999999999,"terms":[])", "not 99999999999"},
           {R"("n":2,"terms":7)", "terms should be a list"},
           {R"("n":2,"terms":[[[0]]])", "terms[0] should hold"},
           {R"("n":2,"terms":[[[0],1],[[0,2],1]])", "terms[1][0][1] should be below n = 2"},
           {R"("n":2,"terms":[[[1,1],1]])", "should ascend"},
           {R"("n":2,"terms":[[[0],1],[[0],2]])", "terms[1] repeats"},
           {R"("n":2,"terms":[[[0],null]])", "finite number, not null"},
           {R"("n":2,"terms":[[[0],1e999]])", "overflow"},
           {R"("n":2,"terms":)" + std::string(100'000, '['), "nested"}}) {
    CHECK_THAT(fault_in<mobius::Spectrum>(with_envelope("spectrum", fields)),
               ContainsSubstring(cause));
  }
  for (const auto& [fields, cause] : std::vector<std::pair<std::string, std::string>>{
           {R"("n":2,"masks":["011"],"values":[1])", "masks[0] should be 2 characters"},
           {R"("n":2,"masks":["02"],"values":[1])", "each 0 or 1"},
           {R"("n":2,"masks":["01"],"values":[])", "0 entries for 1 masks"},
           {R"("n":2,"masks":["01"],"values":[NaN])", "not valid JSON"}}) {
    CHECK_THAT(fault_in<mobius::Samples>(with_envelope("samples", fields)),
               ContainsSubstring(cause));
  }
  CHECK_THAT(fault_in<mobius::Result>(whole + '\0' + "more"), ContainsSubstring("is 0"));
}

TEST_CASE("foreign, newer, absent and oversized files are refused") {
  using mobius::Spectrum;
  for (const char* foreign :
       {"[1]", "3", "{}", R"({"format":"other"})", R"({"trees":[{"depth":1}]})"}) {
    CHECK_THAT(fault_in<Spectrum>(foreign), ContainsSubstring("not a mobius file"));
  }
  CHECK_THAT(fault_in<Spectrum>(R"({"format":"mobius.spectrum","version":2,"terms":[{"new":1}]})"),
             ContainsSubstring("use a newer mobius"));
  CHECK_THAT(fault_in<Spectrum>(mobius::json_text(full_result())),
             ContainsSubstring("holds a mobius.result"));
  CHECK_THAT(fault_in<Spectrum>("\x1b[2J\xFF"), !ContainsSubstring("\x1b"));

  const support::Scratch folder;
  CHECK_THROWS_WITH(mobius::load<Spectrum>(folder / "absent"), ContainsSubstring("No such file"));
  CHECK_THROWS_WITH(mobius::load<Spectrum>(folder / ""), ContainsSubstring("not a regular file"));
  support::write_bytes(folder / "huge", "");
  std::filesystem::resize_file(folder / "huge", mobius::limits::json_bytes + 1);
  CHECK_THROWS_WITH(mobius::load<Spectrum>(folder / "huge"),
                    ContainsSubstring("the limit for JSON"));
}

TEST_CASE("the file for shapiq has what shapiq itself writes") {
  const auto folder = support::data_or_skip("indices");
  const auto result = mobius::transform(support::read_table(folder / "housing-network.f64"), 8,
                                        mobius::Dense{}, {.tolerance = 0});
  auto ours = nlohmann::json::parse(
      mobius::shapiq_json(mobius::interactions(result.spectrum, mobius::Index::k_sii), &result));
  auto theirs = nlohmann::json::parse(support::read_bytes(folder / "housing-network.k-SII.json"));
  CHECK(ours["metadata"] == theirs["metadata"]);
  REQUIRE(ours["data"].size() == theirs["data"].size());
  for (const auto& item : theirs["data"].items()) {
    CHECK_THAT(ours["data"].at(item.key()).get<double>(),
               Catch::Matchers::WithinAbs(item.value().get<double>(), 1e-8));
  }
}

TEST_CASE("the baseline of the Fourier index is f(none), as in shapiq 1.8") {
  mobius::Spectrum spectrum(3);
  spectrum.add({}, 5);
  spectrum.add({0}, 2);
  spectrum.add({2}, -1);
  spectrum.add({0, 1}, 3);
  auto file = nlohmann::json::parse(
      mobius::shapiq_json(mobius::interactions(spectrum, mobius::Index::fourier)));
  CHECK(file["metadata"]["baseline_value"] == 5);
  CHECK(file["data"]["Empty"] == 6.25);
}

TEST_CASE("shapiq is told when values are estimates") {
  const mobius::Result result{.spectrum = mobius::Spectrum(2), .queries = 500};
  auto file = nlohmann::json::parse(
      mobius::shapiq_json(mobius::interactions(result.spectrum, mobius::Index::fsii), &result));
  CHECK(file["metadata"]["estimation_budget"] == 500);
  CHECK(file["data"] == nlohmann::json{{"Empty", 0}, {"0", 0}, {"1", 0}});
}

}  // namespace
