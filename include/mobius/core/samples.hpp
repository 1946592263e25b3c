#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>

namespace mobius {

/// Masks of n features and their values, in the order added. A mask may occur more than once.
class Samples {
 public:
  Samples() = default;
  explicit Samples(std::size_t n) : n_(detail::checked_feature_count(n)) {}

  void add(Mask mask, double value) {
    detail::require_size(mask, n_);
    if (!std::isfinite(value)) {
      throw std::invalid_argument("mobius: the value for the mask " + to_string(mask) +
                                  " is NaN or infinite; leave that sample out");
    }
    masks_.push_back(std::move(mask));
    values_.push_back(value);
  }

  /// The number of features.
  [[nodiscard]] std::size_t n() const { return n_; }
  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool empty() const { return values_.empty(); }
  [[nodiscard]] std::span<const Mask> masks() const { return masks_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }

  friend bool operator==(const Samples&, const Samples&) = default;

 private:
  std::size_t n_ = 0;
  std::vector<Mask> masks_;
  std::vector<double> values_;
};

}  // namespace mobius
