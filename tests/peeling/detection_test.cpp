#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/peeling/detection.hpp>
#include <mobius/peeling/detection/pursuit.hpp>
#include <mobius/peeling/detection/subset_sums.hpp>

#include "peeling/experiment.hpp"
#include "support/compare.hpp"

using namespace mobius;
using namespace mobius::peeling;

TEST_CASE("Detection tells zerotons, singletons and multitons apart") {
  const double deviation = GENERATE(0.0, 0.3);
  const Spectrum f = support::low_degree(100, 200, 4, 1, support::Values::signs);
  std::vector<Bins> groups = experiment::alias(f, {{8}, 4, 250}, 2);
  experiment::add_noise(groups, deviation, 3);
  const Bins& bins = groups.front();
  std::vector<std::vector<Term>> held(bins.size());
  for (const Term& term : f) held[bin_of(bins.group().aliasing(), term.features)].push_back(term);

  constexpr std::array kinds{BinKind::zeroton, BinKind::singleton, BinKind::multiton};
  for (std::size_t j = 0; j < bins.size(); ++j) {
    const Detection found = detect(bins, j, 4);
    REQUIRE(found.kind == kinds[std::min<std::size_t>(2, held[j].size())]);
    if (found.kind != BinKind::singleton) continue;
    REQUIRE(found.term.features == held[j].front().features);
    REQUIRE(std::abs(found.term.value - held[j].front().value) <= deviation / 2);
  }
}

TEST_CASE("Soft decoding finds terms at 0 dB, where rounding gets three tests in ten wrong") {
  int right = 0;
  std::uint64_t seed = 0;
  for (const Term& term : support::low_degree(100, 40, 4, 1, support::Values::signs)) {
    Spectrum f(100);
    f.add(term.features, term.value);
    std::vector<Bins> groups = experiment::alias(f, {{6}, 4, 400}, ++seed);
    experiment::add_noise(groups, 1, seed);
    const std::size_t j = bin_of(groups.front().group().aliasing(), term.features);
    right += detect(groups.front(), j, 4).term.features == term.features ? 1 : 0;
  }
  CHECK(right >= 36);
}

TEST_CASE("A noisy constant is a singleton") {
  Spectrum f(50);
  f.add({}, 1e6);
  std::vector<Bins> groups = experiment::alias(f, {{2}, 3, 100}, 1);
  experiment::add_noise(groups, 1, 1);
  const Detection found = detect(groups.front(), 0, 3);
  CHECK(found.kind == BinKind::singleton);
  CHECK(found.term.features.empty());
  CHECK(std::abs(found.term.value - 1e6) < 0.5);
}

TEST_CASE("Subset sums split a bin of up to six distinct values") {
  const std::size_t count = GENERATE(2, 3, 4, 5, 6);
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    const Spectrum f = support::any_degree(100, count, seed);
    Bins bins = experiment::alias(f, {{0}}, seed).front();
    bins.set_noise(0, {.rounding = 1e-12});
    Spectrum found(100);
    for (const auto& coded : detail::smt::SubsetSums({bins, 0}, 100).split(8)) {
      found.add(decode_delays(bins.group().delays(), coded.hit, {})->features, coded.value);
    }
    REQUIRE(support::compare(found, f).within(1e-12));
  }
}

TEST_CASE("Subset sums decline values that repeat or cancel") {
  const double second = GENERATE(1.0, -1.0);
  Spectrum f(100);
  for (const Term& term : support::any_degree(100, 2, 1)) {
    f.add(term.features, f.empty() ? 1 : second);
  }
  Bins bins = experiment::alias(f, {{0}}, 1).front();
  bins.set_noise(0, {.rounding = 1e-12});
  CHECK(detail::smt::SubsetSums({bins, 0}, 100).split(8).empty());
}

TEST_CASE("Pursuit solves a bin of terms that repeat, nest or cancel") {
  const auto terms = GENERATE(values<std::vector<Term>>({
      {{{3, 9}, 1}, {{20, 31, 40}, 1}, {{5}, -1}},
      {{{0}, 1}, {{0, 1}, 1}, {{0, 1, 2}, 1}},
      {{{0, 1}, 1}, {{0, 2}, -1}},
      {{{7, 8, 1}, 1}, {{7, 8, 2}, 1}},
  }));
  Spectrum f(50);
  for (const Term& term : terms) f.add(term.features, term.value);
  int right = 0;
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    Bins bins = experiment::alias(f, {{0}, 3, 100}, seed).front();
    bins.set_noise(0, {.rounding = 1e-11});
    Spectrum found(50);
    for (const Term& term : detail::smt::Pursuit({bins, 0}, 3).solve(6)) {
      found.add(term.features, term.value);
    }
    right += support::compare(found, f).within(1e-10) ? 1 : 0;
  }
  CHECK(right >= 9);
}

TEST_CASE("Least squares weighs each bin by its variance, and leaves unseen terms alone") {
  const std::vector<double> first{3, 1, 2};  // the terms 1 and 2
  const std::vector<double> second{6, 6};    // the third term, as two bins see it
  const std::vector<double> third{1, 1};
  detail::smt::LeastSquares fit(4, 10);
  fit.add_bin(first, 1);
  fit.add_term(0, {1, 1, 0});
  fit.add_term(1, {1, 0, 1});
  fit.add_bin(second, 2);
  fit.add_term(2, {1, 1});
  fit.add_bin(third, 1);
  fit.add_term(2, {1, 1});
  const detail::smt::Vector values = fit.solve(1e-12);
  constexpr std::array expected{1.0, 2.0, 2.0, 0.0};
  for (int k = 0; k < 4; ++k) CHECK(std::abs(values[k] - expected[k]) < 1e-10);
  CHECK(std::abs(fit.standard_error(2) - 1 / std::sqrt(2.5)) < 1e-12);
}
