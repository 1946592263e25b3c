#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/dense/dense.hpp>
#include <mobius/explain/maskers/patches.hpp>
#include <mobius/explain/maskers/rows.hpp>
#include <mobius/explain/maskers/tokens.hpp>
#include <mobius/query/entry.hpp>

#include "support/scratch.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;
using Row = std::vector<double>;

mobius::Mask mask_of(std::size_t n, std::initializer_list<std::size_t> present) {
  mobius::Mask mask(n);
  for (const std::size_t i : present) mask.set(i);
  return mask;
}

/// A model that keeps what it was last given.
template <class T>
auto recorder(std::vector<T>& seen) {
  return [&seen](const std::vector<T>& input) {
    seen = input;
    return 0;
  };
}

TEST_CASE("a baseline row stands in for absent features") {
  // Move-only and stateful, as a session of a model often is.
  auto model = [calls = std::make_unique<int>()](std::span<const double> x) mutable {
    ++*calls;
    return x[0] * x[1] + x[2];
  };
  const auto f = mobius::baseline_masker(std::move(model), Row{3, 5, 7}, std::array{1, 2, 4});
  mobius::Spectrum expected(3);
  expected.add({}, 6);
  expected.add({0}, 4);
  expected.add({1}, 3);
  expected.add({2}, 3);
  expected.add({0, 1}, 6);
  CHECK(mobius::transform(f, f.n(), mobius::Dense{}).spectrum == expected);
}

TEST_CASE("all 1,000 rows of a background are used, in batches of bounded size") {
  std::vector<Row> background;
  Row flat;
  for (int i = 0; i < 1000; ++i) {
    background.push_back({0.1 * i, 1});
    flat.insert(flat.end(), {0.1 * i, 1});
  }
  std::size_t rows_seen = 0;
  std::size_t largest = 0;
  const auto model = [&](std::span<const double> rows, std::span<double> out) {
    REQUIRE(rows.size() == 2 * out.size());
    rows_seen += out.size();
    largest = std::max(largest, out.size());
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = rows[2 * i] * rows[2 * i + 1];
  };
  const auto f = mobius::background_masker(model, Row{2, 3}, background, {.max_inputs = 77});
  const mobius::Result result = mobius::transform(f, 2, mobius::Dense{});
  CHECK(std::cmp_equal(rows_seen, 1000 * result.queries));
  CHECK(largest == 77);
  CHECK_THAT(result.spectrum(mask_of(2, {1})), Catch::Matchers::WithinRel(3 * 49.95, 1e-12));

  const auto one_by_one = [](const Row& row) { return row[0] * row[1]; };
  CHECK(
      mobius::transform(mobius::background_masker(one_by_one, Row{2, 3}, flat), 2, mobius::Dense{})
          .spectrum == result.spectrum);
}

TEST_CASE("the columns of a group are masked together") {
  Row seen;
  const auto f = mobius::baseline_masker(recorder(seen), Row{1, 2, 3, 4, 5}, Row(5),
                                         {.groups = {{0, 1, 4}, {3}}});
  REQUIRE(f.n() == 2);
  f(mask_of(2, {0}));
  CHECK(seen == Row{1, 2, 3, 0, 5});
  f(mask_of(2, {1}));
  CHECK(seen == Row{0, 0, 3, 4, 0});
}

TEST_CASE("tokens are dropped or replaced") {
  using Words = std::vector<std::string>;
  const Words tokens{"<s>", "un", "fair", "play"};
  Words seen;
  mobius::token_masker(recorder(seen), tokens)(mask_of(4, {1, 3}));
  CHECK(seen == Words{"un", "play"});
  const mobius::MaskerOptions words{.groups = {{1, 2}, {3}}};
  mobius::token_masker(recorder(seen), tokens, "_", words)(mask_of(2, {1}));
  CHECK(seen == Words{"<s>", "_", "_", "play"});

  const auto lengths = [](std::span<const Words> texts, std::span<double> out) {
    REQUIRE(texts.size() <= 3);
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = static_cast<double>(texts[i].size());
  };
  const auto f =
      mobius::token_masker(lengths, tokens, {}, {.groups = words.groups, .max_inputs = 3});
  const mobius::Spectrum spectrum = mobius::transform(f, f.n(), mobius::Dense{}).spectrum;
  CHECK(spectrum.size() == 3);
  CHECK(spectrum.coefficient({0}) == 2);
}

