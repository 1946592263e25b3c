// Crowded bins whose values repeat, cancel or are noisy: orthogonal matching pursuit.
//
// Add the term that fits the residual best, refit all values, and let each term exchange features
// while the others stay. Stop when the bin is empty. This is safe only where the delays are
// redundant: with D = I, the terms x0·x1 - x0·x2 and x1 - x2 give the same values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/spectrum.hpp>
#include <mobius/peeling/bins.hpp>
#include <mobius/peeling/detection.hpp>
#include <mobius/peeling/least_squares.hpp>
#include <mobius/peeling/soft_delays.hpp>

namespace mobius::detail::smt {

class Pursuit {
 public:
  Pursuit(const peeling::Bins& bins, std::size_t j, std::size_t max_degree)
      : group_(&bins.group()),
        bin_(j),
        max_degree_(max_degree),
        noise_(bins.noise(j)),
        values_(bins[j]),
        residual_(bins[j].begin(), bins[j].end()),
        unit_(largest_magnitude(residual_)) {}

  /// The terms that leave the bin empty; none if `most_terms` do not.
  std::vector<Term> solve(std::size_t most_terms) && {
    for (std::size_t round = 0; round < std::min(most_terms, most_rounds) && add_term(); ++round) {
      for (int sweep = 0; sweep < most_sweeps && !is_empty(residual_, noise_); ++sweep) {
        if (!extend_all() && !exchange()) break;
      }
      if (!is_empty(residual_, noise_)) continue;
      while (drop_spare_term()) {
      }
      std::erase_if(terms_, [&](const Term& term) {
        return bin_of(group_->aliasing(), term.features) != bin_;
      });
      return std::move(terms_);
    }
    return {};
  }

 private:
  static constexpr std::size_t most_rounds = 6;  // it hardly ever solves more terms than this
  static constexpr int most_sweeps = 4;
  static constexpr double accuracy = 1e-15;  // of the largest value: all that a double holds

  /// Terms yet to be found act as noise. Counting half of them lets a weak start grow.
  [[nodiscard]] double deviation() const {
    return std::max(noise_.deviation + noise_.rounding, root_mean_square(residual_, unit_) / 2);
  }

  [[nodiscard]] bool has(const std::vector<int>& features) const {
    return std::any_of(terms_.begin(), terms_.end(),
                       [&](const Term& term) { return term.features == features; });
  }

  void refit() {
    LeastSquares fit(terms_.size(), unit_);
    const std::size_t bin = fit.add_bin(residual_, unit_);
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      fit.add_appearance(k, bin, group_->signature(terms_[k].features));
    }
    const std::vector<double> change = fit.solve(accuracy + deviation() / unit_ / 1000);
    for (std::size_t k = 0; k < terms_.size(); ++k) terms_[k].value += change[k];
  }

  /// Refits until the values are as accurate as the shrinking residual allows.
  void settle() {
    double before = 0;
    do {
      before = deviation();
      refit();
    } while (deviation() < before / 2);
  }

  /// Terms hide their near relatives from the soft decoder, so those are proposed as well.
  [[nodiscard]] std::vector<std::vector<int>> proposals() const {
    const auto search = [&](std::span<const int> stem, int tries) {
      SoftDecoder decoder(*group_, bin_, residual_, deviation(), max_degree_, stem);
      return decoder.search(tries).best.features;
    };
    std::vector<std::vector<int>> sets{search({}, thorough_starts), {}};
    for (const Term& term : terms_) {
      sets.push_back(search(term.features, 1));
      for (const int feature : term.features) std::erase(sets.emplace_back(term.features), feature);
    }
    return sets;
  }

  /// Adds the proposal that removes most of the residual when its closest relative is refitted too.
  bool add_term() {
    std::vector<peeling::Signature> known;
    known.reserve(terms_.size());
    for (const Term& term : terms_) known.push_back(group_->signature(term.features));
    const double deviation_now = deviation();
    const double feature_cost = std::log(static_cast<double>(group_->n()));
    std::optional<SoftTerm> best;
    for (std::vector<int>& features : proposals()) {
      const peeling::Signature shows = group_->signature(features);
      double explained = 0;
      for (const peeling::Signature& other : known) {
        const double both = times_both_shown(shows, other);
        explained = std::max(explained, both * both / times_shown(other));
      }
      const double novelty = times_shown(shows) - explained;
      if (novelty <= 0) continue;
      const double correlation = sum_where(residual_, shows) / deviation_now;
      const double score = correlation * correlation / (2 * novelty) -
                           feature_cost * static_cast<double>(features.size());
      if (!best || score > best->score) best = {std::move(features), score};
    }
    if (!best) return false;
    terms_.push_back({std::move(best->features), 0});
    settle();
    return true;
  }

  /// Adds one feature to all terms, if that fits better. Where terms cancel, as in x0·x1 - x0·x2,
  /// their common feature improves none of them alone.
  bool extend_all() {
    const auto is_full = [&](const Term& term) { return term.features.size() >= max_degree_; };
    if (terms_.size() < 2 || std::any_of(terms_.begin(), terms_.end(), is_full)) return false;
    Mask allowed(group_->n());
    peeling::aliasing_mask(group_->aliasing(), bin_, allowed);
    const double scale = deviation();
    double best_gain = 2 * std::log(static_cast<double>(group_->n()));  // the feature's prior cost
    std::optional<int> best;
    for (const int feature : allowed.features()) {
      double gain = 0;
      for (const std::uint32_t p : group_->delays().column(feature)) {
        const double before = residual_[p + 1] / scale;
        const double after = values_[p + 1] / scale;
        gain += before * before - after * after;
      }
      if (gain <= best_gain) continue;
      best_gain = gain;
      best = feature;
    }
    if (!best) return false;
    for (const std::uint32_t p : group_->delays().column(*best)) residual_[p + 1] = values_[p + 1];
    for (Term& term : terms_) {
      const auto place = std::lower_bound(term.features.begin(), term.features.end(), *best);
      if (place == term.features.end() || *place != *best) term.features.insert(place, *best);
    }
    settle();
    return true;
  }

  /// Gives each term in turn back to the residual and decodes it anew. True if any changed.
  bool exchange() {
    bool changed = false;
    for (Term& term : terms_) {
      std::vector<double> alone = residual_;
      add_where(alone, group_->signature(term.features), term.value);
      SoftDecoder decoder(*group_, bin_, alone, deviation(), max_degree_);
      decoder.improve(term.features);
      const std::vector<int>& features = decoder.search(1).best.features;
      if (has(features)) continue;
      residual_ = std::move(alone);
      term = {features, 0};
      settle();
      changed = true;
    }
    return changed;
  }

  /// Removes a term without which the bin is empty too, if there is one.
  bool drop_spare_term() {
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      Pursuit fewer = *this;
      add_where(fewer.residual_, group_->signature(terms_[k].features), terms_[k].value);
      fewer.terms_.erase(fewer.terms_.begin() + static_cast<std::ptrdiff_t>(k));
      fewer.settle();
      if (!is_empty(fewer.residual_, noise_)) continue;
      *this = std::move(fewer);
      return true;
    }
    return false;
  }

  const peeling::Group* group_;
  std::size_t bin_;
  std::size_t max_degree_;
  peeling::Noise noise_;
  std::span<const double> values_;
  std::vector<double> residual_;
  double unit_;
  std::vector<Term> terms_;
};

}  // namespace mobius::detail::smt
