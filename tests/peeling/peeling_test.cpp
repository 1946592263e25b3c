#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/peeling/peeling.hpp>

#include "peeling/experiment.hpp"
#include "support/compare.hpp"
#include "support/data.hpp"
#include "support/shared.hpp"

using Catch::Matchers::ContainsSubstring;
using namespace mobius;

namespace {

Result peel_spectrum(const Spectrum& f, const Peeling& method, const Options& options = {}) {
  return transform(support::batched(f), f.n(), method, options);
}

void require_exact(const Result& result, const Spectrum& f, double accuracy = 1e-10) {
  INFO(result.advice);
  REQUIRE(result.status == Status::exact);
  REQUIRE(support::compare(result.spectrum, f).within(accuracy));
  REQUIRE(result.rounds == 1);
  REQUIRE(result.method == Method::peeling);
  REQUIRE(result.advice.empty());
}

void require_only_true_terms(const Result& result, const Spectrum& f) {
  REQUIRE(result.status == Status::approximate);
  for (const Term& term : result.spectrum) {
    REQUIRE(std::abs(term.value - f.coefficient(term.features)) < 1e-9);
  }
}

Spectrum spectrum_of(std::size_t n, const std::vector<Term>& terms) {
  Spectrum f(n);
  for (const Term& term : terms) f.add(term.features, term.value);
  return f;
}

double never_called(const Mask& /*mask*/) {
  throw std::logic_error("f was called");
}

}  // namespace

