// Functions that trouble tools of this kind, through every method.
#include <algorithm>
#include <cmath>
#include <sstream>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <catch2/matchers/catch_matchers_vector.hpp>

#include <mobius/mobius.hpp>

#include "fit/functions.hpp"
#include "support/compare.hpp"
#include "support/methods.hpp"
#include "support/synthetic.hpp"

using Catch::Matchers::ContainsSubstring;
using mobius::Mask;
using mobius::Peeling;
using mobius::Result;
using mobius::Spectrum;
using mobius::Status;

namespace {

Spectrum spectrum_of(std::size_t n, const std::vector<mobius::Term>& terms) {
  Spectrum spectrum(n);
  for (const mobius::Term& term : terms) spectrum.add(term.features, term.value);
  return spectrum;
}

void check_exact(const support::Function& f, const Spectrum& truth, const Peeling& hints,
                 double within) {
  for (const support::NamedMethod& method : support::exact_methods(truth.n(), hints)) {
    const Result result = method.run(f, truth.n(), {});
    const support::Difference difference = support::compare(result.spectrum, truth);
    CAPTURE(method.name, truth.n(), difference.missing, difference.spurious, difference.largest);
    CHECK(result.status == Status::exact);
    CHECK(difference.within(within));
    CHECK(result.r2 > 1 - 1e-6);
  }
}

}  // namespace

TEST_CASE("Shapley and Banzhaf values of 2 x0 + x0 x1 x2") {
  const auto f = [](const Mask& m) { return 2 * m[0] + m[0] * m[1] * m[2]; };
  for (const support::NamedMethod& method : support::all_methods(3, {.sparsity = 2})) {
    CAPTURE(method.name);
    const Spectrum spectrum = method.run(f, 3, {}).spectrum;
    CHECK_THAT(mobius::shapley(spectrum),
               Catch::Matchers::Approx(std::vector{7.0 / 3, 1.0 / 3, 1.0 / 3}));
    CHECK_THAT(mobius::banzhaf(spectrum), Catch::Matchers::Approx(std::vector{2.25, 0.25, 0.25}));
  }
}

TEST_CASE("No scale or offset gains or loses a term") {
  const auto [scale, offset] =
      GENERATE(table<double, double>({{1, 0}, {1e-20, 0}, {1e12, 0}, {1, 1e9}, {1e-3, 1e9}}));
  CAPTURE(scale, offset);
  Spectrum line(50);
  for (int i = 0; i < 50; ++i) line.add({i}, i + 1);
  const Spectrum truth = support::rescaled(line, scale, offset);
  check_exact(truth, truth, {.sparsity = 51, .max_degree = 1}, 1e-9 * scale + 1e-14 * offset);
}

TEST_CASE("Nested terms, cancelling terms and the AND of all features are exact") {
  const std::size_t n = GENERATE(3U, 40U);
  for (const Spectrum& truth : {spectrum_of(n, {{{0}, 1}, {{0, 1}, 1}, {{0, 1, 2}, 1}}),
                                spectrum_of(n, {{{0, 1}, 1}, {{0, 2}, -1}}),
                                spectrum_of(n, {{Mask::full(n).features(), 1}})}) {
    check_exact(truth, truth, {.sparsity = 10}, 1e-12);
  }
}

TEST_CASE("A constant is exact with every method, and the summary says that f never changed") {
  const std::size_t n = GENERATE(0U, 1U, 8U, 100U);
  const double value = GENERATE(0.0, 0.1);
  const Spectrum truth = spectrum_of(n, {{{}, value}});
  for (const support::NamedMethod& method : support::all_methods(n, {.sparsity = 5})) {
    CAPTURE(method.name, n, value);
    const Result result = method.run(truth, n, {});
    CHECK(result.status == Status::exact);
    CHECK(result.r2 == 1);
    CHECK(result.spectrum == truth);
    std::ostringstream text;
    text << result;
    CHECK_THAT(text.str(), ContainsSubstring("never changed"));
  }
}

TEST_CASE("Features with no effect get values of exactly 0") {
  const std::size_t n = GENERATE(10U, 60U);
  const Spectrum truth = spectrum_of(n, {{{}, 0.3}, {{1}, 0.7}, {{1, 4}, -1.1}});
  for (const support::NamedMethod& method : support::all_methods(n, {.sparsity = 10})) {
    CAPTURE(method.name, n);
    const std::vector<double> values = mobius::shapley(method.run(truth, n, {}).spectrum);
    CHECK(std::cmp_equal(std::count(values.begin(), values.end(), 0.0), n - 2));
  }
}

