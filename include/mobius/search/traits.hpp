// What is known about a candidate for the missing term of a mask, and how likely that makes it.
//
// The weights are those of a conditional logit, fitted by maximum likelihood to about 14,000
// rankings from searches of eleven tree models (LightGBM, and scikit-learn's forests and boosting).
#pragma once

#include <algorithm>
#include <array>
#include <cmath>

namespace mobius::detail::searching {

struct Traits {
  int degree = 0;
  int mask_size = 0;

  // Its parents: the known terms that lack one of its features.
  int parents = 0;
  int undone_parents = 0;     ///< whose value is minus the residual
  int siblings = 0;           ///< the children of its parents
  double largest_parent = 0;  ///< in magnitude, over that of the residual

  // Its features.
  float least_log_weight = 0;
  float mean_log_weight = 0;
  int least_together = 1000;  ///< known terms that share a pair of them, for the rarest pair
  int strangers = 0;          ///< pairs that no known term has

  // The answers whose masks contain it.
  std::array<int, 3> closed{};  ///< without a residual, from tight masks to loose ones
  int open = 0;
  int open_tight = 0;
  int alike = 0;    ///< with this very residual
  int unlike = 0;   ///< with this very residual, but they do not contain it
  int anchors = 0;  ///< that are known terms

  // Its twins: the known terms of the residual's magnitude.
  bool has_twins = false;
  int next_twins = 0;    ///< one feature away, and of the other sign
  int near_twins = 0;    ///< two away, and of the same sign
  int nearest_twin = 8;  ///< in features

  [[nodiscard]] int closed_count() const { return closed[0] + closed[1] + closed[2]; }

  /// Against the term being no candidate at all.
  [[nodiscard]] float log_odds() const {
    const auto log1p = [](int x) { return x == 0 ? 0 : std::log(1 + static_cast<float>(x)); };
    const auto flag = [](bool x) { return x ? 1.0F : 0.0F; };
    const float ratio =
        degree == 1 ? 0 : static_cast<float>(std::clamp(std::log(largest_parent), -4.0, 4.0));
    const float shape = 4.87F + 1.91F * flag(degree == 1) + 0.04F * flag(degree == 2) -
                        0.09F * log1p(degree) + 0.26F * flag(degree == mask_size) -
                        1.39F * log1p(mask_size);
    const float family = 2.14F * log1p(parents - 1) - 0.91F * flag(parents == degree) -
                         2.44F * log1p(degree - parents) + 1.15F * flag(undone_parents > 0) +
                         0.37F * (degree == 1 ? 0 : log1p(siblings / parents)) + 0.28F * ratio +
                         0.09F * std::abs(ratio);
    const float company = -0.05F * least_log_weight + 0.51F * mean_log_weight -
                          0.24F * (degree <= 2 ? 0 : log1p(least_together)) -
                          1.35F * log1p(strangers);
    const float answers = -3.10F * log1p(closed[0]) - 2.15F * log1p(closed[1]) -
                          1.01F * log1p(closed[2]) + 1.34F * flag(closed_count() == 0) +
                          0.97F * log1p(open) + 1.69F * log1p(open_tight) + 1.22F * log1p(alike) -
                          1.44F * log1p(unlike) + 0.38F * log1p(anchors);
    const float twins = 2.16F * log1p(next_twins) + 1.12F * log1p(near_twins) -
                        2.23F * (has_twins ? log1p(nearest_twin) : 0) + 1.21F * flag(has_twins);
    return shape + family + company + answers + twins;
  }
};

}  // namespace mobius::detail::searching