TEST_CASE("patches cover an image whose sides the grid does not divide") {
  using Pixels = std::vector<float>;
  Pixels image(18);
  std::iota(image.begin(), image.end(), 1);
  Pixels seen;
  mobius::PatchGrid grid{.height = 3, .width = 3, .channels = 2, .rows = 2, .columns = 2};
  mobius::patch_masker(recorder(seen), image, grid, {-1, -2})(mask_of(4, {1, 2}));
  CHECK(seen == Pixels{-1, -1, 3, -1, -1, 6, 7, 8, -1, -2, -2, 12, -2, -2, 15, 16, 17, -2});
  grid.channels_first = false;
  mobius::patch_masker(recorder(seen), image, grid, {-1, -2})(mask_of(4, {1, 2}));
  CHECK(seen == Pixels{-1, -2, -1, -2, 5, 6, -1, -2, -1, -2, 11, 12, 13, 14, 15, 16, -1, -2});
  mobius::patch_masker(recorder(seen), Pixels(18), grid, image)(mask_of(4, {}));
  CHECK(seen == image);
  mobius::patch_masker(recorder(seen), image, grid)(mask_of(4, {}));
  CHECK(seen == Pixels(18));
}

TEST_CASE("every masker knows the features that cannot change the model's input") {
  const auto model = [](const auto&) { return 0; };
  const double nan = std::nan("");
  const std::vector<Row> background{{1, 2, nan, 0.0, 5}, {1, 7, nan, 0.0, 5}};
  const Row row{1, 2, nan, -0.0, 5};
  CHECK(mobius::background_masker(model, row, background).inert_features() ==
        mask_of(5, {0, 2, 4}));
  CHECK(mobius::background_masker(model, row, background, {.groups = {{0, 1}, {2, 4}}})
            .inert_features() == mask_of(2, {1}));
  CHECK(mobius::token_masker(model, std::vector{7, 0, 9}, 0).inert_features() == mask_of(3, {1}));
  CHECK(mobius::token_masker(model, std::vector{7, 0, 9}).inert_features() == mask_of(3, {}));
  const mobius::PatchGrid grid{.height = 1, .width = 4, .channels = 1, .rows = 1, .columns = 2};
  CHECK(mobius::patch_masker(model, Row{0, 0, 0, 1}, grid).inert_features() == mask_of(2, {0}));
}

TEST_CASE("journals and errors number the features as the caller does, inert ones included") {
  const support::Scratch scratch;
  const mobius::Options options{.journal = scratch / "answers"};
  const auto product = [](const Row& x) { return x[1] * x[3] + x[0]; };
  const auto f = mobius::baseline_masker(product, Row{1, 2, 0, 3}, Row{1, 0, 0, 0});
  const mobius::Result result = mobius::transform(f, 4, mobius::Dense{}, options);
  CHECK(result.queries == 4);
  CHECK(result.spectrum.coefficient({1, 3}) == 6);
  CHECK(mobius::read_journal(options.journal).masks().back() == mask_of(4, {1, 3}));
  const auto opaque = [&](const mobius::Mask& mask) { return f(mask); };
  CHECK(mobius::transform(opaque, 4, mobius::Dense{}, options).replayed == 4);
  CHECK(mobius::transform(f, 4, mobius::Dense{}, options).spectrum == result.spectrum);

  const auto inverse = [](const Row& x) { return 1 / x[2]; };
  CHECK_THROWS_WITH(mobius::transform(mobius::baseline_masker(inverse, Row{1, 1, 0}, Row(3, 1)), 3,
                                      mobius::Dense{}),
                    ContainsSubstring("{2}"));
}