TEST_CASE("Single-precision outputs give the true terms, also averaged over a background") {
  const Spectrum truth = support::low_degree(GENERATE(10U, 40U), 18, 3, 7);
  const int rows = GENERATE(1, 20);
  CAPTURE(rows);
  const auto f = [&](const Mask& mask) {
    const double value = truth(mask);
    double sum = 0;
    for (int row = 0; row < rows; ++row) {
      sum += static_cast<float>(value + 0.137 * (row - (rows - 1) / 2.0));
    }
    return sum / rows;
  };
  check_exact(f, truth, {.sparsity = 30, .max_degree = 3}, 1e-4);
}

TEST_CASE("Twenty terms among 10,000 features are exact") {
  const Spectrum truth = support::low_degree(10'000, 20, 3, 1);
  check_exact(truth, truth, {.sparsity = 20, .max_degree = 3}, 1e-10);
}

TEST_CASE("The parity of 40 features is approximate, with R² near 0") {
  const auto f = [](const Mask& mask) { return static_cast<double>(mask.count() % 2); };
  for (const support::NamedMethod& method :
       support::all_methods(40, {.sparsity = 4, .max_degree = 2})) {
    CAPTURE(method.name);
    const Result result = method.run(f, 40, {.budget = method.name == "Peeling" ? 2000 : 600});
    CHECK(result.status == Status::approximate);
    CHECK(result.r2 < 0.2);
    // Peeling keeps the true terms that it is sure of, and a part of a spectrum can be far off.
    if (method.name != "Peeling") CHECK(result.r2 > -0.2);
    CHECK_FALSE(result.advice.empty());
  }
}

TEST_CASE("An f that answers one mask in two ways is noticed, and fitted as noise") {
  const Spectrum truth = support::low_degree(GENERATE(8U, 30U), 10, 2, 3);
  support::Random random(1);
  const auto f = [&](const Mask& mask) { return truth(mask) + 0.05 * random.normal(); };
  for (const support::NamedMethod& method :
       {support::plain(), support::named("Fit", mobius::Fit{})}) {
    CAPTURE(method.name, truth.n());
    const Result result = method.run(f, truth.n(), {.budget = 600});
    CHECK(result.status == Status::approximate);
    CHECK(result.noise > 0.015);
    CHECK(result.noise < 0.15);
    const std::vector<Mask> masks = support::uniform_masks(truth.n(), 500, 9);
    CHECK(mobius::detail::r_squared(evaluate(truth, masks), evaluate(result.spectrum, masks)) >
          0.99);
  }
}

TEST_CASE("A class label with a rare class gets a stable fit and an honest R²") {
  constexpr std::size_t n = 24;
  const mobius::Spectrum score = support::low_degree(n, 60, 2, 4);
  const std::vector<Mask> masks = support::uniform_masks(n, 4000, 9);
  std::vector<double> scores = evaluate(score, masks);
  std::sort(scores.begin(), scores.end());
  const auto label = [&](const Mask& mask) { return score(mask) > scores[800] ? 1.0 : 0.0; };

  const Result result = mobius::transform(label, n, mobius::Fit{}, {.budget = 800});
  const double error = support::true_error(result.spectrum, label);
  CHECK(error < 0.75);
  CHECK(support::is_honest(result.r2, error));
}

TEST_CASE("The masks of an unfinished search do not vouch for the fit that follows") {
  constexpr std::size_t n = 40;
  const auto any_group = [](const Mask& mask) {
    for (std::size_t i = 0; i < n; i += 4) {
      if (mask[i] && mask[i + 1] && mask[i + 2] && mask[i + 3]) return 1.0;
    }
    return 0.0;
  };
  const Result result = mobius::transform(any_group, n, {.budget = 6000});
  CHECK(1 - result.r2 > 0.7 * support::true_error(result.spectrum, any_group));
}

TEST_CASE("The plain call soon leaves a function that is flat on small masks to Fit") {
  constexpr std::size_t n = 80;
  const auto hinge = [](const Mask& mask) {
    double sum = -static_cast<double>(n);
    for (const int i : mask.features()) sum += 2 + std::sin(i);
    return std::max(sum, 0.0);
  };
  std::int64_t searched = 0;
  const auto until_fit = [&](const mobius::Progress& report) {
    if (report.phase != "searching")
      return searched > 0 ? mobius::Action::stop : mobius::Action::proceed;
    searched = report.queries;
    return mobius::Action::proceed;
  };
  CHECK(mobius::transform(hinge, n, {.budget = 4000, .progress = until_fit}).method ==
        mobius::Method::fit);
  CHECK(searched > 0);
  CHECK(searched < 100);
}
