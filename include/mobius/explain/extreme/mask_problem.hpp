// Maximising a spectrum over the masks of one size, reduced to the features that have an effect.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include <mobius/core/spectrum.hpp>

namespace mobius::detail {

struct MaskProblem {
  struct Product {
    std::vector<std::size_t> variables;
    double value;
  };

  std::vector<int> features;  ///< of each variable
  std::vector<Product> products;
  /// How many variables to choose. Features without effect fill the rest of the mask.
  std::size_t least = 0;
  std::size_t most = 0;

  MaskProblem(const Spectrum& spectrum, std::size_t size, double sign) {
    constexpr std::size_t unused = std::numeric_limits<std::size_t>::max();
    std::vector<std::size_t> variable_of(spectrum.n(), unused);
    for (const Term& term : spectrum) {
      if (term.features.empty() || term.features.size() > size) continue;
      products.push_back({{}, sign * term.value});
      for (const int i : term.features) {
        std::size_t& variable = variable_of[static_cast<std::size_t>(i)];
        if (variable == unused) {
          variable = features.size();
          features.push_back(i);
        }
        products.back().variables.push_back(variable);
      }
    }
    least = size - std::min(size, spectrum.n() - features.size());
    most = std::min(size, features.size());
  }
};

/// The best choice of variables so far.
struct Incumbent {
  std::vector<bool> chosen;
  double value = -std::numeric_limits<double>::infinity();
};

}  // namespace mobius::detail
