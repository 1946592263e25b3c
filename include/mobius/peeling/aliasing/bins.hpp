// Steps 1 and 2 together. A group is one H with one D. Its answers, once transformed, are its bins:
//
//     U_p(j) = Σ F(k) over the k with Hk = j that avoid row p of D,
//
// for every bin j and delay p, with the undelayed sum first.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/kernel/dense.hpp>
#include <mobius/peeling/aliasing.hpp>
#include <mobius/peeling/delays/group_testing.hpp>

namespace mobius::peeling {

/// One entry for each value of a bin: 1 where a term shows.
using Signature = std::vector<std::uint8_t>;

}  // namespace mobius::peeling

namespace mobius::detail::smt {

/// Noise passes this many standard deviations in about one test of 16,000.
inline constexpr double noise_score = 4;

inline void add_where(std::span<double> values, const peeling::Signature& shows, double value) {
  for (std::size_t p = 0; p < values.size(); ++p) values[p] += value * shows[p];
}

}  // namespace mobius::detail::smt

namespace mobius::peeling {

class Group {
 public:
  Group(TestMatrix aliasing, TestMatrix delays)
      : aliasing_(std::move(aliasing)), delays_(std::move(delays)) {
    if (aliasing_.n() != delays_.n()) {
      throw std::invalid_argument("mobius: H and D must have the same number of features");
    }
    detail::require_between("bits", static_cast<std::int64_t>(aliasing_.rows()), 0,
                            detail::smt::most_bin_bits);
    detail::require_between("the number of samples", static_cast<std::int64_t>(samples()), 0,
                            limits::queries);
  }

  [[nodiscard]] const TestMatrix& aliasing() const { return aliasing_; }
  [[nodiscard]] const TestMatrix& delays() const { return delays_; }
  [[nodiscard]] std::size_t n() const { return aliasing_.n(); }
  [[nodiscard]] std::size_t bins() const { return std::size_t{1} << aliasing_.rows(); }
  /// The values in a bin: the undelayed one, and one for each delay.
  [[nodiscard]] std::size_t width() const { return delays_.rows() + 1; }
  [[nodiscard]] std::size_t samples() const { return bins() * width(); }

  /// Whether features are in several delays each, so that most patterns of hits spell no term.
  [[nodiscard]] bool is_redundant() const { return delays_.weight() > n(); }

  /// Overwrites `mask` with the mask of sample i, for i below samples().
  void write_mask(std::size_t i, Mask& mask) const {
    aliasing_mask(aliasing_, i / width(), mask);
    if (i % width() != 0) delays_.remove_row(i % width() - 1, mask);
  }

  /// The chance that two delays give the same mask, for one value of l.
  [[nodiscard]] double repeats(std::size_t l) const {
    std::vector<std::uint64_t> keys(width());
    Mask mask(n());
    for (std::size_t p = 0; p < width(); ++p) {
      write_mask(l * width() + p, mask);
      keys[p] = detail::fingerprint(mask.words()).low;
    }
    std::sort(keys.begin(), keys.end());
    double pairs = 0;
    for (std::size_t p = 1, first = 0; p < width(); ++p) {
      if (keys[p] != keys[first]) first = p;
      pairs += static_cast<double>(2 * (p - first));
    }
    return pairs / static_cast<double>(width() * width());
  }

  [[nodiscard]] Signature signature(std::span<const int> features) const {
    Signature shows(width(), 1);
    delays_.for_each_hit(features, [delayed = shows.data() + 1](std::size_t p) { delayed[p] = 0; });
    return shows;
  }

 private:
  TestMatrix aliasing_;
  TestMatrix delays_;
};

/// How far each value of a bin may be off.
struct Noise {
  double deviation = 0;  ///< the standard deviation of independent Gaussian noise
  double rounding = 0;   ///< a bound on further errors, which need not be independent
};

class Bins {
 public:
  /// The bins of f = 0.
  explicit Bins(Group group)
      : group_(std::move(group)), values_(group_.samples()), noise_(group_.bins()) {}

