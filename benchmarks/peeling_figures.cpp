// The data of docs/peeling-figures.md, as JSON. docs/figures/peeling.py draws it.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iostream>
#include <optional>
#include <vector>

#include <nlohmann/json.hpp>

#include <mobius/dense/dense.hpp>
#include <mobius/peeling/peeling.hpp>

#include "peeling/experiment.hpp"
#include "support/compare.hpp"
#include "support/data.hpp"

namespace {

using mobius::Spectrum;
using nlohmann::json;
using support::Values;
namespace steps = mobius::peeling;

/// `total` bits, spread evenly over the groups.
std::vector<int> spread_bits(int total, int groups) {
  std::vector<int> bits;
  bits.reserve(groups);
  for (int c = 0; c < groups; ++c) bits.push_back((total + groups - 1 - c) / groups);
  return bits;
}

Spectrum decode(const Spectrum& f, const experiment::Design& design, std::int64_t capacity,
                std::uint64_t seed) {
  auto groups = experiment::alias(f, design, seed);
  return steps::peel(groups, {.max_degree = design.max_degree, .capacity = capacity}).spectrum;
}

/// Success against n and samples, for K = 200 terms of any degree.
json phase_transition(int groups, int capacity, int fewest_bits, int most_bits) {
  constexpr int terms = 200;
  constexpr int seeds = 10;
  json cells = json::array();
  for (std::size_t n = 50; n <= 400; n += 50) {
    for (int total = fewest_bits; total <= most_bits; ++total) {
      const experiment::Design design{spread_bits(total, groups)};
      int successes = 0;
      for (std::uint64_t seed = 0; seed < seeds; ++seed) {
        const Spectrum f = support::any_degree(n, terms, seed + n);
        successes += support::compare(decode(f, design, capacity, seed), f).within(1e-9) ? 1 : 0;
      }
      cells.push_back({{"n", n},
                       {"samples", experiment::samples(experiment::alias(Spectrum(n), design, 0))},
                       {"success", static_cast<double>(successes) / seeds}});
    }
  }
  return {{"groups", groups},
          {"capacity", capacity},
          {"predicted_bins", terms * steps::threshold(groups, capacity)},
          {"cells", cells}};
}

/// The share of the terms that the paper's decoder recovers from C groups of 1,024 bins.
json shares(int groups) {
  const experiment::Design design{std::vector<int>(groups, 10)};
  const std::vector<std::int64_t> bins(groups, 1024);
  json predicted = json::array();
  json measured = json::array();
  for (int terms = 2000; terms <= 5000; terms += 10) {
    const double eta = 1024.0 / terms;
    predicted.push_back({eta, steps::recovered_share(terms, bins)});
    if (terms % 200 != 0) continue;
    const Spectrum found = decode(support::any_degree(80, terms, terms), design, 1, terms);
    measured.push_back({eta, static_cast<double>(found.size()) / terms});
  }
  return {{"groups", groups}, {"predicted", predicted}, {"measured", measured}};
}

/// For K = 100: the fewest samples with which the paper's decoder is exact in nine runs of ten, and
/// the queries that Peeling plans.
json low_degree(std::int64_t degree) {
  constexpr int terms = 100;
  const std::vector<int> bits{6, 6, 6, 6};
  json points = json::array();
  for (std::size_t n = 128; n <= 8192; n *= 4) {
    std::int64_t too_few = 0;
    for (std::int64_t step = 128; step > 0; step /= 2) {
      int failures = 0;
      for (std::uint64_t seed = 0; seed < 10 && failures < 2; ++seed) {
        const Spectrum f = support::low_degree(n, terms, degree, seed, Values::signs);
        failures += decode(f, {bits, degree, too_few + step}, 1, seed) == f ? 0 : 1;
      }
      if (failures >= 2) too_few += step;
    }
    const auto planned = [&](bool distinct) {
      const mobius::Peeling method{
          .sparsity = terms, .max_degree = degree, .distinct_values = distinct};
      return experiment::run(Spectrum(n), method, 0).result.queries;
    };
    points.push_back({{"n", n},
                      {"least", 4 * 64 * (too_few + 2)},
                      {"default", planned(false)},
                      {"distinct", planned(true)}});
  }
  return {{"degree", degree}, {"points", points}};
}

/// R² against the SNR on the bins, for n = 500, K = 500, b = 9, C = 3 and 1,000 delays.
json noise(std::int64_t degree) {
  json points = json::array();
  for (const double decibels : {-10.0, -5.0, -2.5, 0.0, 2.5, 5.0, 10.0, 15.0}) {
    const Spectrum f = support::low_degree(500, 500, degree, 1, Values::signs);
    auto groups = experiment::alias(f, {{9, 9, 9}, degree, 1000}, 2);
    experiment::add_noise(groups, experiment::deviation_at(decibels), 3);
    const Spectrum found = steps::peel(groups, {.max_degree = degree}).spectrum;
    points.push_back({decibels, experiment::true_r2(found, f, 100'000)});
  }
  return {{"degree", degree}, {"points", points}};
}

/// Own seconds, the least of three runs; null unless all were exact.
json time_peeling(const Spectrum& f, std::optional<std::int64_t> degree) {
  double least = 1e9;
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    const auto [result, seconds] = experiment::run(
        f, {.sparsity = std::ssize(f), .max_degree = degree, .distinct_values = true}, seed);
    if (result.status != mobius::Status::exact) return nullptr;
    least = std::min(least, seconds);
  }
  return least;
}

/// f is a table, whose look-ups take a negligible part of the time.
double time_dense(const Spectrum& f) {
  support::Table table{std::vector<double>(std::size_t{1} << f.n())};
  for (const mobius::Term& term : f) {
    std::size_t index = 0;
    for (const int i : term.features) index |= std::size_t{1} << i;
    table.values[index] = term.value;
  }
  mobius::dense_inverse(table.values);
  const double start = experiment::cpu_seconds();
  mobius::transform(table, f.n(), mobius::Dense{});
  return experiment::cpu_seconds() - start;
}

json times() {
  json out;
  for (std::size_t n = 12; n <= 22; n += 2) {
    out["n"]["dense"].push_back({n, time_dense(support::any_degree(n, 100, 1))});
  }
  for (const std::size_t n : {16, 22, 50, 100, 300, 1000}) {
    out["n"]["any"].push_back({n, time_peeling(support::any_degree(n, 100, 1), {})});
  }
  for (const std::size_t n : {50, 100, 1000, 10'000, 100'000}) {
    out["n"]["low"].push_back({n, time_peeling(support::low_degree(n, 100, 4, 1), 4)});
  }
  for (const std::size_t terms : {10, 100, 1000, 5000}) {
    out["K"]["dense"].push_back({terms, time_dense(support::any_degree(22, terms, 1))});
    out["K"]["any"].push_back({terms, time_peeling(support::any_degree(100, terms, 1), {})});
    out["K"]["low"].push_back({terms, time_peeling(support::low_degree(1000, terms, 4, 1), 4)});
  }
  return out;
}

}  // namespace

int main() {
  const json data{{"phase", {phase_transition(4, 1, 20, 28), phase_transition(2, 6, 6, 12)}},
                  {"shares", {shares(3), shares(4), shares(5)}},
                  {"low_degree", {low_degree(2), low_degree(4), low_degree(8)}},
                  {"noise", {noise(3), noise(6), noise(12)}},
                  {"times", times()}};
  std::cout << data << '\n';
}
