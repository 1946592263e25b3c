// Step 1 of the sparse Möbius transform: aliasing.
// Kang, Erginbas, Butler, Pedarsani and Ramchandran, "Learning to Understand: Identifying
// Interactions via the Möbius Transform", NeurIPS 2024.
//
// Take a Boolean b × n matrix H, and u(l) = f(NOT(Hᵀ NOT l)) for all 2^b values of l: each 0 bit of
// l removes the features of that row. The dense transform of u is
//
//     U(j) = Σ F(k) over the k with Hk = j,
//
// so H hashes the terms into 2^b bins. It does so evenly when each row hits half of the terms.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/core/random.hpp>
#include <mobius/peeling/aliasing/test_matrix.hpp>

namespace mobius {
namespace detail::smt {

/// The most rows of H: 2^b bins must fit limits::queries.
inline constexpr std::int64_t most_bin_bits = 29;

/// The next `count` rows of `width` features from a shuffled deck, of which `dealt` are gone.
/// Rows share no feature until the deck runs out.
inline std::vector<std::vector<int>> deal_rows(std::vector<int>& deck, std::size_t& dealt,
                                               std::size_t count, std::size_t width,
                                               Random& random) {
  std::vector<std::vector<int>> rows(count);
  for (std::size_t p = 0; p < count; ++p) {
    if (dealt + (p == 0 ? count : 1) * width > deck.size()) {
      random.shuffle(deck);
      dealt = 0;
    }
    for (std::size_t i = 0; i < width; ++i) rows[p].push_back(deck[dealt++]);
  }
  return rows;
}

/// Rows of `width` features, each of which takes its exact share of every class that the earlier
/// rows tell apart. The bits of Hk are then as independent as n allows.
inline std::vector<std::vector<int>> stratified_rows(std::vector<int>& deck, std::size_t count,
                                                     std::size_t width, Random& random) {
  random.shuffle(deck);
  std::vector<std::vector<int>> rows(count);
  for (std::vector<int>& row : rows) {
    std::vector<int> others;
    std::size_t phase = random.below(deck.size());
    for (const int feature : deck) {
      phase += width;
      (phase >= deck.size() ? row : others).push_back(feature);
      phase %= deck.size();
    }
    others.insert(others.end(), row.begin(), row.end());  // keeps each class contiguous
    deck = std::move(others);
  }
  return rows;
}

}  // namespace detail::smt

namespace peeling {

/// A matrix H for each entry of `bits`, with that many rows. For terms of any degree, each row is
/// one feature. For degree `max_degree`, each row is a group test that hits half of such terms.
inline std::vector<TestMatrix> aliasing_designs(std::size_t n, const std::vector<int>& bits,
                                                std::optional<std::int64_t> max_degree,
                                                std::uint64_t seed) {
  detail::require_between("the number of features", static_cast<std::int64_t>(n), 1,
                          limits::features);
  if (max_degree) detail::require_between("max_degree", *max_degree, 1, limits::features);
  for (const int b : bits) detail::require_between("bits", b, 0, detail::smt::most_bin_bits);
  const std::size_t width =
      max_degree ? detail::smt::half_hitting_share(n, static_cast<std::size_t>(*max_degree)) : 1;
  // Disjoint rows of density p have a correlation of about -p, which is harmless up to 1/8.
  constexpr std::size_t least_disjoint_rows = 8;
  const bool disjoint = width == 1 || least_disjoint_rows * width <= n;

  detail::Random random(seed, 0xa11a5);
  std::vector<int> deck(n);
  std::iota(deck.begin(), deck.end(), 0);
  std::size_t dealt = n;
  std::vector<TestMatrix> designs;
  for (const int b : bits) {
    const auto count = static_cast<std::size_t>(b);
    designs.emplace_back(n, disjoint ? detail::smt::deal_rows(deck, dealt, count, width, random)
                                     : detail::smt::stratified_rows(deck, count, width, random));
  }
  return designs;
}

/// The bin j = Hk of the term k. Row p of H gives bit p.
inline std::size_t bin_of(const TestMatrix& aliasing, std::span<const int> features) {
  detail::require_between("bits", static_cast<std::int64_t>(aliasing.rows()), 0,
                          detail::smt::most_bin_bits);
  std::size_t bin = 0;
  aliasing.for_each_hit(features, [&](std::size_t p) { bin |= std::size_t{1} << p; });
  return bin;
}

/// Sets `mask` to NOT(Hᵀ NOT l). These are also the only features that a term of bin l can have.
inline void aliasing_mask(const TestMatrix& aliasing, std::size_t l, Mask& mask) {
  mask.fill(true);
  for (std::size_t p = 0; p < aliasing.rows(); ++p, l /= 2) {
    if (l % 2 == 0) aliasing.remove_row(p, mask);
  }
}

}  // namespace peeling
}  // namespace mobius
