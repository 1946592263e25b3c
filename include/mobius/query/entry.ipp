#pragma once

#include <cstddef>
#include <functional>

#include <mobius/query/oracle.hpp>

namespace mobius::detail {

MOBIUS_ENTRY Result run_to_end(const Function& f, std::size_t n, const Options& options,
                               const std::function<Result(Oracle&)>& method) {
  Oracle oracle(f, n, options);
  return oracle.conduct([&] { return method(oracle); });
}

}  // namespace mobius::detail
