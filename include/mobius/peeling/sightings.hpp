// Terms whose value a bin revealed, but whose features its tests left open. A value that turns up
// again in another group is the same term, so the tests of both groups can be decoded together.
#pragma once

#include <array>
#include <cstddef>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include <mobius/peeling/bins.hpp>
#include <mobius/peeling/delays.hpp>
#include <mobius/peeling/detection.hpp>

namespace mobius::detail::smt {

class OpenSightings {
 public:
  /// Decodes a sighting in bin j, with the help of earlier ones if its own tests are too few.
  std::optional<peeling::Decoded> decode(const peeling::Bins& bins, std::size_t j,
                                         const Sighting& sighting, std::size_t max_degree) {
    const peeling::Group& group = bins.group();
    std::optional<peeling::Decoded> best = decode_sighting(group, j, sighting, max_degree);
    if (best && best->certain) return best;

    Open own{&group, bin_outcomes(group, j), sighting.hit};
    const double slack = 2 * bins.noise(j).rounding;
    int matches = 0;
    bool known = false;
    for (auto at = by_value_.lower_bound(sighting.value - slack);
         at != by_value_.end() && at->first <= sighting.value + slack; ++at) {
      if (++matches == most_matches) return best;
      const Open& other = at->second;
      known = known || other == own;
      if (other.group == &group) continue;
      const std::array evidence{
          Tests{&group.aliasing(), own.index}, Tests{&group.delays(), own.hit},
          Tests{&other.group->aliasing(), other.index}, Tests{&other.group->delays(), other.hit}};
      std::optional<peeling::Decoded> pooled = decode_tests(evidence, max_degree);
      if (pooled && pooled->certain) return pooled;
      if (pooled) best = std::move(pooled);
    }
    if (!known) by_value_.emplace(sighting.value, std::move(own));
    return best;
  }

 private:
  // A value seen more often than this belongs to many terms, and so identifies none.
  static constexpr int most_matches = 8;

  struct Open {
    const peeling::Group* group;
    peeling::Outcomes index;
    peeling::Outcomes hit;
    friend bool operator==(const Open&, const Open&) = default;
  };

  std::multimap<double, Open> by_value_;
};

}  // namespace mobius::detail::smt
