// Dense: asks for all 2^n masks, in one round.
#pragma once

#include <cstddef>
#include <optional>
#include <span>

#include <mobius/core/linkage.hpp>
#include <mobius/core/result.hpp>
#include <mobius/query/entry.hpp>

namespace mobius {

struct Dense {};

namespace detail {

/// The spectrum of a table of values, whose positions are masks over the first of n features.
MOBIUS_ENTRY Result transform_table(std::span<const double> table, std::size_t n,
                                    const Precision& precision, std::optional<double> tolerance);

/// Asks the full and the empty mask again, as far as the budget allows, to see whether f is noisy.
MOBIUS_ENTRY void repeat_the_ends(Oracle& oracle);

MOBIUS_ENTRY Result ask_whole_table(Oracle& oracle);

MOBIUS_ENTRY Result run(Oracle& oracle, const Dense& method);

}  // namespace detail
}  // namespace mobius

#ifndef MOBIUS_COMPILED
#include <mobius/dense/dense.ipp>
#endif
