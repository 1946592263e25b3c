#pragma once

#include <cstdint>
#include <functional>

namespace mobius::detail {

/// What a search has learnt about f, between two rounds.
struct SearchReport {
  std::int64_t queries = 0;
  std::int64_t terms = 0;
  /// Answers to one mask differ by more than rounding. Known after about 25 queries.
  bool noisy = false;
  /// Every pair and triple of the influential features that were tried is a term, and at least 3
  /// were tried. Known after at most 40 queries. That is how networks behave, and sparse functions
  /// only where a few features all interact.
  bool dense = false;
  /// The queries that finishing would still take, checks included. A low estimate: it counts only
  /// the missing terms that probes can reach so far, and so it grows during a long search.
  std::int64_t least_remaining = 0;
  /// The terms reproduce every answer, and only checks are left, unless one fails.
  bool checking = false;
  /// The answers that the terms do not reproduce.
  std::int64_t unexplained = 0;
  /// The most missing terms that its probes and bins have pointed to.
  std::int64_t most_sighted = 0;
};

using KeepGoing = std::function<bool(const SearchReport&)>;

}  // namespace mobius::detail
