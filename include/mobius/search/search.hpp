// Search: the exact spectrum of a sparse function from adaptive queries, with no hints.
//
//     mobius::Result result = mobius::transform(f, n, mobius::Search{});
//
// It keeps every answer and its residual, f minus the terms found (findings.hpp). A mask with a
// residual holds a missing term, and shrinking it finds one (hunt.hpp). When no residual is left,
// checks look for new ones (checks.hpp). That alone is correct for any f. The rest saves queries:
// priors for terms that nest (candidates.hpp), and bins for terms that do not (refiner.hpp).
#pragma once

#include <cstdint>

#include <mobius/core/linkage.hpp>
#include <mobius/core/result.hpp>
#include <mobius/query/entry.hpp>
#include <mobius/query/oracle.hpp>
#include <mobius/search/report.hpp>

namespace mobius {

struct Search {
  /// A function with more terms counts as not sparse, and ends the search.
  std::int64_t max_terms = 100'000;
};

namespace detail {

/// Consults `keep_going` between rounds. If that says no, nothing more is asked, and the result is
/// approximate.
MOBIUS_ENTRY Result search(Oracle& oracle, const KeepGoing& keep_going, const Search& method = {});

inline Result run(Oracle& oracle, const Search& method) {
  return search(oracle, {}, method);
}

}  // namespace detail
}  // namespace mobius

#ifndef MOBIUS_COMPILED
#include <mobius/search/search.ipp>
#endif
