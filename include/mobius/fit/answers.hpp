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
#include <mobius/core/samples.hpp>
#include <mobius/fit/mask_table.hpp>

namespace mobius::detail::fitting {

struct Observations {
  MaskTable masks;
  Array values;

  [[nodiscard]] std::size_t n() const { return masks.width(); }
  [[nodiscard]] std::size_t size() const { return masks.size(); }
  [[nodiscard]] bool varies() const { return size() > 0 && values.minCoeff() < values.maxCoeff(); }

  [[nodiscard]] Observations subset(const Positions& rows) const {
    return {masks.subset(rows), gather(values, rows)};
  }

  /// The rows of all but the empty and the full mask. Those two are often conventions, and one
  /// outlier would mislead a smooth model everywhere.
  [[nodiscard]] Positions inner_rows() const {
    return positions_where(size(), [&](std::size_t a) {
      return count_bits(masks[a]) % std::max<std::size_t>(n(), 1) != 0;
    });
  }
};

/// For each mask the row of its complement, or its own if that is not among them.
inline Positions partners_of(const MaskTable& masks) {
  FingerprintSet rows;
  for (std::size_t a = 0; a < masks.size(); ++a) rows.insert(fingerprint(masks[a]));
  const MaskTable complements = masks.complements();
  Positions partners(masks.size());
  for (std::size_t a = 0; a < masks.size(); ++a) {
    partners[a] = rows.find(fingerprint(complements[a])).value_or(a);
  }
  return partners;
}

class Answers {
 public:
  explicit Answers(std::size_t n) : masks_(n) {}

  /// `random` says that the mask was drawn at random among those of its size.
  void add(const Samples& samples, bool random) {
    for (std::size_t i = 0; i < samples.size(); ++i)
      add(samples.masks()[i].words(), samples.values()[i], random);
  }

  void add(std::span<const std::uint64_t> mask, double value, bool random) {
    const auto [row, is_new] = keys_.insert(fingerprint(mask));
    if (is_new) {
      masks_.add(mask);
      values_.push_back(value);
      counts_.push_back(1);
      random_.push_back(random);
      return;
    }
    const double count = ++counts_[row];
    const double miss = value - values_[row];
    values_[row] += miss / count;
    scatter_ = std::hypot(scatter_, miss * std::sqrt((count - 1) / count));
    ++repeats_;
  }

  [[nodiscard]] std::size_t n() const { return masks_.width(); }
  [[nodiscard]] std::size_t size() const { return masks_.size(); }
  [[nodiscard]] const MaskTable& masks() const { return masks_; }
  [[nodiscard]] Eigen::Map<const Array> values() const {
    return {values_.data(), std::ssize(values_)};
  }
  [[nodiscard]] bool is_random(std::size_t row) const { return random_[row]; }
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
  MaskTable masks_;
  std::vector<double> values_;
  FingerprintSet keys_;
  std::vector<double> counts_;
  std::vector<bool> random_;
  std::size_t repeats_ = 0;
  double scatter_ = 0;
};

}  // namespace mobius::detail::fitting
