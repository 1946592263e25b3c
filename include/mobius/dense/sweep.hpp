// The Möbius transform of a full table, without its rounding.
//
// Cutting small terms from the exact transform would not do: rounding of size e in f becomes
// 2^(|k|/2) e in the term k, and the cut terms add up. Instead, visit the masks with subsets first,
// and give a mask a term only if the terms so far miss its value by more than the tolerance. The
// result then reproduces every value within the tolerance. It takes n 2^n steps.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace mobius::detail {

struct Sweep {
  struct Entry {
    std::uint32_t features = 0;  ///< one bit each
    double value = 0;
  };
  double tolerance = 0;
  std::vector<Entry> terms;
  std::vector<double> fitted;  ///< what the terms give on every mask
};

/// Turns `block`, the residuals of the masks from `first` on, into what the new terms explain.
inline void sweep_block(std::span<double> block, std::size_t first, Sweep& sweep) {
  if (block.size() == 1) {
    if (std::abs(block[0]) <= sweep.tolerance) {
      block[0] = 0;
    } else {
      sweep.terms.push_back({static_cast<std::uint32_t>(first), block[0]});
    }
    return;
  }
  const std::size_t half = block.size() / 2;
  sweep_block(block.first(half), first, sweep);
  for (std::size_t i = 0; i < half; ++i) block[half + i] -= block[i];
  sweep_block(block.last(half), first + half, sweep);
  for (std::size_t i = 0; i < half; ++i) block[half + i] += block[i];
}

inline Sweep sweep_table(std::span<const double> table, double tolerance) {
  Sweep sweep{tolerance, {}, {table.begin(), table.end()}};
  sweep_block(sweep.fitted, 0, sweep);
  return sweep;
}

}  // namespace mobius::detail
