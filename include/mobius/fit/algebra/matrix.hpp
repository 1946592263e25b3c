// Eigen's matrices and arrays, as Fit uses them.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <numeric>
#include <vector>

#include <mobius/kernel/eigen.hpp>

namespace mobius::detail::fitting {

// Eigen's aligned allocator depends on -march, and one program may hold units with different flags.
template <class T>
using MatrixOf =
    Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor | Eigen::DontAlign>;
template <class T>
using ArrayOf = Eigen::Array<T, Eigen::Dynamic, 1, Eigen::DontAlign>;

using Matrix = MatrixOf<double>;
using Array = ArrayOf<double>;

/// Positions in an array, or rows of a table.
using Positions = std::vector<std::size_t>;

inline double square(double x) {
  return x * x;
}

/// A count as a real number.
inline double real(std::integral auto count) {
  return static_cast<double>(count);
}

/// An array with value_at(i) at each position.
template <class ValueAt>
Array tabulate(std::size_t size, ValueAt value_at) {
  Array values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = value_at(i);
  return values;
}

inline Array gather(const Array& values, const Positions& positions) {
  return tabulate(positions.size(), [&](std::size_t i) { return values[positions[i]]; });
}

/// The positions below `size` that pass the test.
template <class Test>
Positions positions_where(std::size_t size, Test test) {
  Positions positions;
  for (std::size_t i = 0; i < size; ++i) {
    if (test(i)) positions.push_back(i);
  }
  return positions;
}

inline double variance_of(const Array& values) {
  return values.size() == 0 ? 0 : (values - values.mean()).square().mean();
}

/// The positions of the `count` largest values, largest first; among equals, the earliest.
template <class Values>
Positions largest(const Values& values, std::size_t count) {
  Positions order(values.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return values[a] > values[b] || (values[a] == values[b] && a < b);
  });
  order.resize(std::min(count, order.size()));
  return order;
}

}  // namespace mobius::detail::fitting
