// Search: the exact spectrum of a sparse function from adaptive queries, with no hints.
//
//     mobius::Result result = mobius::transform(f, n, mobius::Search{});
//
// It keeps every answer and its residual, f minus the terms found (findings.hpp). A mask with a
// residual holds a missing term, and shrinking it finds one (hunt.hpp). When no residual is left,
// checks look for new ones (checks.hpp). That alone is correct for any f. The rest saves queries:
// priors for terms that nest (candidates.hpp), and bins for terms that do not (refiner.hpp).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <mobius/core/limits.hpp>
#include <mobius/core/result.hpp>
#include <mobius/query/entry.hpp>
#include <mobius/query/oracle.hpp>
#include <mobius/search/searcher.hpp>

namespace mobius {

struct Search {
  /// A function with more terms counts as not sparse, and ends the search.
  std::int64_t max_terms = 100'000;
};

namespace detail {

using searching::KeepGoing;
using searching::SearchReport;

/// The most queries of a search without a budget. The second limit keeps the masks within 2 GiB.
inline std::int64_t search_bound(std::size_t n) {
  return std::min(std::int64_t{1} << 22,
                  (std::int64_t{1} << 34) / static_cast<std::int64_t>(n + 1));
}

/// Consults `keep_going` between rounds. If that says no, nothing more is asked, and the result is
/// approximate.
inline Result search(Oracle& oracle, const KeepGoing& keep_going, const Search& method = {}) {
  require_between("Search::max_terms", method.max_terms, 1, limits::terms);
  oracle.bound_by(search_bound(oracle.n()));
  return searching::Searcher(oracle, static_cast<std::size_t>(method.max_terms)).run(keep_going);
}

inline Result run(Oracle& oracle, const Search& method) {
  return search(oracle, {}, method);
}

}  // namespace detail
}  // namespace mobius
