#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <mobius/core/limits.hpp>
#include <mobius/dense/dense.hpp>
#include <mobius/search/searcher.hpp>

namespace mobius::detail {

/// The most queries of a search without a budget. The second limit keeps the masks within 2 GiB.
inline std::int64_t search_bound(std::size_t n) {
  return std::min(std::int64_t{1} << 22,
                  (std::int64_t{1} << 34) / static_cast<std::int64_t>(n + 1));
}

MOBIUS_ENTRY Result search(Oracle& oracle, const KeepGoing& keep_going, const Search& method) {
  require_between("Search::max_terms", method.max_terms, 1, limits::terms);
  oracle.bound_by(search_bound(oracle.n()));
  oracle.charge_earlier_answers();
  Result result =
      searching::Searcher(oracle, static_cast<std::size_t>(method.max_terms)).run(keep_going);
  if (result.miss_rate > 0) return result;
  // It has asked every mask, and a whole table tells more of rounding and noise, at no cost.
  result = ask_whole_table(oracle);
  result.method = Method::search;
  return result;
}

}  // namespace mobius::detail
