// transform(f, n, method, options), for any method whose header is included. This thin layer is
// the only code that is compiled anew for each f.
#pragma once

#include <concepts>
#include <cstddef>
#include <functional>

#include <mobius/core/linkage.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/result.hpp>
#include <mobius/query/caller.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/oracle.hpp>

namespace mobius {

/// Dense, Peeling, Search or Fit. Each defines detail::run, which is found through the oracle.
template <class M>
concept TransformMethod = requires(detail::Oracle& oracle, const M& method) {
  { run(oracle, method) } -> std::same_as<Result>;
};

namespace detail {

/// Runs `method` on an oracle for f, and adds the facts of the run.
MOBIUS_ENTRY Result run_to_end(const Function& f, std::size_t n, const Options& options,
                               const std::function<Result(Oracle&)>& method);

}  // namespace detail

template <class F, TransformMethod M>
Result transform(F&& f, std::size_t n, const M& method, const Options& options = {}) {
  return detail::run_to_end(detail::refer_to(f), n, options,
                            [&](detail::Oracle& oracle) { return run(oracle, method); });
}

}  // namespace mobius

#ifndef MOBIUS_COMPILED
#include <mobius/query/entry.ipp>
#endif
