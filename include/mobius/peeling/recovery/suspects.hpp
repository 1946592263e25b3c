// Terms that fit every bin and are wrong all the same.
//
// If no mask of the design lacks both a and b while it has the set S, then S·a + S·b and S + S·a·b
// give the same answers. The held-out masks that expose such a mimic all show the same error, and
// they agree on S, a and b. So a term is suspect when those masks agree on each of its features.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <mobius/peeling/detection/levels.hpp>
#include <mobius/peeling/recovery/recovery.hpp>

namespace mobius::detail::smt {

/// For a complete run whose bins are all resolved, but whose held-out masks are not matched.
inline void drop_suspects(const Design& design, const Answers& answers, Recovery& recovery) {
  constexpr std::size_t common = 8;  // rarer errors are where two mimics meet
  std::vector<const Mask*> missed;
  std::vector<double> errors;
  const auto collect = [&](std::span<const Mask> masks, std::size_t first) {
    for (std::size_t i = 0; i < masks.size(); ++i) {
      if (std::abs(recovery.errors[first + i]) <= recovery.tolerance) continue;
      missed.push_back(&masks[i]);
      errors.push_back(recovery.errors[first + i]);
    }
  };
  collect(design.scoring(), 0);
  collect(answers.checks, design.size());
  const double gap = 2 * recovery.tolerance;
  const std::vector<Level> levels = find_levels(errors, gap);
  for (const Level& level : levels) {
    if (level.count < std::min(common, std::ranges::max(levels, {}, &Level::count).count)) continue;
    std::vector<std::size_t> present(design.n());
    std::size_t masks = 0;
    for (std::size_t i = 0; i < missed.size(); ++i) {
      if (std::abs(errors[i] - level.mean) > gap) continue;
      ++masks;
      for (const int feature : missed[i]->features()) ++present[feature];
    }
    const auto varies = [&](int feature) { return present[feature] % masks != 0; };
    keep_terms(design, answers, recovery, [&](const Term& term) {
      return design.reads_directly(term) || std::ranges::any_of(term.features, varies);
    });
  }
}

}  // namespace mobius::detail::smt
