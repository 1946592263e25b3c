// What Fit asks of a model of f.
#pragma once

#include <cstddef>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/fit/answers.hpp>

namespace mobius::detail::fitting {

class Model {
 public:
  virtual ~Model() = default;

  /// Learns `data`, which begins with the rows of the last call. Returns a forecast for each row
  /// that does not use its answer, nor that of its complement. `last` says that no more will come.
  virtual Array learn(const Observations& data, bool last) = 0;

  [[nodiscard]] virtual Array predict(const MaskTable& masks) const = 0;

  /// Whether those forecasts are too good, because the model's form was chosen on all rows.
  [[nodiscard]] virtual bool flatters_itself() const { return true; }

  /// By how much their squared error exceeds that of `predict`, on masks like these.
  [[nodiscard]] virtual double handicap(const MaskTable& /*masks*/) const { return 0; }

  /// Of one prediction, in multiplications.
  [[nodiscard]] virtual double cost() const = 0;
};

/// The smooth models keep matrices of this many columns. With more features, rules alone fit.
inline constexpr std::size_t most_smooth_features = 4096;

/// Cross-validation leaves out a quarter at a time. More folds cost more than they gain.
inline constexpr std::size_t fold_count = 4;

/// The fold of each mask, which it shares with its complement.
inline Positions folds_of(const MaskTable& masks) {
  Positions folds = partners_of(masks);
  for (std::size_t a = 0, next = 0; a < folds.size(); ++a) {
    folds[a] = folds[a] < a ? folds[folds[a]] : next++ % fold_count;
  }
  return folds;
}

}  // namespace mobius::detail::fitting
