// usage: peeling [folder of .terms files] [seeds]
//
// Peeling's queries, successes and own CPU time: on exactly sparse functions, under noise, where it
// fails, and as K and n grow.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include <mobius/peeling/design/sizing.hpp>
#include <mobius/peeling/peeling.hpp>

#include "peeling/experiment.hpp"
#include "support/compare.hpp"
#include "support/data.hpp"

namespace {

using mobius::Peeling;
using mobius::Spectrum;
using support::Values;
using Draw = std::function<Spectrum(std::uint64_t)>;

/// Keeps the functions here apart from those of the tests.
constexpr std::uint64_t first_seed = 1000;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

Peeling true_hints(const Spectrum& f, bool distinct) {
  std::int64_t degree = 0;
  for (const mobius::Term& term : f) degree = std::max(degree, std::ssize(term.features));
  Peeling method{.sparsity = std::ssize(f), .distinct_values = distinct};
  if (2 * degree < static_cast<std::int64_t>(f.n())) method.max_degree = degree;
  return method;
}

void print_exact_header(const char* title) {
  std::printf(
      "\n### %s\n\n| function | `distinct_values` | exact | most queries | own ms |\n"
      "|---|---|--:|--:|--:|\n",
      title);
}

void print_exact(const std::string& name, const Draw& draw, bool distinct, int seeds) {
  int exact = 0;
  std::int64_t queries = 0;
  std::vector<double> times;
  for (std::uint64_t seed = first_seed; seed < first_seed + seeds; ++seed) {
    const Spectrum f = draw(seed);
    const auto [result, seconds] = experiment::run(f, true_hints(f, distinct), seed);
    const bool right = support::compare(result.spectrum, f).within(1e-9);
    exact += right && result.status == mobius::Status::exact ? 1 : 0;
    queries = std::max(queries, result.queries);
    times.push_back(1000 * seconds);
  }
  std::printf("| %s | %s | %d of %d | %s | %.1f |\n", name.c_str(), distinct ? "yes" : "no", exact,
              seeds, std::to_string(queries).c_str(), median(times));
}

Draw synthetic(std::size_t n, std::size_t terms, std::size_t degree, Values values) {
  return [=](std::uint64_t seed) {
    return degree == 0 ? support::any_degree(n, terms, seed, values)
                       : support::low_degree(n, terms, degree, seed, values);
  };
}

std::string describe(std::size_t n, std::size_t terms, std::size_t degree) {
  return "n = " + std::to_string(n) + ", K = " + std::to_string(terms) +
         (degree == 0 ? ", any degree" : ", t = " + std::to_string(degree));
}

struct Size {
  std::size_t n;
  std::size_t terms;
  std::size_t degree;
};

void print_fresh(int seeds) {
  print_exact_header("A new function for each seed");
  for (const auto [n, terms, degree] : {Size{100, 500, 0}, Size{500, 500, 10}, Size{1000, 100, 10},
                                        Size{100, 400, 4}, Size{160, 300, 0}, Size{250, 350, 7}}) {
    const std::string name = describe(n, terms, degree);
    print_exact(name, synthetic(n, terms, degree, Values::generic), true, seeds);
    print_exact(name + ", values ±1", synthetic(n, terms, degree, Values::signs), false, seeds);
  }
  for (const std::size_t gates : {171, 323}) {
    const auto draw = [=](std::uint64_t seed) {
      return experiment::circuit(gates / 5, gates, seed);
    };
    print_exact("circuit of " + std::to_string(gates) + " gates", draw, false, seeds);
  }
}

void print_files(const std::filesystem::path& folder, int seeds) {
  print_exact_header("Files");
  for (const std::string prefix : {"uniform", "lowdeg", "signs", "hypergraph-c"}) {
    for (const auto& path : support::files(folder, ".terms", prefix)) {
      const Spectrum f = support::read_terms(path);
      const auto same = [&](std::uint64_t) -> const Spectrum& { return f; };
      if (prefix == "uniform" || prefix == "lowdeg") print_exact(path.stem(), same, true, seeds);
      print_exact(path.stem(), same, false, seeds);
    }
  }
}

void print_tree(const std::string& name, const Draw& draw, int seeds) {
  int exact = 0;
  double terms = 0;
  double right = 0;
  std::size_t wrong = 0;
  std::int64_t queries = 0;
  for (std::uint64_t seed = first_seed; seed < first_seed + seeds; ++seed) {
    const Spectrum f = draw(seed);
    const mobius::Result result = experiment::run(f, true_hints(f, false), seed).result;
    const auto errors =
        static_cast<std::size_t>(std::ranges::count_if(result.spectrum, [&](auto& term) {
          return std::abs(term.value - f.coefficient(term.features)) > 1e-8;
        }));
    exact += result.status == mobius::Status::exact ? 1 : 0;
    terms += static_cast<double>(f.size());
    right += static_cast<double>(result.spectrum.size() - errors);
    wrong += errors;
    queries = std::max(queries, result.queries);
  }
  std::printf("| %s | %.0f | %s | %d of %d | %.0f%% | %zu |\n", name.c_str(), terms / seeds,
              std::to_string(queries).c_str(), exact, seeds, 100 * right / terms, wrong);
}

void print_trees(const std::filesystem::path& folder, int seeds) {
  std::printf(
      "\n### Tree models, with true hints\n\n"
      "| function | K | most queries | exact | terms found | wrong terms in all |\n"
      "|---|--:|--:|--:|--:|--:|\n");
  const auto forest = [](std::uint64_t seed) { return support::forest(40, 10, 4, seed); };
  print_tree("10 random trees of depth 4, n = 40", forest, 2 * seeds);
  if (folder.empty()) return;
  for (const auto& path : support::files(folder, ".terms", "tree")) {
    constexpr std::size_t large = 1000;  // terms; such a run takes seconds
    const Spectrum f = support::read_terms(path);
    const auto same = [&](std::uint64_t) -> const Spectrum& { return f; };
    print_tree(path.stem(), same, f.size() < large ? 2 * seeds : 1);
  }
}

/// Noise on the bins with that many `delays`; without any, noise on f.
void print_noisy(Size size, std::int64_t delays, double decibels, int seeds) {
  const double deviation = experiment::deviation_at(decibels);
  const auto degree = static_cast<std::int64_t>(size.degree);
  double missing = 0;
  double spurious = 0;
  double least_r2 = 1;
  std::size_t samples = 0;
  std::vector<double> times;
  for (std::uint64_t seed = first_seed; seed < first_seed + seeds; ++seed) {
    const Spectrum f = support::low_degree(size.n, size.terms, size.degree, seed, Values::signs);
    Spectrum found;
    if (delays > 0) {
      auto groups = experiment::alias(f, {{9, 9, 9}, degree, delays}, seed);
      experiment::add_noise(groups, deviation, seed);
      const double start = experiment::cpu_seconds();
      found = mobius::peeling::peel(groups, {.max_degree = degree}).spectrum;
      times.push_back(experiment::cpu_seconds() - start);
      samples = experiment::samples(groups);
    } else {
      const Peeling method{.sparsity = std::ssize(f), .max_degree = degree, .noise = deviation};
      const experiment::Run run = experiment::run(f, method, seed);
      found = run.result.spectrum;
      times.push_back(run.own_seconds);
      samples = static_cast<std::size_t>(run.result.queries);
    }
    const support::Difference difference = support::compare(found, f);
    missing += static_cast<double>(difference.missing) / seeds;
    spurious += static_cast<double>(difference.spurious) / seeds;
    least_r2 = std::min(least_r2, experiment::true_r2(found, f));
  }
  std::printf("| %s | %s | %zu | %.0f | %d | %.1f%% | %.1f | %.4f | %.0f |\n",
              describe(size.n, size.terms, size.degree).c_str(), delays > 0 ? "bins" : "f", samples,
              decibels, seeds, 100 - 100 * missing / static_cast<double>(size.terms), spurious,
              least_r2, 1000 * median(times));
}

void print_noise() {
  std::printf(
      "\n### Noise, with values ±1\n\n"
      "| function | noise on | samples | SNR, dB | runs | terms found | false terms | lowest R² | "
      "own ms |\n|---|---|--:|--:|--:|--:|--:|--:|--:|\n");
  for (const double decibels : {0, 5, 10}) print_noisy({100, 400, 4}, 250, decibels, 10);
  for (const std::size_t degree : {6, 12}) print_noisy({500, 500, degree}, 1000, 10, 5);
  for (const double decibels : {10, 15, 20}) print_noisy({100, 400, 4}, 0, decibels, 3);
}

/// Over every K in steps of 2%. The design does not depend on f, so this counts and does not run.
void print_sizing() {
  const std::vector<std::int64_t> edges{50, 100, 200, 400, 800, 1600, 5000};
  std::printf("\n### Samples a term, least to most\n\n| function | `distinct_values` |");
  for (std::size_t i = 1; i < edges.size(); ++i)
    std::printf(" K ≤ %d |", static_cast<int>(edges[i]));
  std::printf("\n|---|---|--:|--:|--:|--:|--:|--:|\n");
  for (const bool distinct : {true, false}) {
    for (const auto& [n, degree] : {std::pair{160, 0}, {100, 4}, {250, 7}}) {
      std::printf("| n = %d, %s | %s |", n,
                  degree == 0 ? "any degree" : ("t = " + std::to_string(degree)).c_str(),
                  distinct ? "yes" : "no");
      for (std::size_t i = 1; i < edges.size(); ++i) {
        std::vector<double> costs;
        for (std::int64_t terms = edges[i - 1]; terms <= edges[i]; terms += terms / 50) {
          Peeling method{.sparsity = terms, .distinct_values = distinct};
          if (degree > 0) method.max_degree = degree;
          const std::int64_t samples = mobius::detail::smt::choose_layout(n, method, {}).samples;
          costs.push_back(static_cast<double>(samples) / static_cast<double>(terms));
        }
        std::printf(" %.0f to %.0f |", std::ranges::min(costs), std::ranges::max(costs));
      }
      std::printf("\n");
    }
  }
}

void print_growth() {
  print_exact_header("Growth");
  for (const auto [n, terms, degree] :
       {Size{1000, 200, 4}, Size{1000, 2000, 4}, Size{1000, 20'000, 4}, Size{10'000, 200, 4},
        Size{100'000, 200, 4}}) {
    print_exact(describe(n, terms, degree), synthetic(n, terms, degree, Values::generic), true, 3);
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::filesystem::path folder = argc > 1 ? argv[1] : "";
  const int seeds = argc > 2 ? std::max(1, std::stoi(argv[2])) : 10;
  if (!folder.empty()) print_files(folder, seeds);
  print_fresh(seeds);
  print_noise();
  print_trees(folder, seeds);
  print_sizing();
  print_growth();
}
