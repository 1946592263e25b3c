// Stacking (Wolpert, 1992): the weighted sum of the models that does best on left-out answers. A
// model that does not help gets no weight, so the sum is never much worse than a constant.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <mobius/fit/algebra/inverse_factor.hpp>
#include <mobius/fit/models/model.hpp>

namespace mobius::detail::fitting {

/// A linear map from errors on the rows to numbers whose sum of squares is what those errors cost.
using Score = std::function<Array(const Array&)>;

/// What a model has shown.
struct Record {
  const Model* model = nullptr;
  Array left_out;  ///< its forecast for each row, from the other rows
  Array tested;    ///< for the last rows, its forecast from before it had seen any of them

  /// The errors to expect on new masks. A model that flatters itself has those of `left_out`,
  /// scaled up to what they were on the tests.
  [[nodiscard]] Array misses(const Array& values, const Score& score) const {
    Array left = values - left_out;
    if (!model->flatters_itself() || tested.size() == 0) return left;
    const auto on_tests = [&](const Array& forecasts) {
      Array last = Array::Zero(values.size());
      last.tail(tested.size()) = values.tail(tested.size()) - forecasts.tail(tested.size());
      return score(last).square().sum();
    };
    // A few rows' worth of no flattery steady the ratio where the tests are few.
    constexpr double prior_rows = 4;
    const double prior = prior_rows * score(left).square().sum() / real(values.size());
    const double flattered = on_tests(left_out) + prior;
    return flattered > 0 ? left * std::sqrt(std::max(1.0, (on_tests(tested) + prior) / flattered))
                         : left;
  }
};

struct Stack {
  struct Part {
    const Model* model = nullptr;
    double weight = 0;
  };
  std::vector<Part> parts;
  /// On each row, when it was left out. What the score ignores, such as a constant, is still in it.
  Array misses{};

  [[nodiscard]] Array predict(const MaskTable& masks) const {
    Array values = Array::Zero(masks.size());
    for (const Part& part : parts) values += part.weight * part.model->predict(masks);
    return values;
  }

  [[nodiscard]] double cost() const {
    double sum = 0;
    for (const Part& part : parts) sum += part.model->cost();
    return sum;
  }
};

/// Least squares without negative weights, by trying each subset of the few models. `floor` is the
/// share of the variance that will be lost anyway.
inline Stack stack(std::span<const Record> records, const Array& values, const Score& score,
                   double floor) {
  // A model costs time wherever the sum is used, so it must remove this share of the error.
  constexpr double least_gain = 0.03;
  const Array target = score(values);
  Matrix forecasts(records.size(), values.size());
  Matrix scored(records.size(), target.size());
  for (std::size_t m = 0; m < records.size(); ++m) {
    forecasts.row(m) = (values - records[m].misses(values, score)).transpose();
    scored.row(m) = score(forecasts.row(m)).transpose();
  }
  Stack best{{}, values};
  const double lost = floor * target.square().sum();
  double least = target.square().sum() + lost;
  for (std::size_t subset = 1; subset < std::size_t{1} << records.size(); ++subset) {
    const Positions chosen =
        positions_where(records.size(), [&](std::size_t m) { return (subset >> m) % 2 == 1; });
    const Matrix rows =
        Matrix::NullaryExpr(chosen.size(), scored.cols(),
                            [&](Eigen::Index k, Eigen::Index a) { return scored(chosen[k], a); });
    const Array weights = InverseFactor(gram(rows)).solve(times(rows, target));
    const double error = ((target - times(rows.transpose(), weights)).square().sum() + lost) *
                         std::pow(1 + least_gain, real(chosen.size() - 1));
    const bool better = weights.minCoeff() > 0 && error < least;  // false for NaN
    if (!better) continue;
    least = error;
    best = {{}, values};
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      best.parts.push_back({records[chosen[k]].model, weights[k]});
      best.misses -= weights[k] * forecasts.row(chosen[k]).transpose().array();
    }
  }
  return best;
}

}  // namespace mobius::detail::fitting