TEST_CASE("a value that the input's type cannot hold is refused") {
  using Bytes = std::vector<std::uint8_t>;
  Bytes seen;
  mobius::baseline_masker(recorder(seen), Bytes{10, 10}, std::vector{0, 255})(mask_of(2, {}));
  CHECK(seen == Bytes{0, 255});
  CHECK_THROWS_WITH(mobius::baseline_masker(recorder(seen), Bytes{10, 10}, std::vector{-1, 300}),
                    ContainsSubstring("-1 cannot stand in"));
  CHECK_THROWS_WITH(mobius::background_masker(recorder(seen), Bytes{10}, std::vector{1, 300}),
                    ContainsSubstring("300 cannot"));
  CHECK_THROWS_WITH(mobius::token_masker(recorder(seen), Bytes{10}, 256), ContainsSubstring("256"));
  std::vector<float> floats;
  CHECK_THROWS_AS(mobius::baseline_masker(recorder(floats), std::vector{1.0F}, Row{1e300}),
                  std::invalid_argument);
}

TEST_CASE("a row of bool goes to a model of vectors or of spans") {
  const std::vector row{true, true, false};
  const std::vector<std::vector<bool>> background{{false, false, true}};
  const auto of_vector = [](const std::vector<bool>& x) { return 2 * (x[0] && x[1]) + x[2]; };
  const auto of_spans = [](std::span<const bool> x, std::span<double> out) {
    for (std::size_t i = 0; i < out.size(); ++i)
      out[i] = 2 * (x[3 * i] && x[3 * i + 1]) + x[3 * i + 2];
  };
  mobius::Spectrum expected(3);
  expected.add({}, 1);
  expected.add({2}, -1);
  expected.add({0, 1}, 2);
  const auto f = mobius::baseline_masker(of_vector, row, background[0]);
  const auto g = mobius::background_masker(of_spans, row, background);
  CHECK(mobius::transform(f, 3, mobius::Dense{}).spectrum == expected);
  CHECK(mobius::transform(g, 3, mobius::Dense{}).spectrum == expected);
}

TEST_CASE("maskers refuse what does not fit") {
  const auto model = [](std::span<const double>) { return 0; };
  const Row row{1, 2};
  CHECK_THROWS_WITH(mobius::baseline_masker(model, row, Row(4)), ContainsSubstring("4 values"));
  CHECK_THROWS_WITH(mobius::background_masker(model, row, Row(3)), ContainsSubstring("rows of 2"));
  CHECK_THROWS_AS(mobius::background_masker(model, row, std::vector<Row>()), std::invalid_argument);
  CHECK_THROWS_WITH(mobius::baseline_masker(model, row, row, {.groups = {{0, 1}, {1}}}),
                    ContainsSubstring("overlap"));
  CHECK_THROWS_AS(mobius::baseline_masker(model, row, row, {.groups = {{2}}}),
                  std::invalid_argument);
  CHECK_THROWS_AS(mobius::baseline_masker(model, row, row, {.max_inputs = 0}),
                  std::invalid_argument);
  CHECK_THROWS_AS(mobius::baseline_masker(model, row, row)(mobius::Mask(3)), std::invalid_argument);
  CHECK_THROWS_WITH(mobius::baseline_masker(model, row, row, {.outputs = 2})(mobius::Mask(2)),
                    ContainsSubstring("SharedOutputs"));
  CHECK_THROWS_WITH(mobius::patch_masker(model, row, {.height = 4, .width = 4}),
                    ContainsSubstring("48"));
  CHECK_THROWS_AS(mobius::patch_masker(model, Row(48), {.height = 4, .width = 4}, row),
                  std::invalid_argument);
  CHECK_THROWS_AS(mobius::patch_masker(model, Row(12), {.height = 2, .width = 2}),
                  std::invalid_argument);

  const auto lazy = [](std::span<const double>, std::span<double> out) { out[0] = 1; };
  CHECK_THROWS_AS(mobius::transform(mobius::baseline_masker(lazy, row, Row(2)), 2, mobius::Dense{}),
                  mobius::AnswerError);
  const auto two = [](std::span<const double>) { return std::array{1, 2}; };
  CHECK_THROWS_WITH(mobius::baseline_masker(two, row, row)(mobius::Mask(2)),
                    ContainsSubstring("2 outputs"));
}

}  // namespace
