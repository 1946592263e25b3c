// The standard errors of an index, as far as they follow from those of a result.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include <mobius/core/result.hpp>
#include <mobius/explain/index.hpp>

namespace mobius::detail {

class IndexErrors {
 public:
  IndexErrors() = default;

  IndexErrors(const Result& result, Index index, int max_order) {
    const bool shapley = index == Index::sii || index == Index::k_sii || index == Index::stii ||
                         index == Index::fsii;
    if (index == Index::sii || (shapley && max_order == 1)) singles_ = result.shapley_error;
    if (index == Index::bii || (index == Index::fbii && max_order == 1))
      singles_ = result.banzhaf_error;
    if (index == Index::sii || (index == Index::k_sii && max_order == 2))
      pairs_ = result.pair_error;
    if (index != Index::k_sii || pairs_.empty()) return;
    // A feature's k-SII is its Shapley value less half of its pairs, whose errors are taken as
    // unrelated.
    singles_ = result.shapley_error;
    for (std::size_t i = 0; i < singles_.size(); ++i) {
      for (std::size_t j = 0; j < singles_.size(); ++j) {
        if (j != i) singles_[i] = std::hypot(singles_[i], pairs_.at(pair_position(i, j)) / 2);
      }
    }
  }

  [[nodiscard]] std::optional<double> of(std::span<const int> set) const {
    const auto feature = [&](std::size_t k) { return static_cast<std::size_t>(set[k]); };
    if (set.size() == 1 && !singles_.empty()) return singles_.at(feature(0));
    if (set.size() == 2 && !pairs_.empty()) return pairs_.at(pair_position(feature(0), feature(1)));
    return std::nullopt;
  }

 private:
  std::vector<double> singles_;
  std::vector<double> pairs_;
};

}  // namespace mobius::detail
