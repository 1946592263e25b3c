// The front door, which alone knows every method.
#pragma once

#include <cstddef>
#include <cstdint>

#include <mobius/core/linkage.hpp>
#include <mobius/dense/dense.hpp>
#include <mobius/fit/fit.hpp>
#include <mobius/query/entry.hpp>
#include <mobius/search/search.hpp>

namespace mobius {

/// The most queries of `transform` without a method and without a budget.
inline constexpr std::int64_t default_bound = 100'000;

namespace detail {

struct Automatic {};

MOBIUS_ENTRY Result run(Oracle& oracle, const Automatic& method);

}  // namespace detail

/// Chooses the method: exact where the budget allows, and otherwise as faithful as it allows.
template <class F>
Result transform(F&& f, std::size_t n, const Options& options = {}) {
  return transform(f, n, detail::Automatic{}, options);
}

}  // namespace mobius

#ifndef MOBIUS_COMPILED
#include <mobius/transform.ipp>
#endif
