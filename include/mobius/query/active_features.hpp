// The features that can change f. Methods see only these, numbered from 0, so an inert feature
// costs no query and appears in no term. f, the journal and the result have all features.
#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/core/result.hpp>

namespace mobius::detail {

class ActiveFeatures {
 public:
  /// `inert` counts only if it has n features.
  explicit ActiveFeatures(std::size_t n, const Mask& inert = {})
      : all_(checked_feature_count(n)), has_inert_(inert.size() == n && inert.count() > 0) {
    for (std::size_t i = 0; has_inert_ && i < n; ++i) {
      if (!inert[i]) active_.push_back(i);
    }
  }

  [[nodiscard]] bool has_inert() const { return has_inert_; }
  [[nodiscard]] std::size_t all() const { return all_; }
  [[nodiscard]] std::size_t size() const { return has_inert_ ? active_.size() : all_; }

  /// The number that f has for active feature i.
  [[nodiscard]] std::size_t original(std::size_t i) const { return has_inert_ ? active_[i] : i; }

  [[nodiscard]] Mask narrow(const Mask& wide) const {
    if (!has_inert_) return wide;
    Mask mask(size());
    for (std::size_t i = 0; i < size(); ++i) mask.set(i, wide[original(i)]);
    return mask;
  }

  /// Inert features are absent.
  [[nodiscard]] Mask widen(const Mask& mask) const {
    Mask wide(all_);
    for_each_bit(mask.words(), [&](std::size_t i) { wide.set(original(i)); });
    return wide;
  }

  void widen(Result& result) const {
    if (!has_inert_) return;
    Spectrum wide(all_);
    for (const Term& term : result.spectrum) wide.add(renumbered(term.features), term.value);
    result.spectrum = std::move(wide);
    result.unmeasured = renumbered(result.unmeasured);
    result.shapley_error = padded(result.shapley_error);
    result.banzhaf_error = padded(result.banzhaf_error);
    std::vector<std::optional<std::size_t>> numbers(result.pair_error.empty() ? 0 : all_);
    for (std::size_t i = 0; i < size() && !numbers.empty(); ++i) numbers[original(i)] = i;
    result.pair_error =
        renumber_pairs(result.pair_error, all_, [&](std::size_t i) { return numbers[i]; }, 0);
  }

 private:
  [[nodiscard]] std::vector<int> renumbered(std::vector<int> features) const {
    for (int& i : features) i = static_cast<int>(original(static_cast<std::size_t>(i)));
    return features;
  }

  [[nodiscard]] std::vector<double> padded(const std::vector<double>& values) const {
    std::vector<double> wide(values.empty() ? 0 : all_);
    for (std::size_t i = 0; i < values.size(); ++i) wide[original(i)] = values[i];
    return wide;
  }

  std::size_t all_;
  bool has_inert_;
  std::vector<std::size_t> active_;
};

}  // namespace mobius::detail
