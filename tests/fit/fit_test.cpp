#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/dense/dense.hpp>
#include <mobius/explain/select.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/fit/fit.hpp>

#include "fit/functions.hpp"
#include "support/compare.hpp"
#include "support/shared.hpp"
#include "support/synthetic.hpp"

namespace fit_test {

using namespace mobius;
using support::is_honest;
using support::true_error;

double total(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

TEST_CASE("a network gets a faithful spectrum that matches both ends, and an honest R²") {
  const std::size_t n = GENERATE(12, 40);
  const Weighting weighting = GENERATE(Weighting::uniform, Weighting::shapley);
  const std::int64_t budget = n == 12 ? 400 : 800;
  const support::Network f = support::random_network(n, 1, "sigmoid");
  const Result result = transform(f, n, Fit{}, {.budget = budget, .weighting = weighting});
  const double error = true_error(result.spectrum, f, 4000, weighting);
  CHECK(result.status == Status::approximate);
  CHECK(result.queries == budget);
  CHECK(error < (n == 12 ? 0.03 : 0.25));
  CHECK(is_honest(result.r2, error));
  CHECK(std::abs(result.spectrum(Mask(n)) - f(Mask(n))) < 1e-12);
  CHECK(std::abs(total(shapley(result.spectrum)) - f(Mask::full(n)) + f(Mask(n))) < 1e-9);
}

TEST_CASE("the seed decides the result, and the scale of f does not") {
  const support::Network f = support::random_network(10, 2);
  const Result result = transform(f, 10, Fit{}, {.budget = 100});
  CHECK(result == transform(f, 10, Fit{}, {.budget = 100}));
  CHECK(result != transform(f, 10, Fit{}, {.budget = 100, .seed = 1}));
  for (const double scale : {0x1p-900, 0x1p900}) {
    const Result scaled =
        transform([&](const Mask& mask) { return scale * f(mask); }, 10, Fit{}, {.budget = 100});
    CHECK(std::abs(scaled.r2 - result.r2) < 1e-6);
  }
}

TEST_CASE("a sparse function is found exactly, and the budget is not spent") {
  const auto [scale, offset] = GENERATE(std::pair{1.0, 0.0}, std::pair{1e-20, 0.0},
                                        std::pair{1e12, 0.0}, std::pair{1.0, 1e9});
  const Spectrum truth = support::rescaled(support::forest(40, 8, 3, 1), scale, offset);
  const Result result = transform(truth, 40, Fit{}, {.budget = 2000});
  CHECK(result.status == Status::exact);
  CHECK(result.checks >= least_checks);
  CHECK(result.queries < 1500);
  CHECK(support::compare(result.spectrum, truth).within(scale * 1e-9 + offset * 1e-14));
  CHECK(result.shapley_error.empty());
}

TEST_CASE("terms that leave no trace in smaller ones are found") {
  const auto exclusive = [](const Mask& mask) { return (mask[1] != mask[5]) != mask[9]; };
  CHECK(transform(exclusive, 30, Fit{}, {.budget = 700}).spectrum.size() == 7);
  const Result all =
      transform([](const Mask& mask) { return mask.count() == 40; }, 40, Fit{}, {.budget = 8000});
  CHECK(all.status == Status::exact);
  CHECK(all.spectrum.size() == 1);
}

TEST_CASE("a dense function without main effects keeps its pairs") {
  constexpr std::size_t n = 20;
  const auto f = [](const Mask& mask) {
    double sum = 0;
    for (std::size_t i = 0; i < n; ++i) sum += (mask[i] ? 1 : -1) * std::sqrt(i + 1);
    return sum * sum;
  };
  CHECK(true_error(transform(f, n, Fit{}, {.budget = 700}).spectrum, f) < 0.01);
}

TEST_CASE("the small masks of a maximum do not mislead the fit elsewhere") {
  constexpr std::size_t n = 60;
  detail::Random random(n, 7);
  std::vector<double> values(n);
  for (double& value : values) value = std::exp(random.normal());
  const auto maximum = [&](const Mask& mask) {
    double best = 0;
    for (std::size_t i = 0; i < n; ++i) best = std::max(best, mask[i] ? values[i] : 0);
    return best;
  };
  const Result result = transform(maximum, n, Fit{}, {.budget = 1024});
  const double error = true_error(result.spectrum, maximum);
  CHECK(error < 0.1);
  CHECK(std::abs(1 - result.r2 - error) < 0.04);
}

TEST_CASE("a soft vote among equals gives each voter the same Shapley value") {
  constexpr std::size_t n = 40;
  const unsigned voters = GENERATE(20, 40);
  const auto f = [voters](const Mask& mask) {
    const int votes = std::popcount(mask.words()[0] % (std::uint64_t{1} << voters));
    return 1 / (1 + std::exp(voters / 2.0 - votes));
  };
  const std::vector<double> values = shapley(transform(f, n, Fit{}, {.budget = 600}).spectrum);
  const double each = (f(Mask::full(n)) - f(Mask(n))) / voters;
  double error = 0;
  for (std::size_t i = 0; i < n; ++i) error += std::pow(values[i] - (i < voters ? each : 0), 2);
  CHECK(error < 0.1 * voters * each * each);
}

TEST_CASE("with one answer a feature, R² claims little more than the tests showed") {
  double reported = 0;
  double error = 0;
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    const support::Network f = support::random_network(128, seed, "sigmoid");
    const Result result = transform(f, 128, Fit{}, {.budget = 128});
    reported += 1 - result.r2;
    error += true_error(result.spectrum, f);
  }
  CHECK(reported > 0.6 * error);
}

TEST_CASE("with too many features for the process, far-out masks do not ruin the rules") {
  constexpr std::size_t n = 5000;
  const auto f = [](const Mask& mask) { return std::log1p(mask.count()) + 0.05 * mask[7]; };
  const Result result = transform(f, n, Fit{}, {.budget = 400});
  const double error = true_error(result.spectrum, f, 1000);
  CHECK(error < 0.6);
  CHECK(std::abs(1 - result.r2 - error) < 0.25);
  CHECK(std::abs(total(shapley(result.spectrum)) - f(Mask::full(n))) < 1e-9);
}

TEST_CASE("a term that only large masks meet keeps the result from being exact") {
  Spectrum truth = support::low_degree(60, 10, 2, 1);
  truth.add({0, 3, 6, 9, 12, 15, 18, 21, 24, 27, 30, 33, 36, 39, 42, 45, 48, 51}, 1);
  const std::uint64_t seed = GENERATE(1, 3);
  const Result result = transform(truth, 60, Fit{}, {.budget = 700, .seed = seed});
  CHECK(result.status == Status::approximate);
  CHECK(true_error(result.spectrum, truth) < 0.1);
  CHECK(result.r2 < 1);
}

TEST_CASE("rules that match answers of 0 and 1 by chance are not believed") {
  const auto majority = [](const Mask& mask) { return mask.count() > 15; };
  const Result result = transform(majority, 31, Fit{}, {.budget = 500});
  const double error = true_error(result.spectrum, majority);
  CHECK(error < 0.4);
  CHECK(is_honest(result.r2, error));
}

TEST_CASE("parity of 40 features has an R² near 0") {
  const auto parity = [](const Mask& mask) { return mask.count() % 2; };
  const Result result = transform(parity, 40, Fit{}, {.budget = 600});
  CHECK(result.status == Status::approximate);
  CHECK(std::abs(result.r2) < 0.2);
  CHECK(true_error(result.spectrum, parity) < 1.2);
}

TEST_CASE("an empty mask that lies far out ruins neither the fit nor the Shapley total") {
  const support::Network network = support::random_network(24, 4);
  const double level = GENERATE(10.0, 1e4);
  const auto f = [&](const Mask& mask) { return mask.count() == 0 ? 0 : level + network(mask); };
  const Result result = transform(f, 24, Fit{}, {.budget = 300});
  CHECK(true_error(result.spectrum, f) < 0.3);
  CHECK(std::abs(total(shapley(result.spectrum)) / f(Mask::full(24)) - 1) < 1e-9);
}

TEST_CASE("noise is noticed, counted in R², and kept out of the terms") {
  const std::size_t n = GENERATE(8, 30);  // All masks, or a few.
  detail::Random random(1);
  const auto clean = [](const Mask& mask) { return mask[0] + 2.0 * mask[1] * mask[2]; };
  const auto f = [&](const Mask& mask) { return clean(mask) + 0.3 * random.normal(); };
  const Result result = transform(f, n, Fit{}, {.budget = 400});
  CHECK(result.status == Status::approximate);
  CHECK(std::abs(result.noise - 0.3) < 0.15);
  CHECK(std::abs(result.r2 - 1 / 1.09) < 0.035);
  CHECK(std::abs(result.spectrum.coefficient({1, 2}) - 2) < 0.15);
  CHECK(result.spectrum.size() < 16);  // A few small rules pass by chance.
  CHECK(true_error(result.spectrum, clean) < 0.02);
}

TEST_CASE("many noisy answers give the terms of a sparse function") {
  const Spectrum truth = support::low_degree(40, 40, 4, 2, support::Values::signs);
  detail::Random random(2);
  const Result result =
      transform([&](const Mask& mask) { return truth(mask) + 0.5 * random.normal(); }, 40, Fit{},
                {.budget = 5000});
  for (const Term& term : strongest(result.spectrum, 40)) {
    CHECK(truth.coefficient(term.features) != 0);
  }
}

TEST_CASE("every small budget and n gives a finite result within the budget") {
  const std::size_t n = GENERATE(0, 1, 2, 5, 20);
  const std::int64_t budget = GENERATE(1, 2, 3, 17, 33);
  std::int64_t calls = 0;
  const auto f = [&](const Mask& mask) {
    ++calls;
    return std::sqrt(static_cast<double>(mask.count()) + 1);
  };
  const Result result = transform(f, n, Fit{}, {.budget = budget});
  CHECK(calls == result.queries);
  CHECK(calls <= budget);
  CHECK(std::isfinite(result.r2));
  CHECK((result.status == Status::exact) == (std::int64_t{1} << n <= budget));
  if (budget > 1) CHECK(std::abs(result.spectrum(Mask::full(n)) - f(Mask::full(n))) < 1e-9);
}

TEST_CASE("a stop at any moment gives the result so far") {
  const support::Network f = support::random_network(12, 5);
  const std::int64_t at = GENERATE(0, 1, 51, 140);
  const auto progress = [&](const Progress& report) {
    return report.queries >= at ? Action::stop : Action::proceed;
  };
  const Result result =
      transform(f, 12, Fit{}, {.budget = 200, .max_batch = 1, .progress = progress});
  CHECK(result.stop == Stop::requested);
  CHECK(result.queries < 200);
  if (at >= 50) CHECK(true_error(result.spectrum, f) < 0.5);
}

TEST_CASE("without adaptivity, one round asks masks that do not depend on f") {
  const auto masks_for = [](const auto& f) {
    std::vector<Mask> asked;
    const auto noting = [&](const Mask& mask) { return f(asked.emplace_back(mask)); };
    CHECK(transform(noting, 15, Fit{.adaptive = false}, {.budget = 150}).rounds == 1);
    return asked;
  };
  CHECK(masks_for(support::random_network(15, 6)) == masks_for(Spectrum(15)));
}

TEST_CASE("answers that the oracle already holds are used") {
  const support::Network f = support::random_network(20, 7);
  detail::Oracle oracle(detail::refer_to(f), 20, {.budget = 300});
  oracle.keep_samples();
  oracle.ask(support::uniform_masks(20, 300, 1));
  const Result result = detail::run(oracle, Fit{});
  CHECK(true_error(result.spectrum, f) < 0.2);
}

TEST_CASE("rules that match the very small masks of a search are not believed for that") {
  const Spectrum truth = support::forest(60, 40, 4, 2);
  detail::Oracle oracle(detail::refer_to(truth), 60, {.budget = 400});
  oracle.keep_samples();
  detail::Random random(1);
  oracle.ask(detail::draw_unasked(oracle, 300, [&](Mask& mask) { random.fill(mask, 0.02); }));
  const Result result = detail::run(oracle, Fit{});
  CHECK(1 - result.r2 > true_error(result.spectrum, truth) / 3);
}

TEST_CASE("max_terms refits, which beats cutting") {
  const support::Network f = support::random_network(14, 8, "sigmoid");
  const std::int64_t terms = GENERATE(1, 25);
  const Result brief = transform(f, 14, Fit{.max_terms = terms}, {.budget = 300});
  Spectrum cut(14);
  for (const Term& term : strongest(transform(f, 14, Fit{}, {.budget = 300}).spectrum, terms, 0)) {
    cut.add(term.features, term.value);
  }
  const double error = true_error(brief.spectrum, f);
  CHECK(std::ssize(brief.spectrum) == terms);
  CHECK(error < true_error(cut, f));
  CHECK(is_honest(brief.r2, error));
}

TEST_CASE("an exact spectrum that max_terms cuts is approximate") {
  const Spectrum truth = support::low_degree(8, 20, 3, 1);
  CHECK(transform(truth, 8, Fit{.max_terms = 20}).status == Status::exact);
  const Result cut = transform(truth, 8, Fit{.max_terms = 10});
  CHECK(cut.status == Status::approximate);
  CHECK(std::abs(1 - cut.r2 - true_error(cut.spectrum, truth, 20'000)) < 0.01);
}

TEST_CASE("a bad max_terms is refused before f is called") {
  const auto never = [](const Mask&) -> double { throw std::logic_error("called"); };
  CHECK_THROWS_AS(transform(never, 5, Fit{.max_terms = 0}), std::invalid_argument);
  CHECK_THROWS_AS(transform(never, 5, Fit{.max_terms = -3}), std::invalid_argument);
}

TEST_CASE("90% intervals hold about nine values in ten") {
  int held = 0;
  int count = 0;
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const support::Network f = support::random_network(12, seed, "sigmoid");
    const Spectrum exact = transform(f, 12, Dense{}).spectrum;
    const Result result = transform(f, 12, Fit{}, {.budget = 160, .seed = seed});
    for (std::size_t i = 0; i < 12; ++i, count += 2) {
      held += std::abs(shapley(result.spectrum)[i] - shapley(exact)[i]) <=
                      1.645 * result.shapley_error[i]
                  ? 1
                  : 0;
      held += std::abs(banzhaf(result.spectrum)[i] - banzhaf(exact)[i]) <=
                      1.645 * result.banzhaf_error[i]
                  ? 1
                  : 0;
    }
  }
  CHECK(held >= 0.8 * count);
  CHECK(held <= 0.98 * count);
}

TEST_CASE("an image model's table is fitted from 256 queries") {
  const support::Table f = support::read_table(support::data_or_skip("tables") / "resnet-1.f64");
  const Result result = transform(f, f.n(), Fit{}, {.budget = 256});
  CHECK(true_error(result.spectrum, f) < 0.06);
}

}  // namespace fit_test
