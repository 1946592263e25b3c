// Tells whether stored answers came from this f, by asking for a few of them again.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/query/precision.hpp>

namespace mobius::detail {

class Witnesses {
 public:
  using Ask = std::function<std::vector<double>(std::span<const Mask>)>;

  explicit Witnesses(std::optional<double> tolerance) : precision_(tolerance) {}

  /// Keeps the stored answers most likely to differ under another f: the extremes, the fullest
  /// mask (which holds every term), and one from the middle and the end of the run.
  void consider(const Mask& mask, double value) {
    precision_.observe(value);
    const std::size_t count = mask.count();
    const bool first = ++seen_ == 1;
    const std::array<bool, 5> better{count > kept_[0].count, value > kept_[1].value,
                                     value < kept_[2].value, std::has_single_bit(seen_), true};
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      if (!first && !better[i]) continue;
      kept_[i].mask = mask;
      kept_[i].value = value;
      kept_[i].count = count;
    }
  }

  [[nodiscard]] bool agree_with(const Ask& ask, std::size_t allowance) const {
    std::vector<Mask> masks;
    std::vector<double> stored;
    for (const Witness& witness : kept_) {
      if (masks.size() == std::min(seen_, allowance)) break;
      if (std::find(masks.begin(), masks.end(), witness.mask) != masks.end()) continue;
      masks.push_back(witness.mask);
      stored.push_back(witness.value);
    }
    if (masks.empty()) return true;

    std::vector<std::vector<double>> passes{ask(masks)};
    // Single-precision models round differently when the batch changes.
    const auto close = [&](double a, double b) { return std::abs(a - b) <= precision_.loose(); };
    if (std::equal(stored.begin(), stored.end(), passes[0].begin(), close)) return true;

    while ((passes.size() - 1) * masks.size() < noise_degrees_of_freedom &&
           (passes.size() + 1) * masks.size() <= allowance) {
      passes.push_back(ask(masks));
      if (passes.back() == passes.front() && passes.size() == 2 && masks.size() > 2) return false;
    }
    return passes.size() > 1 && within_noise(stored, passes);
  }

 private:
  struct Witness {
    Mask mask;
    double value = 0;
    std::size_t count = 0;
  };

  static constexpr std::size_t noise_degrees_of_freedom = 20;
  // F(5, 20) exceeds this once in 10^7. The margin is for the two extremes, which are chosen for
  // their values and so carry up to 5 standard deviations of noise each.
  static constexpr double most_variance_ratio = 25;

  /// An F-test: the stored answers against the mean of the new ones, beside the new ones' scatter.
  static bool within_noise(std::span<const double> stored,
                           std::span<const std::vector<double>> passes) {
    const auto repeats = static_cast<double>(passes.size());
    double between = 0;
    double within = 0;
    for (std::size_t i = 0; i < stored.size(); ++i) {
      double mean = 0;
      for (const auto& pass : passes) mean += pass[i] / repeats;
      for (const auto& pass : passes) within += (pass[i] - mean) * (pass[i] - mean);
      between += (stored[i] - mean) * (stored[i] - mean);
    }
    return between / (1 + 1 / repeats) < most_variance_ratio * within / (repeats - 1);
  }

  Precision precision_;
  std::array<Witness, 5> kept_;
  std::size_t seen_ = 0;
};

}  // namespace mobius::detail
