// Chooses a subset of a pool of regressors by adding, dropping and swapping them.
//
// It minimises RSS / σ² + Σ cost(j) over the chosen j. The state is the Gram matrix, bordered by
// the target and swept on the chosen set A (the sweep operator of stepwise regression):
//   M(A, A) = -G(A, A)⁻¹,  M(A, y) = the coefficients,  M(y, y) = RSS,
// so that adding or dropping j changes RSS by -M(j, y)² / M(j, j), and a move is one rank-one step.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/inverse_factor.hpp>
#include <mobius/fit/algebra/matrix.hpp>

namespace mobius::detail::fitting {

class Stepwise {
 public:
  /// Starts with the first `values.size()` regressors chosen, at those coefficients. The last row
  /// and column of `gram` belong to the residual that they leave, so that each new start also
  /// refines the last one's rounding.
  Stepwise(Matrix gram, std::span<const double> values)
      : swept_(std::move(gram)),
        target_(swept_.rows() - 1),
        chosen_(target_),
        length_(swept_.diagonal()),
        count_(values.size()) {
    const std::size_t rest = target_ + 1 - count_;
    auto head = swept_.topLeftCorner(count_, count_);
    auto side = swept_.bottomLeftCorner(rest, count_);
    head.diagonal().array() += ridge * (length_.head(count_) + 1);
    const InverseFactor factor(head);
    const Matrix white = factor.whiten(side);
    head = -factor.inverse();
    side = product(white, factor.matrix(), {.b = Shape::lower});
    add_product(swept_.bottomRightCorner(rest, rest), -1, white, white.transpose(),
                {.c = Shape::lower});
    for (std::size_t j = 0; j < count_; ++j) {
      swept_(target_, j) += values[j];
      chosen_[j] = true;
    }
  }

  struct Goal {
    std::span<const double> costs;  ///< Of each regressor, in units of σ².
    std::size_t most = 0;           ///< The most regressors chosen.
    double observations = 0;
    double least_variance = 0;  ///< σ² is RSS per degree of freedom, but no less than this.
  };

  /// Moves until nothing gains. Returns the number of moves.
  std::size_t improve(const Goal& goal) {
    const double floor = std::max(goal.least_variance, resolution * rss() / goal.observations);
    std::size_t moves = 0;
    for (; moves < 2 * target_; ++moves) {
      const double freedom = std::max(1.0, goal.observations - static_cast<double>(count_));
      const double variance = std::max(floor, rss() / freedom);
      if (!toggle_best(goal, variance, floor) && !swap_best(goal, variance)) break;
    }
    return moves;
  }

  [[nodiscard]] bool chosen(std::size_t j) const { return chosen_[j]; }
  [[nodiscard]] double coefficient(std::size_t j) const { return at(target_, j); }
  [[nodiscard]] double rss() const { return std::max(0.0, at(target_, target_)); }

 private:
  /// A regressor that keeps less of its squared length than this depends on the chosen ones.
  static constexpr double independence = 1e-7;
  /// Lets a start hold dependent regressors, which are then dropped at no loss.
  static constexpr double ridge = 1e-11;
  /// One start can lower RSS by this factor before rounding decides the moves.
  static constexpr double resolution = 1e-10;
  /// A move must gain this much, in units of σ², so that ties cannot cycle.
  static constexpr double least_gain = 1e-3;

  /// Only the lower triangle is kept.
  [[nodiscard]] double at(std::size_t i, std::size_t j) const {
    return swept_.coeff(std::max(i, j), std::min(i, j));
  }

  /// Adding is judged by the σ² that it would leave, as dropping it again would be.
  bool toggle_best(const Goal& goal, double variance, double floor) {
    const double freedom_after = std::max(1.0, goal.observations - static_cast<double>(count_) - 1);
    std::size_t best = target_;
    double best_gain = count_ > goal.most ? -std::numeric_limits<double>::infinity() : least_gain;
    for (std::size_t j = 0; j < target_; ++j) {
      if (!chosen_[j] && (count_ >= goal.most || at(j, j) <= independence * length_[j])) continue;
      const double fall = coefficient(j) * coefficient(j) / at(j, j);
      const double gain =
          chosen_[j] ? goal.costs[j] + fall / variance
                     : fall / std::max(floor, (rss() - fall) / freedom_after) - goal.costs[j];
      if (gain > best_gain) {
        best = j;
        best_gain = gain;
      }
    }
    if (best != target_) toggle(best);
    return best != target_;
  }

  bool swap_best(const Goal& goal, double variance) {
    std::size_t best_out = target_;
    std::size_t best_in = target_;
    double best_gain = least_gain;
    const Array diagonal = swept_.diagonal();
    for (std::size_t out = 0; out < target_; ++out) {
      if (!chosen_[out]) continue;
      const double inverse = 1 / diagonal[out];
      const double base =
          goal.costs[out] + (coefficient(out) * coefficient(out) * inverse / variance);
      for (std::size_t in = 0; in < target_; ++in) {
        if (chosen_[in]) continue;
        const double link = at(out, in);
        const double length = diagonal.coeff(in) - (link * link * inverse);
        const double reach = coefficient(in) - (link * coefficient(out) * inverse);
        const double needed = (best_gain - base + goal.costs[in]) * variance;
        if (length <= independence * length_.coeff(in) || reach * reach <= needed * length)
          continue;
        best_gain = base + (reach * reach / length / variance) - goal.costs[in];
        best_out = out;
        best_in = in;
      }
    }
    if (best_out == target_) return false;
    toggle(best_out);
    toggle(best_in);
    return true;
  }

  void toggle(std::size_t j) {
    const Array column = tabulate(target_ + 1, [&](std::size_t i) { return at(i, j); });
    const double pivot = column[j];
    for (std::size_t i = 0; i <= target_; ++i) {
      swept_.row(i).head(i + 1).array() -= column[i] / pivot * column.head(i + 1).transpose();
    }
    const double scale = (chosen_[j] ? -1 : 1) / pivot;
    for (std::size_t i = 0; i <= target_; ++i) {
      swept_(std::max(i, j), std::min(i, j)) = column[i] * scale;
    }
    swept_(j, j) = -1 / pivot;
    count_ = chosen_[j] ? count_ - 1 : count_ + 1;
    chosen_[j] = !chosen_[j];
  }

  Matrix swept_;
  std::size_t target_;
  std::vector<bool> chosen_;
  Array length_;
  std::size_t count_ = 0;
};

}  // namespace mobius::detail::fitting
