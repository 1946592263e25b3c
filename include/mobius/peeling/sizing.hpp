// The size of a new design. Any rule may stand here, since a plan holds its design.
#pragma once

#include <cstdint>
#include <optional>

#include <mobius/peeling/hints.hpp>
#include <mobius/peeling/layout.hpp>
#include <mobius/peeling/sizing_v1.hpp>

namespace mobius::detail::smt {

inline Layout choose_layout(std::int64_t n, const Peeling& method,
                            std::optional<std::int64_t> budget) {
  return v1::choose_layout(n, method, budget);
}

}  // namespace mobius::detail::smt
