// The size of a new design. Any rule may stand here, since a plan holds its design.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include <mobius/core/options.hpp>
#include <mobius/peeling/hints.hpp>
#include <mobius/peeling/layout.hpp>
#include <mobius/peeling/sizing_v1.hpp>

namespace mobius::detail::smt {

inline Layout choose_layout(std::int64_t n, const Peeling& method, const Options& options) {
  std::optional<std::int64_t> budget = options.budget;
  if (budget && options.checks)
    *budget -= std::max<std::int64_t>(*options.checks - least_checks, 0);
  Layout layout = v1::choose_layout(n, method, budget);
  if (options.checks && !layout.dense) {
    layout.samples += *options.checks - std::exchange(layout.checks, *options.checks);
  }
  return layout;
}

}  // namespace mobius::detail::smt
