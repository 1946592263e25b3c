// Step 2 under noise: group testing that decodes from the values of a bin, without first rounding
// each to hit or miss.
//
// Let a term show at a of the W values u of a bin, and let s be the sum of u - mean(u) over those.
// With the best value and offset it removes s² W / (a (W - a)) of the squared error, which over 2σ²
// is its log-likelihood ratio. The search maximises that, less a prior cost for each feature: it
// adds features greedily, then exchanges them until none improves. Because the offset is free,
// other terms in the bin act only as more noise.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include <mobius/peeling/detection/vectors.hpp>

namespace mobius::detail::smt {

/// Searches from other first features, where one has failed. Each gains less than the last.
inline constexpr int thorough_starts = 4;

struct SoftTerm {
  std::vector<int> features{};
  double score = std::numeric_limits<double>::lowest();  ///< in nats
};

/// The log-likelihood ratio of a term at its best value, less a prior cost of ln n for each
/// feature.
inline double log_odds(double correlation, double information, std::size_t degree, std::size_t n) {
  return correlation * correlation / (2 * information) -
         static_cast<double>(degree) * std::log(static_cast<double>(n));
}

struct SoftResult {
  std::optional<SoftTerm> in_bin{};  ///< the best term whose hash is the bin's index
  SoftTerm best{};                   ///< the best of all, which may lack some of the index's bits
};

/// Adds the features that are rows of H by themselves and whose bit of j is set.
inline std::vector<int> with_told_features(const peeling::TestMatrix& aliasing, std::size_t j,
                                           std::span<const int> features) {
  std::vector<int> all(features.begin(), features.end());
  for (std::size_t p = 0; p < aliasing.rows(); ++p) {
    const std::span<const int> row = aliasing.row(p);
    if (((j >> p) & 1U) == 0 || row.size() != 1) continue;
    if (std::find(all.begin(), all.end(), row.front()) == all.end()) all.push_back(row.front());
  }
  return all;
}

class SoftDecoder {
 public:
  /// `values` are those of the bin, or what other terms leave of them; `deviation` is σ. With
  /// `stem`, it seeks a term that has those features and more, among the values where that shows.
  SoftDecoder(const Bin& bin, std::span<const double> values, double deviation,
              std::size_t max_degree, std::span<const int> stem = {})
      : group_(&bin.group),
        bin_(bin.j),
        stem_(with_told_features(group_->aliasing(), bin_, stem)),
        stem_bin_(peeling::bin_of(group_->aliasing(), stem_)),
        room_(max_degree - std::min(max_degree, stem_.size())),
        removable_(group_->n()) {
    const peeling::Signature shows = group_->signature(stem_);
    width_ = shown_.count = times_shown(shows);
    const double mean = (view(values) * column(shows)).sum() / width_;
    centred_ = column(shows) * (view(values) - mean) / deviation;
    hits_ = 1 - view(std::span(shows)).cast<int>();
    for (const int feature : bin.allowed_features()) {
      if (std::ranges::find(stem_, feature) != stem_.end()) continue;
      candidates_.push_back({feature, peeling::bin_of(group_->aliasing(), {&feature, 1})});
      Total total;
      for (const std::uint32_t p : group_->delays().column(feature)) {
        total.add({centred_.coeff(p + 1), static_cast<double>(shows[p + 1])});
      }
      removable_[static_cast<std::size_t>(feature)] = total;
    }
    // Choosing one more feature out of m costs about ln(m / t) nats.
    feature_cost_ = std::log(1 + static_cast<double>(candidates_.size()) /
                                     static_cast<double>(std::max<std::size_t>(1, max_degree)));
  }

  /// Rules out terms of the other sign than `value`. With the offset free, the values at which a
  /// term hides would fit as well as those at which it shows.
  void expect_sign_of(double value) { sign_ = value < 0 ? -1 : 1; }

  /// The best terms so far, after `starts` more searches, each from another first feature.
  const SoftResult& search(int starts) {
    std::vector<std::size_t> tried;
    for (int start = 0; start < starts; ++start) {
      while (!chosen_.empty()) drop(0);
      consider();
      const std::optional<std::size_t> first = best_addition(tried, lowest);
      if (!first || room_ == 0) break;
      tried.push_back(*first);
      take(*first);
      climb();
    }
    return result_;
  }

  /// The same after one search from `features`.
  const SoftResult& improve(std::span<const int> features) {
    while (!chosen_.empty()) drop(0);
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      if (std::binary_search(features.begin(), features.end(), candidates_[i].feature)) take(i);
    }
    climb();
    return result_;
  }

