// A Boolean matrix with a column for each feature. Both designs of the sparse Möbius transform, H
// and D, are of this kind. Each row is a group test, which hits the terms that it overlaps.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>

namespace mobius::peeling {

/// One entry for each row of a matrix: 1 where the row hits a term.
using Outcomes = std::vector<std::uint8_t>;

class TestMatrix {
 public:
  /// Each row lists its features, in any order.
  TestMatrix(std::size_t n, std::vector<std::vector<int>> rows)
      : rows_(std::move(rows)), column_starts_(detail::checked_feature_count(n) + 2) {
    for (std::vector<int>& row : rows_) {
      if (!std::is_sorted(row.begin(), row.end())) std::sort(row.begin(), row.end());
      row.erase(std::unique(row.begin(), row.end()), row.end());
      for (const int feature : row) ++column_starts_[checked(feature) + 2];
    }
    // A counting sort. Filling column i moves entry i + 1 from that column's start to its end.
    for (std::size_t i = 2; i < n + 2; ++i) column_starts_[i] += column_starts_[i - 1];
    column_entries_.resize(column_starts_.back());
    packed_rows_.resize(rows_.size());
    if (rows_.size() <= 64 || detail::words_for(rows_.size()) * n <= 2 * weight()) {
      column_words_ = detail::words_for(rows_.size());
    }
    packed_columns_.resize(column_words_ * n);
    for (std::size_t p = 0; p < rows_.size(); ++p) {
      for (const int feature : rows_[p]) {
        column_entries_[column_starts_[checked(feature) + 1]++] = static_cast<std::uint32_t>(p);
        if (column_words_ == 0) continue;
        packed_columns_[checked(feature) * column_words_ + p / 64] |= std::uint64_t{1} << (p % 64);
      }
      if (rows_[p].size() < detail::words_for(n)) continue;
      packed_rows_[p] = Mask(n);
      for (const int feature : rows_[p]) packed_rows_[p].set(checked(feature));
    }
  }

  /// The number of features.
  [[nodiscard]] std::size_t n() const { return column_starts_.size() - 2; }
  [[nodiscard]] std::size_t rows() const { return rows_.size(); }
  /// The number of ones in the matrix.
  [[nodiscard]] std::size_t weight() const { return column_entries_.size(); }

  /// The features of row p, ascending.
  [[nodiscard]] std::span<const int> row(std::size_t p) const { return rows_.at(p); }

  /// The rows that hold a feature, ascending.
  [[nodiscard]] std::span<const std::uint32_t> column(int feature) const {
    const std::size_t i = checked(feature);
    return std::span(column_entries_)
        .subspan(column_starts_[i], column_starts_[i + 1] - column_starts_[i]);
  }

  /// The Boolean product with the set k: AND, then OR.
  [[nodiscard]] Outcomes outcomes(std::span<const int> features) const {
    Outcomes hit(rows());
    for_each_hit(features, [&](std::size_t p) { hit[p] = 1; });
    return hit;
  }

  /// Calls visit(p) at least once for each row p that hits the set.
  template <class Visit>
  void for_each_hit(std::span<const int> features, Visit visit) const {
    if (column_words_ == 0) {
      for (const int feature : features) {
        for (const std::uint32_t p : column(feature)) visit(p);
      }
    }
    for (std::size_t w = 0; w < column_words_; ++w) {
      std::uint64_t hits = 0;
      for (const int feature : features) {
        hits |= packed_columns_[checked(feature) * column_words_ + w];
      }
      detail::for_each_bit({&hits, 1}, [&](std::size_t bit) { visit(64 * w + bit); });
    }
  }

  /// Makes the features of row p absent.
  void remove_row(std::size_t p, Mask& mask) const {
    detail::require_size(mask, n());
    const std::span<const std::uint64_t> packed = packed_rows_.at(p).words();
    if (packed.empty()) {
      for (const int feature : rows_[p]) mask.reset(static_cast<std::size_t>(feature));
    } else {
      const std::span<const std::uint64_t> words = mask.words();
      mask.assign_words([&](std::size_t w) { return words[w] & ~packed[w]; });
    }
  }

 private:
  [[nodiscard]] std::size_t checked(int feature) const {
    if (static_cast<std::size_t>(feature) >= n()) detail::throw_bad_feature(feature, n());
    return static_cast<std::size_t>(feature);
  }

  std::vector<std::vector<int>> rows_;
  std::vector<Mask> packed_rows_;  // only of rows with at least as many features as words
  std::vector<std::size_t> column_starts_;
  std::vector<std::uint32_t> column_entries_;
  std::size_t column_words_ = 0;  // 0 where packed columns would be mostly zeros
  std::vector<std::uint64_t> packed_columns_;
};

}  // namespace mobius::peeling

namespace mobius::detail::smt {

/// The share p of `size` for which a row of density p hits half of the terms of degree t; at least
/// 1. (1 - p)^t = 1/2 gives p ≈ ln 2 / (t + ln 2 / 2). In integers, as masks depend on it.
inline std::size_t half_hitting_share(std::size_t size, std::size_t degree) {
  const std::uint64_t divisor = 1000 * std::uint64_t{degree} + 386;  // 386 makes t = 1 exact
  const std::uint64_t share = (693 * std::uint64_t{size} + divisor / 2) / divisor;
  return std::min<std::size_t>(size, std::max<std::uint64_t>(1, share));
}

}  // namespace mobius::detail::smt
