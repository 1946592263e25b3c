// Operations on arrays of doubles.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <span>
#include <vector>

#include <mobius/kernel/dispatch.hpp>

namespace mobius::detail::fitting {

template <int Bytes>
MOBIUS_ALWAYS_INLINE double sum_of_lanes(const Vector<double, Bytes>& vector) {
  std::array<double, lanes<double, Bytes>> parts{};
  store(parts.data(), vector);
  double sum = 0;
  MOBIUS_UNROLL
  for (const double part : parts) sum += part;
  return sum;
}

struct DotKernel {
  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static double run(const double* x, const double* y, std::size_t size) {
    constexpr std::size_t step = lanes<double, Bytes>;
    Vector<double, Bytes> sums{};
    std::size_t i = 0;
    for (Vector<double, Bytes> u, v; i + step <= size; i += step) {
      load(u, x + i);
      load(v, y + i);
      sums += u * v;
    }
    double sum = sum_of_lanes<Bytes>(sums);
    for (; i < size; ++i) sum += x[i] * y[i];
    return sum;
  }
};

/// x · y, over the length of x.
inline double dot(std::span<const double> x, std::span<const double> y) {
  return dispatch<DotKernel>(x.data(), y.data(), x.size());
}

struct AddScaledKernel {
  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static void run(double* y, double factor, const double* x,
                                       std::size_t size) {
    constexpr std::size_t step = lanes<double, Bytes>;
    std::size_t i = 0;
    for (Vector<double, Bytes> u, v; i + step <= size; i += step) {
      load(u, x + i);
      load(v, y + i);
      v += u * factor;
      store(y + i, v);
    }
    for (; i < size; ++i) y[i] += factor * x[i];
  }
};

/// y += factor · x, over the length of y.
inline void add_scaled(std::span<double> y, double factor, std::span<const double> x) {
  dispatch<AddScaledKernel>(y.data(), factor, x.data(), y.size());
}

struct Moments {
  double mean = 0;
  double variance = 0;
};

inline Moments moments(std::span<const double> values) {
  Moments result;
  const auto count = static_cast<double>(values.size());
  for (const double value : values) result.mean += (value - values[0]) / count;
  if (!values.empty()) result.mean += values[0];
  for (const double value : values) {
    result.variance += (value - result.mean) * (value - result.mean) / count;
  }
  return result;
}

/// The positions of the `count` largest values, largest first; among equals, the earliest.
inline std::vector<std::size_t> largest(std::span<const double> values, std::size_t count) {
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), std::size_t{0});
  std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
    return values[a] > values[b] || (values[a] == values[b] && a < b);
  });
  order.resize(std::min(count, order.size()));
  return order;
}

inline double square(double x) {
  return x * x;
}

}  // namespace mobius::detail::fitting
