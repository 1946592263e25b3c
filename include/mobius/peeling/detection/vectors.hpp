// The values of a bin as Eigen's arrays.
#pragma once

#include <cmath>
#include <span>

#include <mobius/kernel/eigen.hpp>

#include <mobius/peeling/aliasing/bins.hpp>

namespace mobius::detail::smt {

/// Unaligned, since Eigen's allocator depends on -march, which may differ between a program's
/// units.
template <class T>
using VectorOf = Eigen::Array<T, Eigen::Dynamic, 1, Eigen::DontAlign>;
using Vector = VectorOf<double>;

template <class T>
auto view(std::span<const T> values) {
  return VectorOf<T>::Map(values.data(), values.size());
}

/// What a term of value 1 adds to its bin. It refers to the signature.
inline auto column(const peeling::Signature& shows) {
  return view(std::span(shows)).cast<double>();
}

inline double times_shown(const peeling::Signature& shows) {
  return view(std::span(shows)).cast<int>().sum();
}

inline double largest_magnitude(std::span<const double> values) {
  return values.empty() ? 0 : view(values).abs().maxCoeff();
}

/// Squares are taken in multiples of `unit`, to stay within a double's range.
inline double root_mean_square(std::span<const double> values, double unit) {
  return unit * std::sqrt((view(values) / unit).square().mean());
}

inline std::span<const double> span_of(const Vector& values) {
  return {values.data(), values.data() + values.size()};
}

}  // namespace mobius::detail::smt
