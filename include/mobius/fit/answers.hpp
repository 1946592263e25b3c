// What is known of f: one row for each distinct mask, with the mean of its answers. Repeats are
// merged here, so that they can never be split between fitting and scoring.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/fit/mask_table.hpp>

namespace mobius::detail::fitting {

struct Observations {
  MaskTable masks;
  std::vector<double> values;

  [[nodiscard]] std::size_t size() const { return values.size(); }

  [[nodiscard]] bool varies() const {
    return std::any_of(values.begin(), values.end(), [&](double y) { return y != values[0]; });
  }

  [[nodiscard]] Observations slice(std::size_t first, std::size_t last) const {
    const auto part = std::span(values).subspan(first, last - first);
    return {masks.slice(first, last), {part.begin(), part.end()}};
  }

  /// At most `most` evenly spaced rows. Each `turn` starts at another row.
  [[nodiscard]] Observations thinned(std::size_t most, std::size_t turn) const {
    if (size() <= most) return *this;
    Observations part{MaskTable(masks.width()), {}};
    for (std::size_t i = 0; i < most; ++i) {
      const std::size_t row = (i * size() / most + turn) % size();
      part.masks.add(masks[row]);
      part.values.push_back(values[row]);
    }
    return part;
  }
};

class Answers {
 public:
  explicit Answers(std::size_t n) : rows_{MaskTable(n), {}} {}

  void add(std::span<const std::uint64_t> mask, double value) {
    const auto [row, is_new] = keys_.insert(fingerprint(mask));
    if (is_new) {
      rows_.masks.add(mask);
      rows_.values.push_back(value);
      counts_.push_back(1);
      return;
    }
    const double count = ++counts_[row];
    const double miss = value - rows_.values[row];
    rows_.values[row] += miss / count;
    scatter_ = std::hypot(scatter_, miss * std::sqrt((count - 1) / count));
    ++repeats_;
  }

  [[nodiscard]] std::size_t n() const { return rows_.masks.width(); }
  [[nodiscard]] std::size_t size() const { return rows_.size(); }
  [[nodiscard]] const Observations& rows() const { return rows_; }
  [[nodiscard]] std::size_t repeats() const { return repeats_; }

  [[nodiscard]] std::optional<std::size_t> find(std::span<const std::uint64_t> mask) const {
    return keys_.find(fingerprint(mask));
  }

  /// The rows of the empty and of the full mask.
  [[nodiscard]] std::optional<std::size_t> none() const { return find(Bits(words_for(n()))); }
  [[nodiscard]] std::optional<std::size_t> all() const { return find(all_bits(n())); }

  /// Whether all 2^n masks are here.
  [[nodiscard]] bool complete() const { return n() < 62 && size() == std::size_t{1} << n(); }

  /// The standard deviation between answers to one mask.
  [[nodiscard]] double noise() const {
    return repeats_ == 0 ? 0 : scatter_ / std::sqrt(static_cast<double>(repeats_));
  }

  /// The share of the noise's variance that merging has taken out of an average row.
  [[nodiscard]] double share_merged() const {
    double sum = 0;
    for (const double count : counts_) sum += 1 - 1 / count;
    return sum / static_cast<double>(size());
  }

 private:
  Observations rows_;
  FingerprintSet keys_;
  std::vector<double> counts_;
  std::size_t repeats_ = 0;
  double scatter_ = 0;
};

}  // namespace mobius::detail::fitting
