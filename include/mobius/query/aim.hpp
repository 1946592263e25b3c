// Where a spectrum that reproduces every answer may still be wrong, and how hard to look there.
//
// - Under a leaf of a tree. A search asks each leaf with all other features absent. Asked with all
//   others present too, a leaf that splits further shows at once, unless values repeat, as labels
//   do. Then only random masks inside the leaf can show it.
// - At the extremes of a function that looks additive, where a ReLU or a clip sets in.
// - In two large terms that cancel, which show on masks that hold about half of such terms.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/query/leaves.hpp>

namespace mobius::detail {

class Aim {
 public:
  Aim() = default;
  Aim(const Spectrum& spectrum, double tolerance) : effects_(shapley(spectrum)) {
    std::vector<double> sizes;
    for (const Term& term : spectrum) {
      if (term.features.empty()) continue;
      ++terms_;
      singles_ += term.features.size() == 1 ? 1 : 0;
      mean_degree_ += (static_cast<double>(term.features.size()) - mean_degree_) / terms_;
      highest_degree_ = std::max(highest_degree_, term.features.size());
      sizes.push_back(std::abs(term.value));
    }
    if (!sizes.empty()) {
      const auto middle = sizes.begin() + std::ssize(sizes) / 2;
      std::nth_element(sizes.begin(), middle, sizes.end());
      typical_step_ = *middle;
    }
    for (const double effect : effects_) {
      largest_effect_ = std::max(largest_effect_, std::abs(effect));
      influential_ += effect == 0 ? 0 : 1;
    }
    if (looks_like_trees(spectrum, tolerance)) leaves_ = find_leaves(spectrum, tolerance);
  }

  [[nodiscard]] const std::vector<Leaf>& leaves() const { return leaves_; }

  /// The aimed checks that this very spectrum should pass.
  [[nodiscard]] double streak() const {
    constexpr double for_trees = 128;     // and one for each leaf
    constexpr double for_additive = 512;  // as tilted masks, worth several times as many plain ones
    constexpr double for_large_terms = 48;  // each shows a pair that cancels one time in three
    if (!leaves_.empty()) return for_trees + static_cast<double>(leaves_.size());
    if (looks_additive()) return for_additive;
    return has_large_terms() ? for_large_terms : 0;
  }

  /// The checks that the whole run should ask, so that a leaf which they all miss is too rare to
  /// move a Shapley value by 1% of the largest. A leaf can hide only where values repeat, and then
  /// it differs from its neighbours by about the median term.
  [[nodiscard]] double total() const {
    // Where the step equals the largest value, such a leaf lies on about one plain mask in 400.
    constexpr double for_equal_step = 1500;
    constexpr double most = 6000;  // for a constant, of which any leaf is all that there is
    if (highest_degree_ > deepest_leaf && leaves_.empty()) return 0;
    if (largest_effect_ == 0) return most;
    // Each term that undoes no other makes it less likely that f is made of trees.
    const double plausibility = leaves_.empty() ? 1 / terms_ : 1;
    return std::min(most, plausibility * for_equal_step * typical_step_ / largest_effect_);
  }

  /// The checks of the whole run without which the spectrum is not exact, whatever the budget. The
  /// depth of the leaves found tells how rare the next may be.
  [[nodiscard]] double least_total() const {
    if (leaves_.empty()) return 0;
    // How often a leaf as deep should have been seen: where it could matter, and in any case.
    constexpr double ample_sightings = 12;
    constexpr double least_sightings = 2;
    constexpr std::size_t deepest_counted = 14;  // 32,768 checks, a third of the plain call's bound
    const double rarity =
        std::exp2(static_cast<double>(std::min(highest_degree_, deepest_counted)));
    return std::max(std::min(total(), ample_sightings * rarity), least_sightings * rarity);
  }

  void draw(Mask& mask, Random& random) const {
    const double middling = 0.3 + 0.4 * random.uniform();
    const double density = random.below(3) == 0 ? random.uniform() : middling;
    if (!leaves_.empty() && random.below(8) != 0) {
      random.fill(mask, density);
      leaves_[random.below(leaves_.size())].impose(mask);
    } else if (leaves_.empty() && has_large_terms()) {
      random.fill(mask, std::pow(middling, 1 / mean_degree_));
    } else if (looks_additive() || random.below(4) == 0) {
      draw_tilted(mask, random);
    } else {
      random.fill(mask, density);
    }
  }

 private:
  /// Two missing terms of degree d with opposite values show on about 2 / 3d of the masks of every
  /// size, which is too few from about this degree on.
  [[nodiscard]] bool has_large_terms() const { return mean_degree_ > 8; }

  /// Nearly every feature that matters does so alone, and such terms are the most.
  [[nodiscard]] bool looks_additive() const {
    return singles_ > 3 && 2 * singles_ >= terms_ && singles_ >= 0.9 * influential_;
  }

  /// Towards a high or a low value of the spectrum, by anything from a little to all the way.
  void draw_tilted(Mask& mask, Random& random) const {
    constexpr double most_log_odds = 12;
    const double tilt = most_log_odds * (2 * random.uniform() - 1);
    for (std::size_t i = 0; i < mask.size(); ++i) {
      const double log_odds = effects_[i] == 0 ? 0 : tilt * (effects_[i] / largest_effect_);
      mask.set(i, random.uniform() * (1 + std::exp(-log_odds)) < 1);
    }
  }

  std::vector<double> effects_;  // the Shapley values
  double largest_effect_ = 0;
  double influential_ = 0;    // features
  std::vector<Leaf> leaves_;  // none unless the spectrum looks like trees
  double terms_ = 0;          // without the constant
  double singles_ = 0;
  double mean_degree_ = 0;
  std::size_t highest_degree_ = 0;
  double typical_step_ = 0;
};

}  // namespace mobius::detail