TEST_CASE("Peeling is exact on fresh functions, within its sample targets") {
  using support::Values;
  // The ceilings are a fourth of what the authors' code needs when tuned; all of it for repeats.
  const auto [n, terms, degree, values, ceiling] =
      GENERATE(table<std::size_t, std::int64_t, std::int64_t, Values, std::int64_t>({
          {100, 500, 0, Values::generic, 19'392},
          {500, 500, 10, Values::generic, 32'832},
          {1000, 100, 10, Values::generic, 6'440},
          {100, 400, 4, Values::generic, 8'960},
          {160, 300, 0, Values::generic, 15'456},
          {250, 350, 7, Values::signs, 62'000},
          {100, 500, 0, Values::signs, 77'568},
          {500, 500, 10, Values::signs, 123'648},
      }));
  const Spectrum f = degree == 0 ? support::any_degree(n, terms, 1, values)
                                 : support::low_degree(n, terms, degree, 1, values);
  const Result result =
      peel_spectrum(f, {.sparsity = terms,
                        .max_degree = degree == 0 ? std::nullopt : std::optional(degree),
                        .distinct_values = values == Values::generic});
  require_exact(result, f);
  CHECK(result.queries <= ceiling);
  CHECK(result.checks >= least_checks);
  CHECK(result.r2 > 1 - 1e-12);
}

TEST_CASE("Large terms that crowd a lower tier do not pass for singletons") {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const Spectrum f = support::low_degree(500, 500, 10, seed, support::Values::signs);
    require_exact(peel_spectrum(f, {.sparsity = 500, .max_degree = 10}, {.seed = seed}), f);
  }
}

TEST_CASE("Peeling is exact on circuits") {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const Spectrum f = experiment::circuit(36, 171, seed);
    const Result result = peel_spectrum(f, {.sparsity = 171, .max_degree = 5}, {.seed = seed});
    require_exact(result, f);
    REQUIRE(result.queries <= 78'000);
  }
}

TEST_CASE("Peeling is exact on the shared spectra") {
  const auto folder = support::data_or_skip("spectra");
  const std::string prefix =
      GENERATE("uniform", "lowdeg", "signs", "hypergraph-c4", "hypergraph-c8");
  for (const auto& path : support::files(folder, ".terms", prefix)) {
    const Spectrum f = support::read_terms(path);
    Peeling method{.sparsity = std::ssize(f),
                   .distinct_values = prefix[0] == 'u' || prefix[0] == 'l'};
    for (const Term& term : f) {
      method.max_degree = std::max(method.max_degree.value_or(0), std::ssize(term.features));
    }
    require_exact(peel_spectrum(f, method), f);
  }
}

TEST_CASE("Peeling does not depend on the scale or offset of f") {
  const auto [scale, offset] =
      GENERATE(table<double, double>({{1e-20, 0}, {1e12, 0}, {1, 1e9}, {1e-200, 0}, {1e200, 0}}));
  Spectrum linear(50);
  for (int i = 0; i < 50; ++i) linear.add({i}, i + 1);
  for (const Spectrum& base : {linear, support::low_degree(50, 50, 3, 1)}) {
    const Spectrum f = support::rescaled(base, scale, offset);
    for (const Peeling& method : {Peeling{.sparsity = 51, .max_degree = 3},
                                  Peeling{.sparsity = 51, .max_degree = 3, .distinct_values = true},
                                  Peeling{.sparsity = 51}}) {
      require_exact(peel_spectrum(f, method), f, 1e-10 * scale + 1e-15 * offset);
    }
  }
}

TEST_CASE("Terms of 1e-3 show beside an offset of 1e9") {
  const Spectrum f = support::rescaled(support::low_degree(50, 60, 3, 1), 1e-3, 1e9);
  require_exact(peel_spectrum(f, {.sparsity = 61, .max_degree = 3}), f, 1e-6);
}

TEST_CASE("Peeling is exact on nested and cancelling terms") {
  const std::size_t n = GENERATE(3, 20, 300);
  const auto terms = GENERATE(values<std::vector<Term>>({
      {{{0}, 1}, {{0, 1}, 1}, {{0, 1, 2}, 1}},
      {{{0, 1}, 1}, {{0, 2}, -1}},
  }));
  const Spectrum f = spectrum_of(n, terms);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    require_exact(peel_spectrum(f, {.sparsity = 3, .max_degree = 3}, {.seed = seed}), f);
  }
  require_exact(peel_spectrum(f, {.sparsity = 3}), f);
}

TEST_CASE("Peeling finds the AND of all features") {
  std::vector<int> all(GENERATE(1, 12, 100));
  std::iota(all.begin(), all.end(), 0);
  const Spectrum f = spectrum_of(all.size(), {{all, 2.5}});
  require_exact(peel_spectrum(f, {.sparsity = 1}), f, 0);
  require_exact(peel_spectrum(f, {.sparsity = 1, .max_degree = std::ssize(all)}), f, 0);
}

TEST_CASE("Peeling is exact on constants, at any n") {
  const std::size_t n = GENERATE(0, 1, 2, 9, 60);
  const Spectrum f = spectrum_of(n, {{{}, GENERATE(0.0, -0.1)}});
  for (const Peeling& method : {Peeling{}, Peeling{.max_degree = 0}, Peeling{.bits = 4},
                                Peeling{.sparsity = 2, .max_degree = 2, .noise = 1e-4}}) {
    const Result result = peel_spectrum(f, method);
    require_exact(result, f, 1e-15);
    REQUIRE(result.constant);
    REQUIRE(result.r2 == 1);
  }
}

TEST_CASE("Peeling asks for all masks when they are fewer than the design") {
  const Spectrum f = support::forest(10, 8, 5, 1);
  const Result result = peel_spectrum(f, {});
  require_exact(result, f);
  CHECK(result.queries == 1024);
}

TEST_CASE("Single-precision outputs give the true terms, also when averaged") {
  const int rows = GENERATE(1, 20);
  const auto [n, terms] =
      GENERATE(table<std::size_t, std::int64_t>({{10, 12}, {50, 3}, {60, 100}}));
  const Spectrum f = support::rescaled(support::low_degree(n, terms, 3, 1), 1, 3);
  const auto rounded = [&](const Mask& mask) {
    const double value = f(mask);
    double sum = 0;
    for (int row = 0; row < rows; ++row)
      sum += static_cast<float>(value + (2 * row + 1 - rows) / 17.0);
    return sum / rows;
  };
  const Peeling method{
      .sparsity = terms + 1, .max_degree = 3, .distinct_values = GENERATE(false, true)};
  require_exact(transform(rounded, n, method), f, 1e-5);
}

TEST_CASE("A tiny term beyond the hints is not mistaken for rounding") {
  Spectrum f = support::low_degree(50, 20, 1, 1);
  f.add({3, 4}, 1e-7);
  CHECK(peel_spectrum(f, {.sparsity = 20, .max_degree = 1}).status == Status::approximate);
  require_exact(peel_spectrum(f, {.sparsity = 21, .max_degree = 2}), f);
}

TEST_CASE("A given tolerance forgives errors of that size") {
  const Spectrum f = support::low_degree(60, 50, 3, 1, support::Values::signs);
  const auto rough = [&](const Mask& mask) {
    return f(mask) + 1e-4 * std::sin(mask.words()[0] % 997);
  };
  const Result result =
      transform(rough, 60, Peeling{.sparsity = 50, .max_degree = 3}, {.tolerance = 5e-4});
  require_exact(result, f, 5e-4);
  CHECK(result.tolerance == 5e-4);
}

TEST_CASE("Hints that are wrong give true terms, a true R² and the way out") {
  const auto [method, way_out] = GENERATE(table<Peeling, std::string>({
      {{.sparsity = 30, .max_degree = 3}, "sparsity above 30"},
      {{.sparsity = 150, .max_degree = 2}, "max_degree above 2"},
      {{.sparsity = 150, .max_degree = 3, .distinct_values = true}, "drop distinct_values"},
      {{.max_degree = 3, .bits = 4}, "bits or groups"},
  }));
  const Spectrum f = support::low_degree(200, 150, 3, 1, support::Values::signs);
  const Result result = peel_spectrum(f, method);
  require_only_true_terms(result, f);
  CHECK_THAT(result.advice, ContainsSubstring(way_out));
  CHECK(std::abs(result.r2 - experiment::true_r2(result.spectrum, f)) < 0.15);
  CHECK(result.stop == Stop::finished);
}

TEST_CASE("On forests Peeling is exact, or gives true terms and points to Search") {
  int approximate = 0;
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const Spectrum f = support::forest(40, 10, 4, seed);
    const Result result = peel_spectrum(f, {.sparsity = std::ssize(f), .max_degree = 4});
    if (result.status == Status::exact) {
      require_exact(result, f);
      continue;
    }
    ++approximate;
    require_only_true_terms(result, f);
    REQUIRE_THAT(result.advice, ContainsSubstring("Search"));
  }
  CHECK(approximate > 0);
}

TEST_CASE("Terms that mimic others on the whole design are left out") {
  // Without a mask that lacks both 2 and 3, the first two terms look like x0·x1 + x0·x1·x2·x3.
  const Spectrum f = spectrum_of(400, {{{0, 1, 2}, 1}, {{0, 1, 3}, 1}, {{7, 8, 9}, 0.3}});
  int exposed = 0;
  for (std::uint64_t seed = 0; seed < 30; ++seed) {
    const Result result =
        peel_spectrum(f, {.max_degree = 8, .bits = 2, .groups = 2, .delays = 100}, {.seed = seed});
    if (result.status == Status::exact) continue;
    require_only_true_terms(result, f);
    exposed += result.advice.starts_with("The terms found") && !result.spectrum.empty() ? 1 : 0;
  }
  CHECK(exposed > 0);
}

TEST_CASE("Parity is approximate, and explained no better than by a constant") {
  const Result result = transform([](const Mask& mask) { return mask.count() % 2; }, 40,
                                  Peeling{.sparsity = 10, .distinct_values = true});
  CHECK(result.status == Status::approximate);
  CHECK(result.r2 < 0.1);
}

TEST_CASE("With noise on f, Peeling finds the terms and estimates their values") {
  const bool low = GENERATE(true, false);
  const Spectrum terms = low ? support::low_degree(80, 60, 3, 1, support::Values::signs)
                             : support::any_degree(60, 30, 1, support::Values::signs);
  const Spectrum f = support::rescaled(terms, 1, 100);
  const Peeling method{.sparsity = std::ssize(f),
                       .max_degree = low ? std::optional(3) : std::nullopt,
                       .noise = low ? 0.1 : 0.01};
  const Result result = experiment::run(f, method, 1).result;
  CHECK(result.status == Status::approximate);
  CHECK(support::compare(result.spectrum, f).within(method.noise));
  CHECK(std::abs(result.noise / method.noise - 1) < 0.25);
  CHECK_THAT(result.advice, ContainsSubstring("estimates"));
}

TEST_CASE("Noise that was not declared is approximate, and named in the advice") {
  support::Random random(1);
  const Spectrum f = support::low_degree(40, 5, 2, 1);
  const Result result =
      transform([&](const Mask& mask) { return f(mask) + 0.01 * random.normal(); }, 40,
                Peeling{.sparsity = 5, .max_degree = 2});
  CHECK(result.status == Status::approximate);
  CHECK_THAT(result.advice, ContainsSubstring("set noise"));
}

TEST_CASE("The least budget is the number of distinct masks, each asked once") {
  const auto [n, method] = GENERATE(table<std::size_t, Peeling>({
      {40, {.sparsity = 20, .max_degree = 3}},
      {8, {}},
      {9, {.sparsity = 5, .max_degree = 2, .noise = 0.1}},
      {30, {.bits = 3}},
  }));
  std::multiset<std::uint64_t> asked;
  const auto record = [&](const Mask& mask) { return asked.insert(mask.words()[0]), 1.0; };
  const std::int64_t queries = transform(record, n, method).queries;
  CHECK(std::ssize(asked) == queries);
  CHECK(std::adjacent_find(asked.begin(), asked.end()) == asked.end());

  Peeling same = method;
  same.sparsity = method.sparsity.value_or(100);
  CHECK(transform(record, n, same, {.budget = queries}).queries == queries);
  CHECK_THROWS_WITH(transform(never_called, n, same, {.budget = queries - 1}),
                    ContainsSubstring("at least " + std::to_string(queries)));
}

TEST_CASE("Without sparsity, the budget sizes the design") {
  const Spectrum f = support::low_degree(100, 300, 4, 1);
  const Peeling method{.max_degree = 4, .distinct_values = true};
  const Result result = peel_spectrum(f, method, {.budget = 10'000});
  require_exact(result, f);
  CHECK(result.queries <= 10'000);
  CHECK(result.queries > peel_spectrum(Spectrum(100), method).queries);
  CHECK_THROWS_WITH(transform(never_called, 100, method, {.budget = 50}),
                    ContainsSubstring("for 1 term"));
}

TEST_CASE("Overrides give the paper's design") {
  const Spectrum f = support::low_degree(500, 20, 5, 1);
  const Result result = peel_spectrum(f, {.max_degree = 5, .bits = 4, .groups = 3, .delays = 90});
  require_exact(result, f);
  // Besides the groups: the empty mask and 448 that are held out; the groups share the full mask.
  CHECK(result.queries == 3 * 16 * 91 + 1 + 448 - 2);
}

TEST_CASE("Bad hints and huge designs are refused before f is called") {
  const Peeling method = GENERATE(values<Peeling>({
      {.sparsity = 0},
      {.sparsity = std::numeric_limits<std::int64_t>::max()},
      {.sparsity = limits::terms},
      {.max_degree = -1},
      {.noise = -1},
      {.noise = std::numeric_limits<double>::quiet_NaN()},
      {.bits = -1},
      {.bits = 29, .groups = 64},
      {.groups = 0},
      {.delays = 10},
      {.max_degree = 2, .delays = 0},
  }));
  CHECK_THROWS_AS(transform(never_called, 1'000'000, method), std::invalid_argument);
}

TEST_CASE("A stop in mid-round gives the terms of the groups that were answered") {
  const Spectrum f = support::low_degree(100, 150, 4, 1, support::Values::signs);
  const Peeling method{.sparsity = 150, .max_degree = 4};
  const std::int64_t whole = peel_spectrum(f, method).queries;
  std::size_t found = 0;
  for (const std::int64_t limit : {std::int64_t{0}, std::int64_t{200}, whole / 2, whole - 150}) {
    const auto stop = [&](const Progress& progress) {
      return progress.queries >= limit ? Action::stop : Action::proceed;
    };
    const Result result = peel_spectrum(f, method, {.max_batch = 50, .progress = stop});
    require_only_true_terms(result, f);
    REQUIRE(result.stop == Stop::requested);
    REQUIRE(result.queries < whole);
    REQUIRE(result.spectrum.size() >= found);
    REQUIRE((limit < whole / 2 || result.spectrum.size() > 30));
    found = result.spectrum.size();
  }
  CHECK(found == f.size());
}

TEST_CASE("Peeling gives the same bits with any threads and batches") {
  const Spectrum f = support::low_degree(80, 100, 4, 1);
  const Peeling method{.sparsity = 100, .max_degree = 4, .distinct_values = true};
  CHECK(peel_spectrum(f, method, {.threads = 4, .max_batch = 1000}) ==
        peel_spectrum(f, method, {.max_batch = 1}));
}

TEST_CASE("Peeling finds 20 terms among 10,000 features") {
  const Spectrum f = support::low_degree(10'000, 20, 3, 1);
  const Result result =
      peel_spectrum(f, {.sparsity = 20, .max_degree = 3, .distinct_values = true});
  require_exact(result, f);
  CHECK(result.queries < 3000);
}
