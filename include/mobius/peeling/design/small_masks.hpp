// All masks of at most d features. Their answers give the terms of degree ≤ d outright, as
// F(k) = Σ (-1)^(|k|-|m|) f(m) over the m inside k. Such terms are the ones that H hashes worst.
//
// The masks are numbered by size, and within a size in colexicographic order: the set
// c_1 < ... < c_s comes at Σ binom(c_i, i).
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>

namespace mobius::detail::smt {

/// The number of sets of at most `degree` of n features. Any count past limits::queries is cut.
inline std::int64_t count_small_masks(std::int64_t n, std::int64_t degree) {
  std::int64_t count = 0;
  std::int64_t of_size = 1;
  for (std::int64_t size = 0; size <= std::min(degree, n) && count <= limits::queries; ++size) {
    count += of_size;
    of_size = std::min(of_size, limits::queries) * (n - size) / (size + 1);
  }
  return std::min(count, limits::queries + 1);
}

class SmallMasks {
 public:
  /// A degree of -1 gives no masks.
  SmallMasks(std::size_t n, std::int64_t degree) : n_(n) {
    for (std::size_t size = 0; std::cmp_less_equal(size, degree) && size <= n; ++size) {
      std::vector<std::size_t> row(n + 1, size == 0 ? 1 : 0);
      for (std::size_t m = 1; m <= n && size > 0; ++m)
        row[m] = row[m - 1] + binomial_.back()[m - 1];
      firsts_.push_back(firsts_.back() + row[n]);
      binomial_.push_back(std::move(row));
    }
  }

  [[nodiscard]] std::size_t size() const { return firsts_.back(); }

  /// Replaces a set with the one that follows it.
  void advance(std::vector<int>& set) const {
    for (std::size_t i = 0; i < set.size(); ++i) {
      const int ceiling = i + 1 < set.size() ? set[i + 1] : static_cast<int>(n_);
      if (++set[i] < ceiling) return;
      set[i] = static_cast<int>(i);
    }
    set.push_back(static_cast<int>(set.size()));
  }

  /// Turns the answers into the coefficients, in place. Pass m takes differences along the m-th
  /// smallest feature of each set, large sets first, so that their subsets are still unchanged.
  void forward(std::span<double> values) const {
    for (std::size_t m = 0; m + 1 < binomial_.size(); ++m) {
      for (std::size_t size = binomial_.size() - 1; size > m; --size) pass(values, size, m, -1);
    }
  }

  void inverse(std::span<double> values) const {
    for (std::size_t passes = binomial_.size(); passes > 1; --passes) {
      const std::size_t m = passes - 2;
      for (std::size_t size = m + 1; size < binomial_.size(); ++size) pass(values, size, m, 1);
    }
  }

 private:
  void pass(std::span<double> values, std::size_t size, std::size_t m, double sign) const {
    std::vector<int> set(size);
    std::iota(set.begin(), set.end(), 0);
    for (std::size_t at = firsts_[size]; at < firsts_[size + 1]; ++at, advance(set)) {
      std::size_t subset = firsts_[size - 1];
      for (std::size_t i = 0; i < size; ++i) {
        if (i != m) subset += binomial_[i < m ? i + 1 : i][static_cast<std::size_t>(set[i])];
      }
      values[at] += sign * values[subset];
    }
  }

  std::size_t n_;
  std::vector<std::vector<std::size_t>> binomial_;  // [s][m] is binom(m, s)
  std::vector<std::size_t> firsts_{0};              // the number of the first set of each size
};

}  // namespace mobius::detail::smt
