// Every interaction index is linear in the Möbius terms. A term T of degree t gives each subset S
// of size s <= k the share w(t, s) of its value, where k is the greatest order asked for:
//
//   sii         1 / (t - s + 1)
//   bii         2^(s - t)
//   co_moebius  1
//   fourier     (-1)^s 2^-t
//
// The other indices leave a term with t <= k whole, and spread one with t > k as follows.
//
//   k_sii       sum over j <= k - s of B(j) C(t - s, j) / (t - s - j + 1), B the Bernoulli numbers
//   stii        1 / C(t, k), to s = k alone
//   fsii        (-1)^(k - s) s / (k + s) C(k, s) C(t - 1, k) / C(t + k - 1, k + s)
//   fbii        (-1)^(k - s) 2^(s - t) C(t - s - 1, k - s)
//   moebius     0
//
// The definitions, and the values for the empty set, are those of shapiq (Muschalik et al., 2024).
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace mobius {

enum class Index : std::uint8_t {
  sii,         ///< Shapley interaction index
  k_sii,       ///< SII, adjusted to sum to f(all)
  stii,        ///< Shapley-Taylor
  fsii,        ///< faithful Shapley: the best fit of its order under the Shapley kernel
  bii,         ///< Banzhaf interaction index
  fbii,        ///< faithful Banzhaf: the best fit of its order on uniform masks
  moebius,     ///< the terms themselves: joint effects with all other features absent
  co_moebius,  ///< joint effects with all other features present
  fourier,     ///< f(m) = sum of value(S) (-1)^(the number of features of S in m)
};

/// The name that shapiq and the literature use, such as "k-SII".
inline std::string_view to_string(Index index) {
  constexpr std::array<std::string_view, 9> names{"SII",  "k-SII",   "STII",       "FSII",   "BII",
                                                  "FBII", "Moebius", "Co-Moebius", "Fourier"};
  const auto position = static_cast<std::size_t>(index);
  if (position >= names.size()) throw std::invalid_argument("mobius: there is no such Index");
  return names.at(position);
}

namespace detail {

/// Infinite when it is too large for a double.
inline double choose(int n, int k) {
  if (k < 0 || k > n) return 0;
  double product = 1;
  for (int i = 1; i <= std::min(k, n - k) && std::isfinite(product); ++i) {
    product = product * (n - i + 1) / i;
  }
  return product;
}

/// B(0) to B(last), with B(1) = -1/2. The rounding left in the odd ones keeps the recurrence
/// stable.
inline std::vector<double> bernoulli_numbers(int last) {
  std::vector<double> numbers{1};
  for (int m = 1; m <= last; ++m) {
    double sum = 0;
    for (int j = 0; j < m; ++j) sum += choose(m + 1, j) * numbers[static_cast<std::size_t>(j)];
    numbers.push_back(-sum / (m + 1));
  }
  return numbers;
}

/// The shares w(t, s) of one index at one order.
struct Shares {
  Index index;
  int k;

  struct Sizes {
    int least;
    int most;
  };

  /// The sizes s of the subsets that a term of degree t reaches; none if least > most.
  [[nodiscard]] Sizes sizes(int t) const {
    if (keeps_whole(t)) return {t, t};
    switch (index) {
      case Index::moebius:
        return {1, 0};
      case Index::stii:
        return {k, k};
      case Index::k_sii:
      case Index::fsii:
      case Index::co_moebius:
        return {std::min(t, 1), std::min(t, k)};  // the empty set holds f(none) alone
      default:
        return {0, std::min(t, k)};
    }
  }

  /// For s within sizes(t).
  double operator()(int t, int s) const {
    if (keeps_whole(t)) return 1;
    const double sign = (k - s) % 2 == 0 ? 1 : -1;
    switch (index) {
      case Index::sii:
        return 1.0 / (t - s + 1);
      case Index::k_sii:
        return k_sii(t - s, k - s);
      case Index::stii:
        return 1 / choose(t, k);
      case Index::fsii:
        return sign * s / (k + s) * choose(k, s) * choose(t - 1, k) / choose(t + k - 1, k + s);
      case Index::bii:
        return std::ldexp(1.0, s - t);
      case Index::fbii:
        return std::ldexp(sign * choose(t - s - 1, k - s), s - t);
      case Index::fourier:
        return std::ldexp(s % 2 == 0 ? 1.0 : -1.0, -t);
      default:
        return 1;
    }
  }

 private:
  [[nodiscard]] bool keeps_whole(int t) const {
    return t <= k && index != Index::sii && index != Index::bii && index != Index::co_moebius &&
           index != Index::fourier;
  }

  static double k_sii(int others, int most_added) {
    const std::vector<double> bernoulli = bernoulli_numbers(most_added);
    double sum = 0;
    for (int j = 0; j <= most_added; ++j) {
      sum += bernoulli[static_cast<std::size_t>(j)] * choose(others, j) / (others - j + 1);
    }
    return sum;
  }
};

}  // namespace detail
}  // namespace mobius
