// usage: soak [problems] [first seed]
//
// Draws small problems over all methods, awkward values, wrong hints and budgets, and compares each
// result with Dense. Fails if a run exceeds its budget, miscounts, throws without cause, or is
// exact and wrong more often than the final check allows.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

#include <mobius/mobius.hpp>

#include "support/data.hpp"
#include "support/methods.hpp"
#include "support/synthetic.hpp"

namespace {

using mobius::Mask;
using mobius::Result;
using mobius::Spectrum;
using support::Random;

template <class T, std::size_t Size>
T pick(Random& random, const std::array<T, Size>& choices) {
  return choices[random.below(Size)];
}

Spectrum draw_spectrum(std::size_t n, Random& random) {
  const std::size_t kind = random.below(5);
  if (kind == 0) {
    const std::size_t trees = 1 + random.below(6);
    const int depth = 1 + static_cast<int>(random.below(6));
    return support::forest(n, trees, depth, random.bits());
  }
  const auto values = static_cast<support::Values>(random.below(3));
  const double density = pick(random, std::array{0.15, 0.3, 0.5, 0.9});
  Spectrum spectrum(n);
  Mask mask(n);
  for (std::size_t terms = random.below(25); terms > 0; --terms) {
    double value = support::draw_value(values, random);
    if (kind == 1) value *= std::pow(10, -6 * random.uniform());  // magnitudes far apart
    random.fill(mask, density);
    spectrum.add(mask.features(), value);
    if (n == 0 || kind < 3) continue;
    mask.set(random.below(n));
    spectrum.add(mask.features(), kind == 3 ? value : -value);  // nested or cancelling
  }
  return spectrum;
}

support::Table draw_function(Random& random) {
  const std::size_t n = random.below(8) == 0 ? random.below(9) : 9 + random.below(6);
  support::Table table{std::vector<double>(std::size_t{1} << n)};
  for (const mobius::Term& term : draw_spectrum(n, random)) {
    std::size_t index = 0;
    for (const int i : term.features) index |= std::size_t{1} << i;
    table.values[index] = term.value;
  }
  mobius::dense_inverse(table.values);
  const double scale = pick(random, std::array{1.0, 1.0, 1e-20, 1e12, 0.1});
  const double offset = scale * pick(random, std::array{0.0, 0.0, 0.0, 3.0, 1e9});
  const std::size_t form = random.below(10);
  for (double& value : table.values) {
    if (form == 0) value = std::tanh(value);
    if (form == 1) value = std::max(value, 0.0);
    value = scale * value + offset;
    if (form == 2) value = static_cast<float>(value);
  }
  return table;
}

support::NamedMethod draw_method(Random& random) {
  const std::size_t choice = random.below(20);
  if (choice < 5) return support::plain();
  if (choice < 12) return support::named("Search", mobius::Search{});
  if (choice == 12) return support::named("Dense", mobius::Dense{});
  if (choice == 13) {
    mobius::Fit fit;
    if (random.below(3) == 0) fit.max_terms = 1 + random.below(30);
    return support::named("Fit", fit);
  }
  mobius::Peeling peeling{.sparsity = 1 + random.below(40)};  // right only by chance
  if (random.below(2) == 0) peeling.max_degree = 1 + random.below(6);
  peeling.distinct_values = random.below(2) == 0;
  return support::named("Peeling", peeling);
}

/// The chance that the least number of checks all miss the masks on which `found` is wrong.
/// Absent if it is wrong on none.
std::optional<double> miss_chance(const support::Table& f, const Result& found) {
  const std::size_t n = f.n();
  const Spectrum truth = mobius::transform(f, n, mobius::Dense{}, {.tolerance = 0}).spectrum;
  std::vector<double> errors(f.values.size());
  for (const auto& [spectrum, sign] : {std::pair{&truth, 1}, std::pair{&found.spectrum, -1}}) {
    for (const mobius::Term& term : *spectrum) {
      std::size_t index = 0;
      for (const int i : term.features) index |= std::size_t{1} << i;
      errors[index] += sign * term.value;
    }
  }
  mobius::dense_inverse(errors);
  const auto [lowest, highest] = std::minmax_element(f.values.begin(), f.values.end());
  // Rounding on masks that were not asked may pass the tolerance a little; so may this
  // comparison's.
  const double allowed = 4 * found.tolerance + 1e-11 * (*highest - *lowest);
  double hit = 0;
  for (std::size_t m = 0; m < errors.size(); ++m) {
    if (std::abs(errors[m]) <= allowed) continue;
    const auto present = static_cast<double>(std::popcount(m));
    hit += std::beta(present + 1, static_cast<double>(n) - present + 1);
  }
  if (hit == 0) return std::nullopt;
  return std::pow(std::max(0.0, 1 - hit), mobius::least_checks);
}

struct Counts {
  int runs = 0;
  int exact = 0;
  int approximate = 0;
  int refused = 0;
  int rare_misses = 0;  ///< exact and wrong, on masks so rare that the check may miss them
  int faults = 0;
};

/// Returns the fault, if there is one.
std::string run_problem(std::uint64_t seed, std::map<std::string, Counts>& all_counts) {
  Random random(seed);
  const support::Table f = draw_function(random);
  const support::NamedMethod method = draw_method(random);
  mobius::Options options{.seed = random.bits()};
  // Fit takes a hundred times as long as the others on a large budget, so it gets fewer of those.
  const bool may_fit = method.name == "Fit" || method.name == "plain";
  if (random.below(may_fit ? 16 : 2) != 0) {
    options.budget = std::llround(std::exp2((may_fit ? 11 : 13) * random.uniform()));
  }
  if (random.below(8) == 0) options.weighting = mobius::Weighting::shapley;
  Counts& counts = all_counts[method.name];
  ++counts.runs;
  const auto fault = [&](const std::string& what) {
    ++counts.faults;
    return method.name + " at n = " + std::to_string(f.n()) + ": " + what;
  };

  std::int64_t calls = 0;
  Result result;
  try {
    result = method.run([&](const Mask& mask) { return ++calls, f(mask); }, f.n(), options);
  } catch (const std::invalid_argument& error) {
    ++counts.refused;
    return calls == 0 && options.budget ? "" : fault(error.what());
  } catch (const std::exception& error) {
    return fault(error.what());
  }
  ++(result.status == mobius::Status::exact ? counts.exact : counts.approximate);
  if (calls != result.queries || calls > options.budget.value_or(calls)) return fault("budget");
  if (!(result.r2 <= 1) || std::isinf(result.r2)) return fault("R² is out of range");
  if (result.status != mobius::Status::exact) {
    const bool all_fit = std::ssize(f.values) <= options.budget.value_or(0);
    return method.name == "plain" && all_fit ? fault("not exact, though 2^n fits") : "";
  }
  const std::optional<double> chance = miss_chance(f, result);
  if (!chance) return "";
  constexpr double least_credible_chance = 1e-6;
  if (*chance < least_credible_chance) return fault("exact and wrong");
  std::printf("seed %s: %s at n = %zu missed what its checks miss with chance %.2g\n",
              std::to_string(seed).c_str(), std::string(to_string(result.method)).c_str(), f.n(),
              *chance);
  ++counts.rare_misses;
  return "";
}

}  // namespace

int main(int argc, char** argv) {
  const std::uint64_t problems = argc > 1 ? std::stoull(argv[1]) : 100'000;
  const std::uint64_t first = argc > 2 ? std::stoull(argv[2]) : 0;
  std::map<std::string, Counts> counts;
  bool failed = false;
  for (std::uint64_t seed = first; seed < first + problems; ++seed) {
    const std::string fault = run_problem(seed, counts);
    static_cast<void>(std::fflush(stdout));
    if (fault.empty()) continue;
    std::printf("seed %s: %s\n", std::to_string(seed).c_str(), fault.c_str());
    failed = true;
  }
  std::printf(
      "| method | runs | exact | approximate | budget refused | misses within the rate | faults |\n"
      "|---|--:|--:|--:|--:|--:|--:|\n");
  for (const auto& [name, c] : counts) {
    std::printf("| %s | %d | %d | %d | %d | %d | %d |\n", name.c_str(), c.runs, c.exact,
                c.approximate, c.refused, c.rare_misses, c.faults);
  }
  return failed ? 1 : 0;
}
