// What a set of masks cannot tell: the effect of a feature that never varies, and the separate
// effects of features that only vary together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/result.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/fit/mask_table.hpp>

namespace mobius::detail::fitting {

/// The features that vary, in groups that the masks cannot tell apart.
class FeatureGroups {
 public:
  explicit FeatureGroups(const MaskTable& masks) : n_(masks.width()) {
    MaskTable columns = masks.transposed();
    const Bits everywhere = all_bits(masks.size());
    FingerprintSet patterns;
    std::vector<std::vector<int>> members;
    for (std::size_t i = 0; i < n_; ++i) {
      const std::size_t count = count_bits(columns[i]);
      if (count == 0 || count == masks.size()) {
        unmeasured_.push_back(static_cast<int>(i));
        continue;
      }
      // A feature and its opposite share a pattern: the masks where each differs from the first.
      const bool first = bit_at(columns[i], 0);
      for (std::size_t w = 0; first && w < everywhere.size(); ++w) columns[i][w] ^= everywhere[w];
      const auto [group, is_new] = patterns.insert(fingerprint(columns[i]));
      if (is_new) {
        members.emplace_back();
        alike_.emplace_back();
      }
      members[group].push_back(static_cast<int>(i));
      if (is_new || first == bit_at(masks[0], leader(group))) {
        alike_[group].push_back(static_cast<int>(i));
      }
    }
    for (const std::vector<int>& group : members) {
      if (group.size() > 1) unmeasured_.insert(unmeasured_.end(), group.begin(), group.end());
    }
    std::sort(unmeasured_.begin(), unmeasured_.end());
  }

  [[nodiscard]] std::size_t size() const { return alike_.size(); }
  [[nodiscard]] const std::vector<int>& unmeasured() const { return unmeasured_; }

  /// One bit for each group.
  [[nodiscard]] Bits reduce(std::span<const std::uint64_t> mask) const {
    Bits reduced(words_for(size()));
    for (std::size_t group = 0; group < size(); ++group) {
      if (bit_at(mask, leader(group))) flip_bit(reduced, group);
    }
    return reduced;
  }

  /// Turns a result on the groups into one on the features. A term names all features that are
  /// present with its groups, since none has a better claim. `doubt` is the error of the
  /// unmeasured.
  void expand(Result& result, double doubt) const {
    if (unmeasured_.empty()) return;
    Spectrum spectrum(n_);
    for (const Term& term : result.spectrum) {
      std::vector<int> features;
      for (const int group : term.features) {
        const std::vector<int>& alike = alike_[static_cast<std::size_t>(group)];
        features.insert(features.end(), alike.begin(), alike.end());
      }
      spectrum.add(features, term.value);
    }
    spectrum.sort();
    result.spectrum = std::move(spectrum);
    for (std::vector<double>* errors : {&result.shapley_error, &result.banzhaf_error}) {
      std::vector<double> wide(n_);
      for (std::size_t group = 0; group < errors->size(); ++group) {
        wide[leader(group)] = (*errors)[group];
      }
      for (const int i : unmeasured_) wide[static_cast<std::size_t>(i)] = doubt;
      *errors = std::move(wide);
    }
    std::vector<std::optional<std::size_t>> groups(n_);
    for (std::size_t group = 0; group < size(); ++group) groups[leader(group)] = group;
    for (const int i : unmeasured_) groups[static_cast<std::size_t>(i)].reset();
    result.pair_error =
        renumber_pairs(result.pair_error, n_, [&](std::size_t i) { return groups[i]; }, doubt);
    result.unmeasured = unmeasured_;
    result.status = Status::approximate;
    result.miss_rate = 1;
  }

 private:
  [[nodiscard]] std::size_t leader(std::size_t group) const {
    return static_cast<std::size_t>(alike_[group][0]);
  }

  std::size_t n_;
  std::vector<std::vector<int>> alike_;  // a group's first feature, and those that equal it
  std::vector<int> unmeasured_;
};

}  // namespace mobius::detail::fitting
