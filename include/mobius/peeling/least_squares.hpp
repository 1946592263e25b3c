// The values of terms whose features are known: weighted least squares over any set of bins, by
// conjugate gradients with a diagonal preconditioner (Hestenes and Stiefel, 1952).
//
// The matrix is never formed. It would hold sixteen times the bytes of the signatures, and Eigen's
// sparse solvers would cost every user seconds of compile time.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <mobius/peeling/bins.hpp>

namespace mobius::detail::smt {

class LeastSquares {
 public:
  /// Values and deviations enter in multiples of `unit`, so that no square leaves a double's range.
  LeastSquares(std::size_t terms, double unit)
      : unit_(unit), information_(terms), of_term_(terms) {}

  /// A bin's residual, which `solve` updates in place. Returns the bin's number.
  std::size_t add_bin(std::span<double> residual, double deviation) {
    bins_.push_back({residual, (unit_ / deviation) * (unit_ / deviation), entries_});
    entries_ += residual.size();
    return bins_.size() - 1;
  }

  void add_appearance(std::size_t term, std::size_t bin, peeling::Signature shows) {
    information_[term] += bins_[bin].weight * times_shown(shows);
    of_term_[term].push_back(appearances_.size());
    bins_[bin].appearances.push_back(appearances_.size());
    appearances_.push_back({term, bin, std::move(shows)});
  }

  /// The standard error of a term's value, were the other values known. Infinite if it is unseen.
  [[nodiscard]] double standard_error(std::size_t term) const {
    return unit_ / std::sqrt(information_[term]);
  }

  /// The term that shares most with term k, and the squared correlation of their signatures.
  [[nodiscard]] std::pair<std::size_t, double> closest_rival(std::size_t k) const {
    std::vector<std::pair<std::size_t, double>> overlaps;
    for (const std::size_t a : of_term_[k]) {
      const Appearance& own = appearances_[a];
      for (const std::size_t b : bins_[own.bin].appearances) {
        const Appearance& other = appearances_[b];
        if (other.term == k) continue;
        auto sum = std::find_if(overlaps.begin(), overlaps.end(),
                                [&](const auto& overlap) { return overlap.first == other.term; });
        if (sum == overlaps.end()) sum = overlaps.insert(sum, {other.term, 0});
        sum->second += bins_[own.bin].weight * times_both_shown(own.shows, other.shows);
      }
    }
    std::pair<std::size_t, double> closest{k, 0};
    for (const auto& [term, overlap] : overlaps) {
      const double likeness = (overlap / information_[k]) * (overlap / information_[term]);
      if (likeness > closest.second) closest = {term, std::min(1.0, likeness)};
    }
    return closest;
  }

  /// The change in each value, to within `accuracy` standard errors.
  std::vector<double> solve(double accuracy) {
    std::vector<double> change(information_.size());
    std::vector<double> direction(change.size());
    std::vector<double> image;
    double last_norm = 1;
    for (int step = 0; step < most_steps; ++step) {
      const std::vector<double> scaled = scaled_gradient();
      double norm = 0;
      double largest = 0;
      for (std::size_t k = 0; k < change.size(); ++k) {
        norm += scaled[k] * scaled[k] * information_[k];
        largest = std::max(largest, scaled[k] * scaled[k] * information_[k]);
      }
      if (largest <= accuracy * accuracy) break;
      for (std::size_t k = 0; k < change.size(); ++k) {
        direction[k] = scaled[k] + norm / last_norm * direction[k];
      }
      last_norm = norm;
      const double curvature = apply(direction, image);
      if (!(curvature > 0)) break;
      const double length = unit_ * (norm / curvature);
      for (std::size_t k = 0; k < change.size(); ++k) change[k] += length * direction[k];
      for (const Bin& bin : bins_) {
        for (std::size_t p = 0; p < bin.residual.size(); ++p) {
          bin.residual[p] -= length * image[bin.first + p];
        }
      }
    }
    return change;
  }

 private:
  static constexpr int most_steps = 40;  // random signatures need about ten

  struct Bin {
    std::span<double> residual;
    double weight;
    std::size_t first;
    std::vector<std::size_t> appearances{};
  };
  struct Appearance {
    std::size_t term;
    std::size_t bin;
    peeling::Signature shows;
  };

  /// The step that would be best for each value alone.
  [[nodiscard]] std::vector<double> scaled_gradient() const {
    std::vector<double> scaled(information_.size());
    for (const Appearance& at : appearances_) {
      const Bin& bin = bins_[at.bin];
      scaled[at.term] +=
          sum_where(bin.residual, at.shows) / unit_ * bin.weight / information_[at.term];
    }
    return scaled;
  }

  /// Sets `image` to the bins that these values give, and returns its weighted squared length.
  double apply(std::span<const double> values, std::vector<double>& image) const {
    image.assign(entries_, 0);
    for (const Appearance& at : appearances_) {
      add_where(std::span(image).subspan(bins_[at.bin].first, at.shows.size()), at.shows,
                values[at.term]);
    }
    double length = 0;
    for (const Bin& bin : bins_) {
      const std::span<const double> part = std::span(image).subspan(bin.first, bin.residual.size());
      length += bin.weight * std::inner_product(part.begin(), part.end(), part.begin(), 0.0);
    }
    return length;
  }

  double unit_;
  std::vector<double> information_;
  std::vector<std::vector<std::size_t>> of_term_;  // positions in appearances_
  std::vector<Bin> bins_;
  std::vector<Appearance> appearances_;
  std::size_t entries_ = 0;
};

}  // namespace mobius::detail::smt
