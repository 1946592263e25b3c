// Multitons whose values repeat, nest, cancel or are noisy: orthogonal matching pursuit.
//
// Add the term that fits the residual best, refit all values, and let each term exchange features
// while the others stay. Stop at a zeroton. This is safe only where the delays are redundant: with
// D = I, the terms x0·x1 - x0·x2 and x1 - x2 give the same values.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <mobius/peeling/detection/least_squares.hpp>
#include <mobius/peeling/detection/singleton.hpp>

namespace mobius::detail::smt {

class Pursuit {
 public:
  Pursuit(const Bin& bin, std::size_t max_degree)
      : bin_(&bin),
        max_degree_(max_degree),
        residual_(view(bin.values)),
        unit_(largest_magnitude(bin.values)) {}

  /// The terms that leave a zeroton; none if `most_terms` do not.
  std::vector<Term> solve(std::size_t most_terms) && {
    while (!is_solved()) {
      if (terms_.size() == std::min(most_terms, most_found) || !add_term()) return {};
      for (int sweep = 0; sweep < most_sweeps && !is_solved(); ++sweep) {
        if (!extend_all() && !exchange()) break;
      }
    }
    // An early guess may have been refitted to nothing.
    std::erase_if(terms_, [&](const Term& term) {
      return bin_of(bin_->group.aliasing(), term.features) != bin_->j ||
             is_zeroton(span_of(without(term)), bin_->noise);
    });
    return std::move(terms_);
  }

 private:
  static constexpr std::size_t most_found = 6;  // it hardly ever solves more terms than this
  static constexpr int most_sweeps = 4;         // ends a cycle of exchanges
  static constexpr double accuracy = 1e-14;     // of the largest value: nearly all a double holds

  [[nodiscard]] bool is_solved() const { return is_zeroton(span_of(residual_), bin_->noise); }

  /// The residual, were this term not subtracted.
  [[nodiscard]] Vector without(const Term& term) const {
    return residual_ + term.value * column(bin_->group.signature(term.features));
  }

  /// Terms yet to be found act as noise. Counting half of them lets a weak start grow.
  [[nodiscard]] double deviation() const {
    return std::max(bin_->error(), root_mean_square(span_of(residual_), unit_) / 2);
  }

  void refit() {
    LeastSquares fit(terms_.size(), unit_);
    fit.add_bin(span_of(residual_), unit_);
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      fit.add_term(k, bin_->group.signature(terms_[k].features));
    }
    const Vector change = fit.solve(accuracy);
    for (std::size_t k = 0; k < terms_.size(); ++k) {
      terms_[k].value += change[k];
      residual_ -= change[k] * column(bin_->group.signature(terms_[k].features));
    }
  }

  /// Terms hide their near relatives from the soft decoder, so those are proposed as well.
  [[nodiscard]] std::vector<std::vector<int>> proposals() const {
    const auto search = [&](std::span<const int> stem, int starts) {
      SoftDecoder decoder(*bin_, span_of(residual_), deviation(), max_degree_, stem);
      return decoder.search(starts).best.features;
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
    for (const Term& term : terms_) known.push_back(bin_->group.signature(term.features));
    const Vector scaled = residual_ / deviation();
    std::optional<SoftTerm> best;
    for (std::vector<int>& features : proposals()) {
      const peeling::Signature shows = bin_->group.signature(features);
      double explained = 0;
      for (const peeling::Signature& other : known) {
        const double both = std::inner_product(shows.begin(), shows.end(), other.begin(), 0);
        explained = std::max(explained, both * both / times_shown(other));
      }
      const double novelty = times_shown(shows) - explained;
      if (novelty <= 0) continue;
      const double score =
          log_odds((scaled * column(shows)).sum(), novelty, features.size(), bin_->group.n());
      if (!best || score > best->score) best = {std::move(features), score};
    }
    if (!best) return false;
    terms_.push_back({std::move(best->features), 0});
    refit();
    return true;
  }

  /// Adds one feature to all terms, if that fits better. Where terms cancel, as in x0·x1 - x0·x2,
  /// their common feature improves none of them alone.
  bool extend_all() {
    const auto is_full = [&](const Term& term) { return term.features.size() >= max_degree_; };
    if (terms_.size() < 2 || std::ranges::any_of(terms_, is_full)) return false;
    const peeling::Group& group = bin_->group;
    const double scale = deviation();
    const Vector gains = (residual_ / scale).square() - (view(bin_->values) / scale).square();
    std::pair best{2 * std::log(static_cast<double>(group.n())), -1};  // a feature's prior cost
    for (const int feature : bin_->allowed_features()) {
      double gain = 0;
      for (const std::uint32_t p : group.delays().column(feature)) gain += gains[p + 1];
      best = std::max(best, {gain, feature});
    }
    const int feature = best.second;
    if (feature < 0) return false;
    for (const std::uint32_t p : group.delays().column(feature)) {
      residual_[p + 1] = bin_->values[p + 1];
    }
    for (Term& term : terms_) {
      std::erase(term.features, feature);
      term.features.insert(std::ranges::lower_bound(term.features, feature), feature);
    }
    refit();
    return true;
  }

  /// Gives each term in turn back to the residual and decodes it anew. True if any changed.
  bool exchange() {
    bool changed = false;
    for (Term& term : terms_) {
      Vector alone = without(term);
      SoftDecoder decoder(*bin_, span_of(alone), deviation(), max_degree_);
      decoder.improve(term.features);
      const std::vector<int>& features = decoder.search(1).best.features;
      if (std::ranges::count(terms_, features, &Term::features) > 0) continue;
      residual_ = std::move(alone);
      term = {features, 0};
      refit();
      changed = true;
    }
    return changed;
  }

  const Bin* bin_;
  std::size_t max_degree_;
  Vector residual_;
  double unit_;
  std::vector<Term> terms_;
};

}  // namespace mobius::detail::smt
