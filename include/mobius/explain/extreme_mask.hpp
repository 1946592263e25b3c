// The mask of a given size on which a spectrum is highest or lowest.
//
// This includes the densest-subgraph problem, so no method is both fast and certain. Tabu search
// finds a good mask, and branch and bound then improves it or proves it best. If that runs out of
// steps and the features are few, a table of all masks settles it.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/explain/extreme/branch_and_bound.hpp>
#include <mobius/explain/extreme/mask_problem.hpp>
#include <mobius/explain/extreme/tabu_search.hpp>
#include <mobius/kernel/dense.hpp>

namespace mobius {

struct ExtremeMask {
  Mask mask{};
  double value = 0;     ///< spectrum(mask)
  bool proven = false;  ///< up to rounding, no mask of this size goes further
};

namespace detail {

/// Evaluates every choice of variables with one dense transform.
inline Incumbent best_in_table(const MaskProblem& problem) {
  std::vector<double> table(std::size_t{1} << problem.features.size());
  for (const auto& [variables, value] : problem.products) {
    std::size_t set = 0;
    for (const std::size_t v : variables) set |= std::size_t{1} << v;
    table[set] = value;
  }
  dense_inverse(table);
  Incumbent best{std::vector<bool>(problem.features.size())};
  for (std::size_t set = 0; set < table.size(); ++set) {
    const auto count = static_cast<std::size_t>(std::popcount(set));
    if (table[set] <= best.value || count < problem.least || count > problem.most) continue;
    best.value = table[set];
    for (std::size_t v = 0; v < best.chosen.size(); ++v) best.chosen[v] = (set >> v & 1U) != 0;
  }
  return best;
}

inline ExtremeMask extreme_mask(const Spectrum& spectrum, std::int64_t size, double sign) {
  constexpr std::int64_t most_steps = 30'000'000;  // about a tenth of a second for each stage
  constexpr std::size_t most_for_table = 24;       // features; as long again, and 128 MiB
  require_between("the size of the mask", size, 0, static_cast<std::int64_t>(spectrum.n()));
  const MaskProblem problem(spectrum, static_cast<std::size_t>(size), sign);
  Mask mask(spectrum.n());
  Mask filler = Mask::full(spectrum.n());
  bool proven = true;
  if (!problem.features.empty()) {
    Incumbent best = TabuSearch(problem).run(most_steps);
    proven = BranchAndBound(problem, best).run(most_steps);
    if (!proven && problem.features.size() <= most_for_table) {
      best = best_in_table(problem);
      proven = true;
    }
    for (std::size_t v = 0; v < problem.features.size(); ++v) {
      mask.set(static_cast<std::size_t>(problem.features[v]), best.chosen[v]);
      filler.reset(static_cast<std::size_t>(problem.features[v]));
    }
  }
  for (std::size_t i = 0, count = mask.count(); count < static_cast<std::size_t>(size); ++i) {
    if (!filler[i]) continue;
    mask.set(i);
    ++count;
  }
  return {mask, spectrum(mask), proven};
}

}  // namespace detail

/// The `size` features to keep so that the spectrum is highest.
inline ExtremeMask highest_mask(const Spectrum& spectrum, std::int64_t size) {
  return detail::extreme_mask(spectrum, size, 1);
}

/// The `size` features to keep so that the spectrum is lowest.
inline ExtremeMask lowest_mask(const Spectrum& spectrum, std::int64_t size) {
  return detail::extreme_mask(spectrum, size, -1);
}

}  // namespace mobius
