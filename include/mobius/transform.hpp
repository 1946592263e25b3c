// The front door, which alone knows every method.
#pragma once

#include <cstddef>

#include <mobius/dense/dense.hpp>
#include <mobius/query/entry.hpp>

namespace mobius {

template <class F>
Result transform(F&& f, std::size_t n, const Options& options = {}) {
  return transform(f, n, Dense{}, options);
}

}  // namespace mobius
