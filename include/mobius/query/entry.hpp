// transform(f, n, method, options), for any method whose header is included. This thin layer is
// the only code that is compiled anew for each f.
#pragma once

#include <concepts>
#include <cstddef>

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

template <TransformMethod M>
Result run_to_end(const Function& f, std::size_t n, const M& method, const Options& options) {
  Oracle oracle(f, n, options);
  return oracle.conduct([&] { return run(oracle, method); });
}

}  // namespace detail

template <class F, TransformMethod M>
Result transform(F&& f, std::size_t n, const M& method, const Options& options = {}) {
  return detail::run_to_end(detail::refer_to(f), n, method, options);
}

}  // namespace mobius
