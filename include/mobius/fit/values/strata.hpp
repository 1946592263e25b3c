// The answers as a sample that is stratified by size. Within a size the masks are random, so each
// row stands for a known share of all masks, however the rounds divided the budget among the sizes.
// Sizes s and n - s count as one, and sizes with few rows are pooled with their neighbours.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <mobius/fit/answers.hpp>
#include <mobius/fit/population.hpp>

namespace mobius::detail::fitting {

class Strata {
 public:
  /// `sampled` are the rows that were drawn at random; the ends are not among them. If `certain`,
  /// each answer is f's value, and only the other masks are left to estimate.
  Strata(const MaskTable& masks, const Positions& sampled, bool certain)
      : n_(masks.width()),
        sizes_(masks.sizes()),
        partners_(partners_of(masks)),
        unknown_(Array::Ones(n_ + 1)) {
    if (certain) {
      Array known = Array::Zero(n_ + 1);
      for (const std::size_t size : sizes_) known[size] += 1;
      unknown_ = (1 - known / masks_by_size(n_)).max(0);
    }
    std::vector<Positions> by_size(n_ / 2 + 1);
    for (const std::size_t row : sampled) by_size[folded(sizes_[row])].push_back(row);
    std::size_t left = sampled.size();
    for (std::size_t size = 1; size <= n_ / 2; ++size) {
      if (strata_.empty() || (left >= least_rows && strata_.back().rows.size() >= least_rows)) {
        strata_.push_back({size, size, {}});
      }
      Stratum& stratum = strata_.back();
      stratum.last = size;
      stratum.rows.insert(stratum.rows.end(), by_size[size].begin(), by_size[size].end());
      left -= by_size[size].size();
    }
  }

  [[nodiscard]] const Positions& sizes() const { return sizes_; }
  [[nodiscard]] const Positions& partners() const { return partners_; }
  /// For each size, the share of its masks whose value is not known.
  [[nodiscard]] const Array& unknown() const { return unknown_; }

  /// Weights for the rows, under which they stand for a `mass` of each size.
  [[nodiscard]] Array weights(const Array& mass) const {
    Array weights = Array::Zero(sizes_.size());
    for (const Stratum& stratum : strata_) {
      double whole = 0;
      for (std::size_t s = stratum.first; s <= stratum.last; ++s)
        whole += mass[s] + (2 * s < n_ ? mass[n_ - s] : 0);
      double held = 0;
      for (const std::size_t row : stratum.rows) held += mass[sizes_[row]];
      for (const std::size_t row : stratum.rows)
        weights[row] = held > 0 ? mass[sizes_[row]] * whole / held : 0;
    }
    return weights;
  }

  /// Without their trend in the size, which moves no Shapley value: a line on each side of each
  /// stratum. What remains is scaled up for the two numbers that the line took.
  [[nodiscard]] Array centred(const Array& values) const {
    Array left = Array::Zero(values.size());
    for (const Stratum& stratum : strata_) {
      for (const bool large : {false, true}) {
        Positions rows = stratum.rows;
        // Where s = n / 2 both sides meet, and one line serves them.
        const bool joined = 2 * stratum.last == n_;
        if (joined && large) continue;
        std::erase_if(rows,
                      [&](std::size_t row) { return !joined && (2 * sizes_[row] > n_) != large; });
        Array sizes = tabulate(rows.size(), [&](std::size_t a) { return real(sizes_[rows[a]]); });
        Array part = gather(values, rows);
        double freedom = real(rows.size());
        if (rows.size() >= least_for_line) {
          sizes -= sizes.mean();
          part -= part.mean();
          const double spread = sizes.square().sum();
          if (spread > 0) part -= sizes * ((sizes * part).sum() / spread);
          freedom -= spread > 0 ? 2 : 1;
        }
        for (std::size_t a = 0; a < rows.size(); ++a)
          left[rows[a]] = part[a] * std::sqrt(real(rows.size()) / freedom);
      }
    }
    return left;
  }

  /// Joins each row with its complement, which is added with this sign, and leaves 0 in its place.
  [[nodiscard]] Array joined(const Array& values, double sign) const {
    return tabulate(sizes_.size(), [&](std::size_t a) {
      const std::size_t b = partners_[a];
      return b == a ? values[a] : (b > a ? values[a] + sign * values[b] : 0);
    });
  }

  /// For each size up to n / 2, the root mean square of the odd part of `values` in its stratum.
  [[nodiscard]] Array odd_deviations(const Array& values) const {
    const Array odd = joined(centred(values), -1);
    Array deviations = Array::Zero(n_ / 2 + 1);
    for (const Stratum& stratum : strata_) {
      if (stratum.rows.empty()) continue;
      deviations.segment(stratum.first, stratum.last - stratum.first + 1) =
          std::sqrt(gather(odd, stratum.rows).square().mean());
    }
    return deviations;
  }

  /// The share of the sizes that lie beyond the smallest and the largest sampled mask, by more than
  /// the gaps of an even sample would explain.
  [[nodiscard]] double share_unseen() const {
    std::size_t least = n_;
    std::size_t most = 0;
    double count = 1;
    for (const Stratum& stratum : strata_) {
      for (const std::size_t row : stratum.rows) {
        least = std::min(least, sizes_[row]);
        most = std::max(most, sizes_[row]);
        ++count;
      }
    }
    return most < least ? 1 : std::max(0.0, 1 - real(most - least + 1) / real(n_ - 1) - 4 / count);
  }

 private:
  /// Enough rows for a trend on each side, and for a rough variance.
  static constexpr std::size_t least_rows = 32;
  static constexpr std::size_t least_for_line = 4;

  struct Stratum {
    std::size_t first = 0;  ///< its sizes, up to n / 2
    std::size_t last = 0;
    Positions rows;
  };

  [[nodiscard]] std::size_t folded(std::size_t size) const { return std::min(size, n_ - size); }

  std::size_t n_;
  Positions sizes_;
  Positions partners_;
  Array unknown_;
  std::vector<Stratum> strata_;
};

}  // namespace mobius::detail::fitting
