// The sums of subset_sums.hpp for sets drawn from few features, through a table of all their sets.
//
// The sets around S are those whose complements lie inside the complement of S, so one dense
// transform over complements gives every sum. That takes u 2^u steps for u features, where walking
// the subsets of a full spectrum takes 3^u.
#pragma once

#include <bit>
#include <cstddef>
#include <span>
#include <vector>

#include <mobius/explain/subset_sums.hpp>
#include <mobius/kernel/dense.hpp>

namespace mobius::detail {

/// As SubsetSums::run. `features` ascend, and hold all that occur in the sets.
template <class Emit>
void table_sums(std::span<const SubsetSums::Tail> sets, std::size_t size,
                std::span<const int> features, Emit emit) {
  // With the first feature in the highest bit, ascending complements are in dictionary order.
  std::vector<double> table(std::size_t{1} << features.size());
  std::vector<std::size_t> bit_of(static_cast<std::size_t>(features.back()) + 1);
  for (std::size_t j = 0; j < features.size(); ++j) {
    bit_of[static_cast<std::size_t>(features[j])] = table.size() >> (j + 1);
  }
  for (const SubsetSums::Tail& set : sets) {
    std::size_t complement = table.size() - 1;
    for (const int i : std::span(set.first, set.last))
      complement ^= bit_of[static_cast<std::size_t>(i)];
    table[complement] = set.weight;
  }
  dense_inverse(table);

  std::vector<int> subset;
  for (std::size_t complement = 0; complement < table.size(); ++complement) {
    if (static_cast<std::size_t>(std::popcount(complement)) + size != features.size()) continue;
    subset.clear();
    for (const int i : features) {
      if ((complement & bit_of[static_cast<std::size_t>(i)]) == 0) subset.push_back(i);
    }
    emit(std::span<const int>(subset).first(size - 1), subset.back(), table[complement]);
  }
}

}  // namespace mobius::detail
