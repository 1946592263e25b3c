#pragma once

#include <cstdint>
#include <vector>

namespace mobius {

/// How R² grows with the number of Möbius terms, beside the two first-order models.
struct FaithfulnessCurve {
  struct Point {
    std::int64_t terms = 0;
    double r2 = 0;
  };
  std::vector<Point> points{};  ///< ascending in terms
  double shapley_r2 = 0;        ///< of f(none) plus the Shapley values of the present features
  double banzhaf_r2 = 0;        ///< of the Banzhaf values with their best constant
};

}  // namespace mobius
