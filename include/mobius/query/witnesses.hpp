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
#include <mobius/core/random.hpp>
#include <mobius/query/precision.hpp>

namespace mobius::detail {

class Witnesses {
 public:
  using Ask = std::function<std::vector<double>(std::span<const Mask>)>;

  explicit Witnesses(std::optional<double> tolerance) : precision_(tolerance) {}

  void consider(const Mask& mask, double value) {
    precision_.observe(value);
    const std::size_t count = mask.count();
    // The answers most likely to differ under another f: the fullest mask, which holds the most
    // terms, the two extremes, and one each from the second half and the end of the run.
    const std::array<bool, 5> better{count > fullest_, value > telling_.values[1],
                                     value < telling_.values[2], std::has_single_bit(++seen_),
                                     true};
    fullest_ = std::max(fullest_, count);
    for (std::size_t i = 0; i < better.size(); ++i) {
      if (seen_ == 1 || better[i]) telling_.put(i, mask, value);
    }
    // Extremes carry more than their share of noise, so a noisy f is judged on a fair sample.
    if (seen_ <= sample_size) {
      sample_.masks.push_back(mask);
      sample_.values.push_back(value);
    } else if (const std::size_t slot = random_.below(seen_); slot < sample_size) {
      sample_.put(slot, mask, value);
    }
  }

  /// `ask` is given at most `allowance` masks in all.
  [[nodiscard]] bool agree_with(const Ask& ask, std::size_t allowance) const {
    if (seen_ == 0) return true;
    const Answers telling = telling_.first_distinct(allowance);
    const std::vector<double> fresh = ask(telling.masks);
    // Single-precision models round differently when the batch changes.
    const auto close = [&](double a, double b) { return std::abs(a - b) <= precision_.loose(); };
    if (std::equal(fresh.begin(), fresh.end(), telling.values.begin(), close)) return true;

    const std::size_t spent = 2 * telling.masks.size();
    if (allowance < spent + 2 || ask(telling.masks) == fresh) return false;
    return agree_within_noise(ask, allowance - spent);
  }

 private:
  struct Answers {
    std::vector<Mask> masks;
    std::vector<double> values;

    void put(std::size_t slot, const Mask& mask, double value) {
      masks[slot] = mask;
      values[slot] = value;
    }

    [[nodiscard]] Answers first_distinct(std::size_t most) const {
      Answers distinct;
      for (std::size_t i = 0; i < masks.size() && distinct.masks.size() < most; ++i) {
        if (std::count(distinct.masks.begin(), distinct.masks.end(), masks[i]) > 0) continue;
        distinct.masks.push_back(masks[i]);
        distinct.values.push_back(values[i]);
      }
      return distinct;
    }
  };

  /// Enough to tell two unrelated functions apart under noise of 10 dB.
  static constexpr std::size_t sample_size = 32;

  /// An F-test: the stored answers against the mean of new ones, beside the new ones' own scatter.
  [[nodiscard]] bool agree_within_noise(const Ask& ask, std::size_t allowance) const {
    const Answers sample = sample_.first_distinct(allowance / 2);
    const std::size_t size = sample.masks.size();
    std::vector<std::vector<double>> passes(std::min(1 + sample_size / size, allowance / size));
    for (auto& pass : passes) pass = ask(sample.masks);

    const auto repeats = static_cast<double>(passes.size());
    double between = 0;
    double within = 0;
    for (std::size_t i = 0; i < size; ++i) {
      double mean = 0;
      for (const auto& pass : passes) mean += pass[i] / repeats;
      for (const auto& pass : passes) within += (pass[i] - mean) * (pass[i] - mean);
      between += (sample.values[i] - mean) * (sample.values[i] - mean);
    }
    // Close to the value that F(size, 32) exceeds once in 10,000 times.
    const double most_ratio = 3.5 + 17 / static_cast<double>(size);
    return between / (1 + 1 / repeats) < most_ratio * within / (repeats - 1);
  }

  Precision precision_;
  Answers telling_{std::vector<Mask>(5), std::vector<double>(5)};
  Answers sample_;
  Random random_{0};
  std::size_t fullest_ = 0;
  std::size_t seen_ = 0;
};

}  // namespace mobius::detail
