// Which positions of a model's input belong to which feature.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>

namespace mobius {

/// For each feature, the columns or tokens that are masked together.
using Groups = std::vector<std::vector<int>>;

struct MaskerOptions {
  /// Empty: each position is a feature. A position in no group is always present.
  Groups groups{};
  /// How many numbers the model gives for one input. Above 1, wrap the masker in SharedOutputs.
  std::int64_t outputs = 1;
  /// The most inputs in one call of a batch model.
  std::int64_t max_inputs = 256;
};

namespace detail {

inline void validate(const MaskerOptions& options) {
  require_between("outputs", options.outputs, 1, limits::features);
  require_between("max_inputs", options.max_inputs, 1, std::numeric_limits<std::int64_t>::max());
}

/// The positions as runs that share a feature, so that an image's patch is copied row by row.
class Layout {
 public:
  static constexpr int always_present = -1;

  Layout(std::span<const int> feature_at, std::size_t n)
      : n_(checked_feature_count(n)), width_(feature_at.size()) {
    for (std::size_t i = 0; i < width_; ++i) {
      if (runs_.empty() || runs_.back().feature != feature_at[i]) {
        runs_.push_back({i, 0, feature_at[i]});
      }
      ++runs_.back().count;
    }
  }

  static Layout of_groups(const Groups& groups, std::size_t width) {
    std::vector<int> feature_at(width, always_present);
    if (groups.empty()) {
      for (std::size_t i = 0; i < width; ++i) feature_at[i] = static_cast<int>(i);
      return {feature_at, width};
    }
    for (std::size_t g = 0; g < groups.size(); ++g) {
      for (const int position : groups[g]) {
        require_between("a position in a group", position, 0, std::ssize(feature_at) - 1);
        int& feature = feature_at[static_cast<std::size_t>(position)];
        if (feature != always_present) {
          throw std::invalid_argument("mobius: position " + std::to_string(position) +
                                      " is in group " + std::to_string(feature) +
                                      " and again in group " + std::to_string(g) +
                                      "; groups must not overlap");
        }
        feature = static_cast<int>(g);
      }
    }
    return {feature_at, groups.size()};
  }

  [[nodiscard]] std::size_t n() const { return n_; }
  [[nodiscard]] std::size_t width() const { return width_; }

  /// The features whose positions all satisfy unchanged(position).
  template <class Unchanged>
  [[nodiscard]] Mask features_where(Unchanged unchanged) const {
    Mask features = Mask::full(n_);
    for (const Run& run : runs_) {
      if (run.feature == always_present) continue;
      const auto feature = static_cast<std::size_t>(run.feature);
      for (std::size_t i = run.first; i < run.first + run.count && features[feature]; ++i) {
        features.set(feature, unchanged(i));
      }
    }
    return features;
  }

  /// Calls visit(first, count, present) for each run, in order. The mask has n() features.
  template <class Visit>
  void for_each_run(const Mask& mask, Visit visit) const {
    const std::span<const std::uint64_t> words = mask.words();
    for (const Run& run : runs_) {
      const auto i = static_cast<std::size_t>(run.feature);
      visit(run.first, run.count,
            run.feature == always_present || ((words[i / 64] >> (i % 64)) & 1U) != 0);
    }
  }

 private:
  struct Run {
    std::size_t first;
    std::size_t count;
    int feature;
  };

  std::size_t n_;
  std::size_t width_;
  std::vector<Run> runs_;
};

}  // namespace detail
}  // namespace mobius
