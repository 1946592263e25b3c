// The answers of one run, by fingerprint, and what they show of f's precision and noise.
#pragma once

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/query/caller.hpp>
#include <mobius/query/precision.hpp>

namespace mobius::detail {

class Ledger {
 public:
  explicit Ledger(std::optional<double> tolerance) : precision_(tolerance) {}

  [[nodiscard]] const Precision& precision() const { return precision_; }
  [[nodiscard]] std::int64_t answers() const { return answers_; }

  /// Those that still wait for their answer included.
  [[nodiscard]] std::int64_t distinct_masks() const { return std::ssize(values_) - repeats_; }

  [[nodiscard]] double noise() const {
    return repeats_ == 0 ? 0 : repeat_distance_ / std::sqrt(2 * static_cast<double>(repeats_));
  }

  void prefetch(Fingerprint key) const { keys_.prefetch(key); }
  [[nodiscard]] std::optional<std::size_t> find(Fingerprint key) const { return keys_.find(key); }

  /// NaN while the entry has no answer.
  double operator[](std::size_t position) const { return values_[position]; }

  [[nodiscard]] std::optional<double> first_answer(const Mask& mask) const {
    const auto position = find(fingerprint(mask.words()));
    if (!position || std::isnan(values_[*position])) return std::nullopt;
    return values_[*position];
  }

  void reserve_more(std::size_t entries) {
    keys_.reserve(values_.size() + entries);
    values_.reserve(std::bit_ceil(values_.size() + entries));
  }

  /// Returns the position of a new entry, for a key that has none.
  std::size_t open_entry(Fingerprint key, const Mask& mask) {
    constexpr std::size_t most_kept_bytes = std::size_t{256} << 20;
    if (first_kept_ && kept_.size() * bytes_of_mask(mask.size()) < most_kept_bytes) {
      kept_.push_back(mask);
    }
    values_.push_back(unanswered);
    return keys_.insert(key).first;
  }

  void answer(std::size_t position, const Mask& mask, double value, std::uint32_t repeat) {
    values_[position] = value;
    precision_.observe(value);
    ++answers_;
    if (repeat == 0) return;
    ++repeats_;
    repeat_distance_ = std::hypot(repeat_distance_, value - first_answer(mask).value_or(value));
  }

  void keep_masks() {
    if (!first_kept_) first_kept_ = values_.size();
  }

  [[nodiscard]] Samples samples(std::size_t n) const {
    Samples samples(n);
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      const double value = values_[first_kept_.value_or(0) + i];
      if (!std::isnan(value)) samples.add(kept_[i], value);
    }
    return samples;
  }

 private:
  FingerprintSet keys_;
  std::vector<double> values_;
  std::optional<std::size_t> first_kept_;
  std::vector<Mask> kept_;
  Precision precision_;
  std::int64_t answers_ = 0;
  std::int64_t repeats_ = 0;
  double repeat_distance_ = 0;  // Euclidean, between first and second answers
};

}  // namespace mobius::detail
