// What the terms found so far say about the next ones: which features are popular, which go
// together, which terms have children, and which magnitudes recur.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/search/findings.hpp>
#include <mobius/search/list_map.hpp>
#include <mobius/search/loops.hpp>

namespace mobius::detail::searching {

class Priors {
 public:
  /// The relatives of larger terms are not recorded: there are too many, and they seldom recur.
  static constexpr std::size_t most_related_degree = 16;

  explicit Priors(const Findings& findings) : findings_(&findings), popularity_(findings.n()) {}

  /// Takes in the terms that were found since the last call.
  void update() {
    for (; seen_ < findings_->terms().size(); ++seen_) learn(findings_->terms()[seen_]);
  }

  /// Starts again from the terms that are alive.
  void relearn() {
    *this = Priors(*findings_);
    update();
  }

  /// The number of terms that have the feature.
  [[nodiscard]] int popularity(int feature) const {
    return popularity_[static_cast<std::size_t>(feature)];
  }

  /// Proportional to the chance that the next term has the feature: its popularity, plus an equal
  /// share of the uses that, by Good and Turing's estimate, will go to new features.
  [[nodiscard]] double weight(int feature) const {
    const auto unused = static_cast<double>(popularity_.size() - used_);
    const int count = popularity(feature);
    return count > 0 ? count - (used_once_ == used_ ? 0.9 : 0.5)
                     : (static_cast<double>(used_once_) + 1) / unused;
  }

  [[nodiscard]] double mean_degree() const { return mean_degree_; }

  /// The density of the random masks that hold a typical term with the given probability.
  [[nodiscard]] double density_to_hold(double probability) const {
    return std::pow(probability, 1 / mean_degree_);
  }

  /// The number of terms that have both features.
  [[nodiscard]] std::size_t together(int a, int b) const {
    return pairs_.at(key(a) + key(b)).size();
  }

  /// The number of known terms that have these features and one more.
  [[nodiscard]] std::size_t children(std::span<const int> features) const {
    return extensions_.at(hash_features(features)).size();
  }

  /// Each term is filed under one of its features, by its position in the findings.
  [[nodiscard]] std::span<const int> filed_under(int feature) const {
    return filed_.at(key(feature));
  }

  /// Bit i % 64 is set for each feature i, which rules out most subsets at a glance.
  static std::uint64_t signature(std::span<const int> features) {
    std::uint64_t bits = 0;
    for (const int i : features) bits |= bit_at(static_cast<std::size_t>(i));
    return bits;
  }
  [[nodiscard]] std::uint64_t signature(int position) const {
    return signatures_[static_cast<std::size_t>(position)];
  }

  /// The terms whose value was this or its negative, to about four digits.
  [[nodiscard]] std::span<const int> with_magnitude(double value) const {
    return magnitudes_.at(magnitude_key(value));
  }

  /// Whether two residuals of this size probably come from one term. Not so for counts.
  [[nodiscard]] bool distinctive(double value) const {
    return with_magnitude(value).size() <= 2 + std::min<std::size_t>(seen_ / 4, 128);
  }

  /// The number of terms with one feature.
  [[nodiscard]] std::size_t singles() const { return singles_; }
  /// The number of larger terms that are a known one plus a feature.
  [[nodiscard]] std::size_t nested() const { return nested_; }
  /// Whether all terms but the constant have the same sign.
  [[nodiscard]] bool one_sign() const { return !(some_negative_ && some_positive_); }

  /// The terms that undo one inside them, as the branches of a decision tree do.
  [[nodiscard]] std::size_t cancellations() const { return cancellations_; }
  /// In tree models a third of the terms or more do. A few may by chance, or be wrong terms.
  [[nodiscard]] bool tree_like() const { return 32 * cancellations_ > seen_; }

 private:
  static std::uint64_t key(int feature) { return hash_features({&feature, 1}); }

  static std::uint64_t magnitude_key(double value) {
    constexpr int dropped_bits = 38;  // single precision leaves about 14 bits of a small term
    const auto bits = std::bit_cast<std::uint64_t>(std::abs(value));
    return (bits + bit_at(dropped_bits - 1)) >> dropped_bits;
  }

  void learn(const FoundTerm& term) {
    const Features& features = term.features;
    signatures_.push_back(signature(features));
    if (features.empty() || !term.alive) return;
    constexpr double memory = 32;  // terms; the degree rises as the search goes on
    mean_degree_ += (static_cast<double>(features.size()) - mean_degree_) /
                    std::min(static_cast<double>(++learnt_), memory);
    singles_ += features.size() == 1 ? 1 : 0;
    (term.estimate.value < 0 ? some_negative_ : some_positive_) = true;
    int rarest = features.front();
    for (const int i : features) {
      const int count = ++popularity_[static_cast<std::size_t>(i)];
      used_ += count == 1 ? 1 : 0;
      used_once_ = used_once_ + (count == 1 ? 1 : 0) - (count == 2 ? 1 : 0);
      if (count < popularity(rarest)) rarest = i;
    }
    filed_.add(key(rarest), static_cast<int>(seen_));
    if (cancels(term)) ++cancellations_;
    magnitudes_.add(magnitude_key(term.estimate.value), static_cast<int>(seen_));
    if (features.size() > most_related_degree) return;
    const std::uint64_t hash = hash_features(features);
    known_.add(hash, 0);
    const auto is_parent = [&](int i) { return !known_.at(hash - key(i)).empty(); };
    if (some(features, is_parent)) ++nested_;
    for (std::size_t a = 0; a < features.size(); ++a) {
      extensions_.add(hash - key(features[a]), features[a]);
      for (std::size_t b = 0; b < a; ++b) pairs_.add(key(features[a]) + key(features[b]), 0);
    }
  }

  [[nodiscard]] bool cancels(const FoundTerm& term) const {
    const std::span<const int> alike = with_magnitude(term.estimate.value);
    const std::span<const int> recent = alike.last(std::min<std::size_t>(alike.size(), 64));
    return some(recent, [&](int position) {
      const FoundTerm& other = findings_->terms()[static_cast<std::size_t>(position)];
      return other.alive && (other.estimate.value < 0) != (term.estimate.value < 0) &&
             is_subset(other.features, term.features);
    });
  }

  const Findings* findings_;
  std::size_t seen_ = 0;
  std::size_t learnt_ = 0;  // of those, the ones that were alive and not the constant
  std::vector<int> popularity_;
  std::size_t used_ = 0;       // features in at least one term
  std::size_t used_once_ = 0;  // features in exactly one
  double mean_degree_ = 1;
  std::size_t singles_ = 0;
  bool some_negative_ = false;
  bool some_positive_ = false;
  std::size_t cancellations_ = 0;
  std::vector<std::uint64_t> signatures_;
  std::size_t nested_ = 0;
  ListMap known_;
  ListMap pairs_;
  ListMap extensions_;
  ListMap filed_;
  ListMap magnitudes_;
};

}  // namespace mobius::detail::searching
