// The shape of a design: how many masks of which kind.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

namespace mobius::detail::smt {

/// Groups that are made for terms of one degree.
struct Tier {
  std::optional<std::int64_t> degree{};  ///< absent: each feature is in half of the terms
  std::vector<int> bits{};               ///< b, for each group
  std::optional<std::int64_t> delays{};  ///< absent: D = I

  [[nodiscard]] std::int64_t samples(std::int64_t n) const {
    std::int64_t total = 0;
    for (const int b : bits) {
      const std::int64_t told_by_index = degree ? 0 : std::min<std::int64_t>(b, n);
      total += (std::int64_t{1} << b) * (1 + delays.value_or(n - told_by_index));
    }
    return total;
  }
};

struct Layout {
  std::int64_t sparsity = 0;       ///< the K that it is sized for
  std::int64_t small_degree = -1;  ///< every mask of at most this many features is asked
  std::vector<Tier> tiers{};
  std::int64_t scoring = 0;  ///< masks for R²
  std::int64_t checks = 0;
  std::int64_t samples = 0;  ///< all masks, before repeats are removed
  bool dense = false;        ///< all 2^n masks are fewer, and replace everything above
};

}  // namespace mobius::detail::smt