 private:
  static constexpr double lowest = std::numeric_limits<double>::lowest();
  static constexpr double least_gain = 1e-6;  // nats; keeps rounding from making a cycle
  static constexpr int most_sweeps = 8;       // two or three settle nearly every search

  struct Total {
    double sum = 0;
    double count = 0;
    void add(Total other) {
      sum += other.sum;
      count += other.count;
    }
  };
  struct Candidate {
    int feature;
    std::size_t bin;
  };

  [[nodiscard]] std::size_t chosen_bin() const {
    std::size_t bin = stem_bin_;
    for (const std::size_t i : chosen_) bin |= candidates_[i].bin;
    return bin;
  }

  [[nodiscard]] double likelihood_ratio(Total shown) const {
    const double contrast = shown.count * (width_ - shown.count);
    if (sign_ * shown.sum < 0) return 0;
    return contrast > 0 ? shown.sum * shown.sum * width_ / (2 * contrast) : 0;
  }

  /// The index's bits are tests too. Each that is accounted for earns half of a feature's cost.
  [[nodiscard]] double prior(std::size_t added, std::size_t bin) const {
    return feature_cost_ * (0.5 * std::popcount(bin) - static_cast<double>(stem_.size() + added));
  }

  [[nodiscard]] double score() const {
    return likelihood_ratio(shown_) + prior(chosen_.size(), chosen_bin());
  }

  /// The candidate whose addition scores highest, if that beats `bar`.
  [[nodiscard]] std::optional<std::size_t> best_addition(std::span<const std::size_t> barred,
                                                         double bar) const {
    const std::size_t bin = chosen_bin();
    const double best_prior = prior(chosen_.size() + 1, bin_);
    std::optional<std::size_t> best;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      const Total lost = removable_[static_cast<std::size_t>(candidates_[i].feature)];
      const double ratio = likelihood_ratio({shown_.sum - lost.sum, shown_.count - lost.count});
      if (ratio + best_prior <= bar) continue;
      const double after = ratio + prior(chosen_.size() + 1, bin | candidates_[i].bin);
      if (after <= bar || std::find(barred.begin(), barred.end(), i) != barred.end()) continue;
      bar = after;
      best = i;
    }
    return best;
  }

  /// Counts a feature's tests as hit once more (+1) or once less (-1).
  void count_hits(std::size_t i, int step) {
    for (const std::uint32_t p : group_->delays().column(candidates_[i].feature)) {
      const int hits = hits_.coeffRef(p + 1) += step;
      if (hits != (step > 0 ? 1 : 0)) continue;
      const Total change{-step * centred_.coeff(p + 1), -static_cast<double>(step)};
      shown_.add(change);
      for (const int feature : group_->delays().row(p)) {
        removable_[static_cast<std::size_t>(feature)].add(change);
      }
    }
  }

  void take(std::size_t i) {
    chosen_.push_back(i);
    count_hits(i, 1);
  }

  void drop(std::size_t position) {
    count_hits(chosen_[position], -1);
    chosen_.erase(chosen_.begin() + static_cast<std::ptrdiff_t>(position));
  }

  bool grow() {
    if (chosen_.size() >= room_) return false;
    const std::optional<std::size_t> next = best_addition(chosen_, score() + least_gain);
    if (next) take(*next);
    return next.has_value();
  }

  void climb() {
    double before = lowest;
    for (int sweep = 0; sweep < most_sweeps && score() > before + least_gain; ++sweep) {
      while (grow()) {
      }
      consider();
      before = score();
      for (std::size_t left = chosen_.size(); left > 0; --left) {
        drop(0);
        grow();
      }
    }
    consider();
  }

  void consider() {
    SoftTerm term{stem_, score()};
    for (const std::size_t i : chosen_) term.features.push_back(candidates_[i].feature);
    std::sort(term.features.begin(), term.features.end());
    if (chosen_bin() == bin_ && (!result_.in_bin || term.score > result_.in_bin->score)) {
      result_.in_bin = term;
    }
    if (term.score > result_.best.score) result_.best = std::move(term);
  }

  const peeling::Group* group_;
  std::size_t bin_;
  std::vector<int> stem_;
  std::size_t stem_bin_;
  std::size_t room_;  // for features beyond the stem
  double sign_ = 0;
  double width_ = 0;
  double feature_cost_ = 0;
  std::vector<Candidate> candidates_;  // the features that the bin's index allows
  Vector centred_;                     // in units of σ
  std::vector<std::size_t> chosen_;    // positions in candidates_
  VectorOf<int> hits_;                 // for each value: the chosen features in its delay
  Total shown_;                        // over the values at which the chosen term shows
  std::vector<Total> removable_;       // for each feature: the part of shown_ that it would hide
  SoftResult result_;
};

}  // namespace mobius::detail::smt
