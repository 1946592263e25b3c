// usage: soak [problems] [first seed]
//
// Draws small problems over all methods, awkward values, wrong hints and budgets, and compares each
// result with Dense. One problem in 25 has 20 to 300 features instead, and a known spectrum. Fails
// if a run exceeds its budget, miscounts or throws without cause, or if `exact` is wrong more often
// than it promises.
#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <mobius/mobius.hpp>

#include "support/data.hpp"
#include "support/methods.hpp"
#include "support/models.hpp"
#include "support/synthetic.hpp"
#include "support/verdicts.hpp"

namespace {

using mobius::Mask;
using mobius::Result;
using mobius::Spectrum;
using support::pick;
using support::Random;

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

/// The share of masks, of every size alike, on which `found` is wrong.
double wrong_share(const support::Table& f, const Result& found) {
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
    const double absent = static_cast<double>(n) - present;
    hit += std::tgamma(present + 1) * std::tgamma(absent + 1) / std::tgamma(present + absent + 2);
  }
  return hit;
}

struct Counts {
  int runs = 0;
  int exact = 0;
  int approximate = 0;
  int refused = 0;
  int rare_misses = 0;  ///< exact and wrong, on masks so rare that the check may miss them
  int understated = 0;  ///< of those, on more masks than the miss rate says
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
  const double share = wrong_share(f, result);
  if (share == 0) return "";
  constexpr double least_credible_chance = 1e-6;
  const double chance = std::pow(std::max(0.0, 1 - share), mobius::least_checks);
  if (result.miss_rate == 0 || chance < least_credible_chance) return fault("exact and wrong");
  ++counts.rare_misses;
  counts.understated += share > result.miss_rate ? 1 : 0;
  return "";
}

support::Model unrelated_terms(std::size_t n, Random& random) {
  const auto values = static_cast<support::Values>(random.below(3));
  const std::size_t terms = 1 + random.below(150);
  const std::size_t degree = 2 + random.below(9);
  const Spectrum truth = random.below(4) == 0
                             ? support::any_degree(n, terms, random.bits(), values)
                             : support::low_degree(n, terms, degree, random.bits(), values);
  return {n, truth, [truth] { return Spectrum(truth); }};
}

/// Returns the fault, if there is one.
std::string run_wide_problem(std::uint64_t seed,
                             std::map<std::string_view, support::Verdicts>& verdicts) {
  Random random(seed);
  const auto n = static_cast<std::size_t>(std::llround(20 * std::pow(15, random.uniform())));
  const support::Family family = random.below(6) == 0
                                     ? support::Family{"unrelated terms", unrelated_terms}
                                     : pick(random, support::families);
  const support::Model model = family.draw(n, random);
  // The plain call may end in Fit, which takes far longer, so it gets fewer and smaller runs.
  const bool plain = random.below(4) == 0;
  const auto method = plain ? support::plain() : support::named("Search", mobius::Search{});
  const std::int64_t budget = std::llround(1000 * std::pow(plain ? 8 : 40, random.uniform()));
  const std::string where = method.name + " at n = " + std::to_string(n) + ": ";
  std::int64_t calls = 0;
  try {
    const Result result = method.run([&](const Mask& mask) { return ++calls, model.f(mask); }, n,
                                     {.budget = budget, .seed = random.bits()});
    verdicts[family.name].add(model, result);
    return calls != result.queries || calls > budget ? where + "budget" : "";
  } catch (const std::exception& error) {
    return where + error.what();
  }
}

}  // namespace

int main(int argc, char** argv) {
  const std::uint64_t problems = argc > 1 ? std::stoull(argv[1]) : 100'000;
  const std::uint64_t first = argc > 2 ? std::stoull(argv[2]) : 0;
  std::map<std::string, Counts> counts;
  std::map<std::string_view, support::Verdicts> verdicts;
  bool failed = false;
  for (std::uint64_t seed = first; seed < first + problems; ++seed) {
    const std::string fault =
        seed % 25 == 0 ? run_wide_problem(seed, verdicts) : run_problem(seed, counts);
    static_cast<void>(std::fflush(stdout));
    if (fault.empty()) continue;
    std::printf("seed %s: %s\n", std::to_string(seed).c_str(), fault.c_str());
    failed = true;
  }
  std::puts(
      "| Method | Runs | Exact | Approximate | Budget refused | Exact, but missed something | "
      "Past the miss rate | Faults |\n|---|--:|--:|--:|--:|--:|--:|--:|");
  for (const auto& [name, c] : counts) {
    std::printf("| %s | %d | %d | %d | %d | %d | %d | %d |\n", name.c_str(), c.runs, c.exact,
                c.approximate, c.refused, c.rare_misses, c.understated, c.faults);
    failed = failed || 20 * c.understated > c.exact;
  }
  support::Verdicts::print_header();
  support::Verdicts all;
  for (const auto& [name, family] : verdicts) {
    family.print(name);
    all.add(family);
  }
  all.print("all");
  return failed || !all.meet_targets() ? 1 : 0;
}
