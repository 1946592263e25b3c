// A number with a normal prior, which climbs by the sign of its slope (Rprop). That needs no line
// search, and so bears a likelihood that changes as answers arrive.
#pragma once

#include <algorithm>
#include <cmath>

namespace mobius::detail::fitting {

class Parameter {
 public:
  Parameter(double mean, double deviation)
      : value_(mean), mean_(mean), deviation_(deviation), step_(std::min(0.3, 0.3 * deviation)) {}

  [[nodiscard]] double value() const { return value_; }

  void climb(double likelihood_slope) {
    const double slope = likelihood_slope - (value_ - mean_) / (deviation_ * deviation_);
    const double agreement = slope * last_slope_;
    if (agreement > 0) step_ = std::min({1.2 * step_, deviation_, 1.0});
    if (agreement < 0) step_ /= 2;
    last_slope_ = agreement < 0 ? 0 : slope;
    if (last_slope_ != 0) value_ += std::copysign(step_, slope);
  }

  /// New answers move the optimum, so a step that has shrunk must grow again.
  void wake() {
    step_ = std::max(step_, std::min(0.1, 0.1 * deviation_));
    last_slope_ = 0;
  }

  void shift(double by) { value_ += by; }

 private:
  double value_;
  double mean_;
  double deviation_;
  double step_;
  double last_slope_ = 0;
};

}  // namespace mobius::detail::fitting
