// The bin solvers: each way to get terms out of one bin, from the cheapest to the costliest.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/peeling/decoder/graph.hpp>
#include <mobius/peeling/decoder/revision.hpp>
#include <mobius/peeling/delays/pooling.hpp>
#include <mobius/peeling/detection/pursuit.hpp>
#include <mobius/peeling/detection/subset_sums.hpp>

namespace mobius::detail::smt {

/// With D = I every pattern spells some term. Unrelated terms do not agree on this many hits.
inline constexpr std::size_t convincing_hits = 16;

/// What all solvers share.
struct Decoding {
  Graph graph;
  std::size_t max_degree;
  std::size_t capacity;  ///< the most terms that are sought in a bin
  TestPool pool{};
};

struct Find {
  Term term;
  bool singleton = false;
  bool proven = false;  ///< its bin alone vouches for it
};

/// Absent where a solver is not meant for the bin; empty where it tried and failed.
using Finds = std::optional<std::vector<Find>>;

/// Decodes the terms that a bin without noise shows. Unless it is to guess, only the certain ones.
inline Finds decode_terms(Decoding& decoding, const Bin& bin, const std::vector<CodedTerm>& terms,
                          bool guess) {
  // Where under a fifth of the delays miss, a crowd of large terms can pass for one.
  constexpr std::ptrdiff_t delays_to_a_miss = 5;
  // Three terms of value v show the same sums as v and 2v do.
  const bool may_repeat = std::ranges::any_of(terms, [&](const CodedTerm& one) {
    return std::ranges::any_of(terms, [&](const CodedTerm& other) {
      return std::abs(2 * std::abs(one.value) - std::abs(other.value)) <= bin.noise.rounding;
    });
  });
  const bool redundant = bin.group.is_redundant();
  const bool singleton = terms.size() == 1;
  std::vector<Find> finds;
  for (const CodedTerm& term : terms) {
    std::optional<peeling::Decoded> decoded = decoding.pool.decode(bin, term, decoding.max_degree);
    const bool faint =
        redundant && delays_to_a_miss * std::ranges::count(term.hit, 0) < std::ssize(term.hit);
    if (!decoded || (!guess && (!decoded->certain || may_repeat || faint))) continue;
    const bool proven = redundant || (singleton && decoded->features.size() >= convincing_hits);
    finds.push_back({{std::move(decoded->features), term.value}, singleton, proven});
  }
  return finds;
}

template <bool guess>
Finds solve_singleton(Decoding& decoding, const Bin& bin) {
  std::optional<CodedTerm> term = bin.is_noisy() ? std::nullopt : read_singleton(bin);
  return term ? decode_terms(decoding, bin, {std::move(*term)}, guess) : std::nullopt;
}

template <int starts>
Finds solve_noisy_singleton(Decoding& decoding, const Bin& bin) {
  if (!bin.is_noisy()) return std::nullopt;
  std::optional<Term> term = find_noisy_singleton(bin, decoding.max_degree, starts);
  if (!term || is_vetoed(decoding.graph, *term, bin.group)) return std::vector<Find>{};
  return std::vector<Find>{{std::move(*term), true, bin.group.is_redundant()}};
}

/// For multitons that seem to hold from `fewest` to `most` terms.
template <std::size_t fewest, std::size_t most, bool guess = false>
Finds solve_subset_sums(Decoding& decoding, const Bin& bin) {
  if (bin.is_noisy() || decoding.capacity < fewest) return std::nullopt;
  SubsetSums sums(bin, decoding.max_degree);
  const std::size_t terms = sums.least_terms();
  if (terms < fewest || terms > std::min(most, decoding.capacity)) return std::nullopt;
  return decode_terms(decoding, bin, sums.split(decoding.capacity), guess);
}

inline Finds solve_by_pursuit(Decoding& decoding, const Bin& bin) {
  if (decoding.capacity == 1 || !bin.group.is_redundant()) return std::nullopt;
  if (!bin.is_noisy() && read_singleton(bin)) return std::nullopt;
  std::vector<Find> finds;
  for (Term& term : Pursuit(bin, decoding.max_degree).solve(decoding.capacity)) {
    if (bin.is_noisy() && (!is_identifiable(bin, term.features, decoding.max_degree) ||
                           is_vetoed(decoding.graph, term, bin.group))) {
      continue;
    }
    finds.push_back({std::move(term)});
  }
  return finds;
}

struct Solver {
  Finds (*solve)(Decoding&, const Bin&);
  bool guesses = false;  ///< its terms are likely, but not certain
  bool costly = false;   ///< so it is given up when it keeps failing
};

/// The paper's decoder has only those for singletons. A wrong guess blocks bins, so guesses wait.
inline constexpr std::array solvers{
    Solver{solve_singleton<false>},
    Solver{solve_noisy_singleton<1>},
    Solver{solve_noisy_singleton<thorough_starts>},
    Solver{solve_subset_sums<2, 4>},
    Solver{solve_subset_sums<5, 5>},
    Solver{solve_subset_sums<6, 6>},
    Solver{.solve = solve_subset_sums<7, 7>, .costly = true},
    Solver{.solve = solve_subset_sums<8, most_multiton_terms>, .costly = true},
    Solver{.solve = solve_singleton<true>, .guesses = true},
    Solver{.solve = solve_subset_sums<2, 4, true>, .guesses = true},
    Solver{.solve = solve_by_pursuit, .guesses = true, .costly = true},
};

}  // namespace mobius::detail::smt
