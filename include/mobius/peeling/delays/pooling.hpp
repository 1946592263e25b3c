// Terms whose value a bin revealed, but whose features its tests left open. A value that turns up
// again in another group is the same term, so the tests of both groups can be decoded together.
#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <utility>

#include <mobius/peeling/aliasing/bins.hpp>

namespace mobius::detail::smt {

class TestPool {
 public:
  /// Decodes a term of this bin, with the help of earlier ones if its own tests are too few.
  std::optional<peeling::Decoded> decode(const Bin& bin, const CodedTerm& term,
                                         std::size_t max_degree) {
    TermTests own = bin.tests(term.hit);
    std::optional<peeling::Decoded> best = decode_tests(own, max_degree);
    if (best && best->certain) return best;

    const double slack = 2 * bin.noise.rounding;  // both values are rounded
    int matches = 0;
    bool known = false;
    for (auto at = by_value_.lower_bound(term.value - slack);
         at != by_value_.end() && at->first <= term.value + slack; ++at) {
      if (++matches == most_matches) return best;
      TermTests both = at->second;
      known = known || both == own;
      if (both.front().matrix == own.front().matrix) continue;
      both.insert(both.end(), own.begin(), own.end());
      std::optional<peeling::Decoded> pooled = decode_tests(both, max_degree);
      if (pooled && pooled->certain) return pooled;
      if (pooled) best = std::move(pooled);
    }
    if (!known) by_value_.emplace(term.value, std::move(own));
    return best;
  }

 private:
  // A value seen more often than this belongs to many terms, and so identifies none.
  static constexpr int most_matches = 8;

  std::multimap<double, TermTests> by_value_;
};

}  // namespace mobius::detail::smt