  /// From f's answers to the group's masks, and the noise on each answer. U(j) adds up 2^|j|
  /// answers, so its variance is 2^|j| times theirs.
  Bins(Group group, std::vector<double> answers, Noise noise)
      : group_(std::move(group)), values_(std::move(answers)), noise_(group_.bins()) {
    const auto samples = static_cast<std::int64_t>(group_.samples());
    detail::require_between("the number of answers", std::ssize(values_), samples, samples);
    dense_forward(values_, group_.width());
    // Delays that give the same mask share one answer, so their noise is not independent.
    std::vector<double> shared(size());
    for (std::size_t l = 0; l < size() && noise.deviation > 0; ++l) shared[l] = group_.repeats(l);
    dense_inverse(shared);
    for (std::size_t j = 0; j < size(); ++j) {
      const double growth = std::sqrt(static_cast<double>(std::size_t{1} << std::popcount(j)));
      const double common = detail::smt::noise_score * std::sqrt(shared[j]) * noise.deviation;
      set_noise(j, {growth * noise.deviation, growth * noise.rounding + common});
    }
  }

  [[nodiscard]] const Group& group() const { return group_; }
  [[nodiscard]] std::size_t size() const { return noise_.size(); }

  /// The values of bin j.
  [[nodiscard]] std::span<double> operator[](std::size_t j) {
    return std::span(values_).subspan(start(j), group_.width());
  }
  [[nodiscard]] std::span<const double> operator[](std::size_t j) const {
    return std::span(values_).subspan(start(j), group_.width());
  }

  [[nodiscard]] Noise noise(std::size_t j) const { return noise_.at(j); }

  void set_noise(std::size_t j, Noise noise) {
    if (!std::isfinite(noise.deviation + noise.rounding) || noise.deviation < 0 ||
        noise.rounding < 0) {
      throw std::invalid_argument("mobius: noise must be finite and not negative");
    }
    noise_.at(j) = noise;
  }

  /// Adds a term to its bin, and returns which bin that is.
  std::size_t add(std::span<const int> features, double value) {
    const std::size_t j = bin_of(group_.aliasing(), features);
    detail::smt::add_where((*this)[j], group_.signature(features), value);
    return j;
  }

  /// Undoes the transform: the answers that would give these bins.
  [[nodiscard]] std::vector<double> answers() && {
    dense_inverse(values_, group_.width());
    return std::move(values_);
  }

 private:
  [[nodiscard]] std::size_t start(std::size_t j) const {
    if (j >= size()) throw std::invalid_argument("mobius: a bin's index must be below 2^b");
    return j * group_.width();
  }

  Group group_;
  std::vector<double> values_;
  std::vector<Noise> noise_;
};

}  // namespace mobius::peeling

namespace mobius::detail::smt {

/// Beyond this many terms, a multiton shows too few of their sums to be solved.
inline constexpr std::size_t most_multiton_terms = 8;

/// A term's value, and the outcomes y = Dk from which its features are still to be decoded.
struct CodedTerm {
  double value = 0;
  peeling::Outcomes hit{};
};

/// A view of bin j of a group.
struct Bin {
  Bin(const peeling::Bins& bins, std::size_t index)
      : group(bins.group()), j(index), values(bins[j]), noise(bins.noise(j)) {}

  [[nodiscard]] bool is_noisy() const { return noise.deviation > 0; }
  /// The scale of each value's error.
  [[nodiscard]] double error() const { return noise.deviation + noise.rounding; }

  [[nodiscard]] std::vector<int> allowed_features() const {
    Mask allowed(group.n());
    peeling::aliasing_mask(group.aliasing(), j, allowed);
    return allowed.features();
  }

  /// The tests of a term of this bin. The bits of j are the outcomes of H.
  [[nodiscard]] TermTests tests(peeling::Outcomes hit) const {
    TermTests both(2);
    both[0] = {&group.aliasing(), peeling::Outcomes(group.aliasing().rows())};
    both[1] = {&group.delays(), std::move(hit)};
    for (std::size_t p = 0; p < both[0].hit.size(); ++p) both[0].hit[p] = (j >> p) & 1U;
    return both;
  }

  const peeling::Group& group;
  std::size_t j;
  std::span<const double> values;
  peeling::Noise noise;
};

}  // namespace mobius::detail::smt
