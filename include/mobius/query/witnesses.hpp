// Tells whether stored answers came from this f, by asking for a few of them again.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/core/random.hpp>
#include <mobius/query/precision.hpp>

namespace mobius::detail {

class Witnesses {
 public:
  /// The calls that it takes to recognise an f that answers as it did.
  static constexpr std::size_t usual_calls = 5;

  using Ask = std::function<std::vector<double>(std::span<const Mask>)>;

  explicit Witnesses(std::optional<double> tolerance) : precision_(tolerance) {}

  void consider(const Mask& mask, double value) {
    precision_.observe(value);
    const std::size_t count = mask.count();
    // The answers most likely to differ under another f: the fullest mask, which holds the most
    // terms, the two extremes, and one each from the second half and the end of the run.
    const std::array<bool, usual_calls> better{count > fullest_, value > telling_.values[1],
                                               value < telling_.values[2],
                                               std::has_single_bit(++seen_), true};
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

  /// How far f is from the stored answers, unless rounding or noise explains it. `ask` is given at
  /// most `allowance` masks in all.
  [[nodiscard]] std::optional<double> disagreement(const Ask& ask, std::size_t allowance) const {
    if (seen_ == 0) return std::nullopt;
    const Answers telling = telling_.first_distinct(allowance);
    const std::size_t count = telling.masks.size();
    const std::vector<double> fresh = ask(telling.masks);
    const double gap = distance(fresh, telling.values);
    if (gap <= precision_.loose()) return std::nullopt;
    if (allowance < 2 * count + 2) return gap;

    allowance -= 2 * count;
    const double noise = distance(fresh, ask(telling.masks));
    const auto explains_gap = [&](std::span<const double> regrouped) {
      const double shift = distance(fresh, regrouped);
      return shift > shift_over_noise * noise && gap <= gap_over_shift * shift;
    };
    if (gap <= coarsest_rounding * precision_.magnitude() && allowance >= count) {
      allowance -= count;
      if (explains_gap(ask_singly(ask, telling.masks))) return std::nullopt;
      if (noise == 0 && allowance > count &&
          explains_gap(ask_in_crowd(ask, telling.masks, allowance))) {
        return std::nullopt;
      }
    }
    if (noise > 0 && allowance >= 2 && agree_within_noise(ask, allowance)) return std::nullopt;
    return gap;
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

  // A model's rounding can depend on its batch, through padding or the choice of kernel. The
  // batches that paid for the file are unknown, so a gap is compared with the shift that others
  // cause.
  static constexpr double coarsest_rounding = 1.0 / 16;  // of f's magnitude: 8 ulps of bfloat16
  static constexpr double gap_over_shift = 16;           // they may have been 8 times as large
  static constexpr double shift_over_noise = 4;          // or it is noise, which the F-test judges

  /// The largest difference, over the length of `first`.
  static double distance(std::span<const double> first, std::span<const double> second) {
    return std::transform_reduce(
        first.begin(), first.end(), second.begin(), 0.0,
        [](double a, double b) { return std::max(a, b); },
        [](double a, double b) { return std::abs(a - b); });
  }

  static std::vector<double> ask_singly(const Ask& ask, std::span<const Mask> masks) {
    std::vector<double> answers(masks.size());
    std::ranges::transform(masks, answers.begin(), [&](const Mask& m) { return ask({&m, 1})[0]; });
    return answers;
  }

  [[nodiscard]] std::vector<double> ask_in_crowd(const Ask& ask, std::vector<Mask> masks,
                                                 std::size_t allowance) const {
    masks.insert(masks.end(), sample_.masks.begin(), sample_.masks.end());
    masks.resize(std::min(masks.size(), allowance));
    return ask(masks);
  }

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
  Answers telling_{std::vector<Mask>(usual_calls), std::vector<double>(usual_calls)};
  Answers sample_;
  Random random_{0};
  std::size_t fullest_ = 0;
  std::size_t seen_ = 0;
};

}  // namespace mobius::detail
