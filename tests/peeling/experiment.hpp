// The paper's experiments, through the step-level interface. Tests and benchmarks share them.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/peeling/peeling.hpp>

#include "support/synthetic.hpp"

namespace experiment {

using mobius::Spectrum;
using mobius::peeling::Bins;

struct Design {
  std::vector<int> bits{};
  std::optional<std::int64_t> max_degree{};  ///< absent: identity delays
  std::int64_t delays = 0;
};

/// The bins that f's terms fall into.
inline std::vector<Bins> alias(const Spectrum& f, const Design& design, std::uint64_t seed) {
  namespace steps = mobius::peeling;
  support::Random random(seed, 201);
  std::vector<Bins> groups;
  for (const auto& h : steps::aliasing_designs(f.n(), design.bits, design.max_degree, seed)) {
    steps::TestMatrix d =
        design.max_degree
            ? steps::group_testing_delays(f.n(), *design.max_degree, design.delays, random.bits())
            : steps::identity_delays(h);
    Bins& bins = groups.emplace_back(steps::Group(h, std::move(d)));
    for (const mobius::Term& term : f) bins.add(term.features, term.value);
  }
  return groups;
}

inline std::size_t samples(const std::vector<Bins>& groups) {
  std::size_t total = 0;
  for (const Bins& bins : groups) total += bins.group().samples();
  return total;
}

/// The noise at which values of ±1 have this signal-to-noise ratio, 10 log₁₀(1 / σ²).
inline double deviation_at(double decibels) {
  return std::pow(10, -decibels / 20);
}

/// The paper's model: independent Gaussian noise on every bin at every delay.
inline void add_noise(std::vector<Bins>& groups, double deviation, std::uint64_t seed) {
  support::Random random(seed, 202);
  for (Bins& bins : groups) {
    for (std::size_t j = 0; j < bins.size(); ++j) {
      for (double& value : bins[j]) value += deviation * random.normal();
      bins.set_noise(j, {.deviation = deviation});
    }
  }
}

/// On uniform masks.
inline double true_r2(const Spectrum& found, const Spectrum& f, std::size_t count = 20'000) {
  const std::vector<mobius::Mask> masks = support::uniform_masks(f.n(), count, 203);
  return mobius::detail::r_squared(mobius::evaluate(f, masks), mobius::evaluate(found, masks));
}

/// A random circuit: a term of value 1 for each gate, on its output and one to four inputs. Gates
/// read recent wires, and every fifth reads those of the last gate, so that terms overlap.
inline Spectrum circuit(std::size_t inputs, std::size_t gates, std::uint64_t seed) {
  support::Random random(seed, 204);
  Spectrum f(inputs + gates);
  std::vector<std::size_t> wires;
  for (std::size_t output = inputs; output < f.n(); ++output) {
    if (wires.empty() || random.below(5) != 0) {
      wires.resize(random.below(3) != 0 ? 2 : 1 + random.below(4));
      for (std::size_t& wire : wires) wire = output - 1 - random.below(inputs);
    }
    wires.push_back(output);
    f.add(wires, 1);
    wires.pop_back();
  }
  return f;
}

inline double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

struct Run {
  mobius::Result result;
  double own_seconds;  ///< CPU time outside f
};

/// Runs a method on f, with the method's `noise` added to each answer if it has any.
inline Run run(const Spectrum& f, const mobius::Peeling& method, std::uint64_t seed) {
  support::Random random(seed, 205);
  double in_f = 0;
  const auto answer = [&](std::span<const mobius::Mask> masks, std::span<double> out) {
    const double start = cpu_seconds();
    support::batched(f)(masks, out);
    for (double& value : out) value += method.noise > 0 ? method.noise * random.normal() : 0;
    in_f += cpu_seconds() - start;
  };
  const double start = cpu_seconds();
  mobius::Result result = mobius::transform(answer, f.n(), method, {.seed = seed});
  return {std::move(result), cpu_seconds() - start - in_f};
}

}  // namespace experiment
