// Terms that fit every bin and are wrong all the same.
//
// If no mask of the design lacks both a and b while it has the set S, then S·a + S·b and S + S·a·b
// give the same answers. The held-out masks that expose such a mimic all show the same error, and
// they agree on S, a and b. So a term is suspect when those masks agree on each of its features.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/peeling/design.hpp>
#include <mobius/peeling/recovery.hpp>
#include <mobius/peeling/subset_sums.hpp>

namespace mobius::detail::smt {

/// For each error that the held-out masks show: the features on which its masks agree.
inline std::vector<Mask> agreements(const Design& design, const Answers& answers,
                                    const Recovery& recovery) {
  std::vector<std::pair<double, const Mask*>> misses;
  const auto collect = [&](std::span<const Mask> masks, std::size_t first) {
    for (std::size_t i = 0; i < masks.size(); ++i) {
      const double error = recovery.errors[first + i];
      if (std::abs(error) > recovery.tolerance) misses.emplace_back(error, &masks[i]);
    }
  };
  collect(design.scoring(), 0);
  collect(answers.checks, design.size());
  std::vector<double> errors(misses.size());
  for (std::size_t i = 0; i < misses.size(); ++i) errors[i] = misses[i].first;
  std::sort(errors.begin(), errors.end());

  const double gap = 2 * recovery.tolerance;
  std::size_t commonest = 0;
  for_each_cluster(errors, gap,
                   [&](double, std::size_t count) { commonest = std::max(commonest, count); });
  std::vector<Mask> agreed;
  for_each_cluster(errors, gap, [&](double error, std::size_t count) {
    constexpr std::size_t common = 8;  // rarer errors are where two mimics meet
    if (count < std::min(common, commonest)) return;
    Mask& same = agreed.emplace_back(Mask::full(design.n()));
    const Mask* first = nullptr;
    for (const auto& miss : misses) {
      if (std::abs(miss.first - error) > gap) continue;
      if (first == nullptr) first = miss.second;
      same.assign_words([&](std::size_t w) {
        return same.words()[w] & ~(first->words()[w] ^ miss.second->words()[w]);
      });
    }
  });
  return agreed;
}

/// For a complete run whose bins are all resolved, but whose held-out masks are not matched.
inline void drop_suspects(const Design& design, const Answers& answers, Recovery& recovery) {
  const std::vector<Mask> agreed = agreements(design, answers, recovery);
  keep_terms(design, answers, recovery, [&](const Term& term) {
    const bool read_directly = std::ssize(term.features) <= design.small_degree();
    const auto implicates = [&](const Mask& same) { return contains_all(same, term.features); };
    return read_directly || std::none_of(agreed.begin(), agreed.end(), implicates);
  });
}

}  // namespace mobius::detail::smt
