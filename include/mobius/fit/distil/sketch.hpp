// Finds the strong terms of a function that is cheap to evaluate, in the basis of series.hpp.
//
// Give feature i a word hᵢ of b bits, and evaluate the function on the 2^b masks xᵢ = hᵢ · l + oᵢ
// (mod 2). The Walsh-Hadamard transform of those values holds the term S, up to sign, in the bin
// XOR of hᵢ over S, so any candidate is read in one step. Four such codes outvote collisions, and
// terms that were found are subtracted. With few features, one code holds every mask.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/distil/series.hpp>
#include <mobius/kernel/dense.hpp>

namespace mobius::detail::fitting {

class Sketch {
 public:
  static constexpr std::size_t most_bits = 15;
  /// Up to this many features, all masks are no more than those of the codes.
  static constexpr std::size_t most_whole = most_bits + 2;

  Sketch(const std::function<Array(const MaskTable&)>& label, std::size_t n, std::size_t bits,
         Random& random)
      : whole_(n <= most_whole), bits_(whole_ ? n : bits), series_(draw_keys(n, random)) {
    for (std::size_t code = 0; code < (whole_ ? 1 : codes); ++code) {
      Array& bins = bins_.emplace_back(label(masks_of(code)));
      walsh_hadamard(std::span(bins.data(), bins.size()));
      bins /= real(bins.size());
    }
  }

  [[nodiscard]] Series& series() { return series_; }

  /// The mean squared difference between the series and the function, on any masks.
  [[nodiscard]] double loss() const {
    double sum = 0;
    for (const Array& bins : bins_) sum += bins.square().sum();
    if (whole_) return sum;
    const double fitted = static_cast<double>(series_.size()) / samples();
    return sum / codes * (1 + fitted) / (1 - fitted);
  }

  /// Takes sets, strongest first, while each new term removes `least_gain` of squared error.
  /// `hints` are rules that the function holds.
  void extract(double least_gain, std::size_t most, const Rules& hints) {
    most = std::min(most, whole_ ? most : std::size_t{1} << bits_);
    take({}, 1);
    int last_passes = 3;
    for (double bar = loss() / 4; last_passes > 0 && series_.size() < most && bar > 0; bar /= 3) {
      // A chance correlation must pass 2.6 deviations.
      const double floor = std::max(least_gain, whole_ ? 0 : 7 * loss() / samples());
      if (bar <= floor) --last_passes;
      bar = std::max(bar, floor);
      // Sets that nothing points to are many, so they must pass twice the deviations.
      if (!whole_ && bar >= 4 * floor) take_traceless(bar, most, hints);
      for (const Series::Set& set : candidates(bar)) {
        const double gain = square(read(key_of(set)));
        const double affordable =
            std::min(gain / floor, static_cast<double>(most - series_.size()));
        if (gain >= bar) take(set, static_cast<std::size_t>(affordable));
      }
      settle(0);
    }
    settle(0);
  }

  /// Adds a set and its subsets to the series, if that takes at most `most` new terms.
  void take(const Series::Set& set, std::size_t most) {
    const std::size_t before = series_.size();
    if (series_.include(set, most)) settle(before);
  }

 private:
  static constexpr std::size_t codes = 4;

  /// Each code owns 16 bits of a key: the word, and on top the offset.
  [[nodiscard]] std::vector<std::uint64_t> draw_keys(std::size_t n, Random& random) const {
    std::vector<std::uint64_t> keys(n);
    for (std::size_t i = 0; i < n; ++i) keys[i] = whole_ ? std::uint64_t{1} << i : random.bits();
    return keys;
  }

  [[nodiscard]] double samples() const { return static_cast<double>(codes << bits_); }

  [[nodiscard]] std::size_t bin_of(std::uint64_t key, std::size_t code) const {
    return (key >> (16 * code)) & ((std::size_t{1} << bits_) - 1);
  }

  [[nodiscard]] double sign_of(std::uint64_t key, std::size_t code) const {
    return whole_ ? 1 : 1 - 2 * static_cast<int>((key >> (16 * code + 15)) & 1U);
  }

  [[nodiscard]] std::uint64_t key_of(const Series::Set& set) const {
    std::uint64_t key = 0;
    for (const std::size_t i : set) key ^= series_.key_of(i);
    return key;
  }

  [[nodiscard]] MaskTable masks_of(std::size_t code) const {
    MaskTable masks(series_.n(), std::size_t{1} << bits_);
    MaskTable generators(series_.n(), bits_);
    for (std::size_t i = 0; i < series_.n(); ++i) {
      if (sign_of(series_.key_of(i), code) < 0) flip_bit(masks[0], i);
      const std::uint64_t word = bin_of(series_.key_of(i), code);
      for_each_bit({&word, 1}, [&](std::size_t bit) { flip_bit(generators[bit], i); });
    }
    for (std::size_t l = 1; l < masks.size(); ++l) {
      const auto generator = generators[static_cast<std::size_t>(std::countr_zero(l))];
      for (std::size_t w = 0; w < generator.size(); ++w) {
        masks[l][w] = masks[l & (l - 1)][w] ^ generator[w];
      }
    }
    return masks;
  }

  /// The median of what the codes hold for a set.
  [[nodiscard]] double read(std::uint64_t key) const {
    if (whole_) return bins_[0][key];
    std::array<double, codes> votes{};
    MOBIUS_UNROLL
    for (std::size_t code = 0; code < codes; ++code) {
      votes[code] = sign_of(key, code) * bins_[code].coeff(bin_of(key, code));
    }
    return (std::max(std::min(votes[0], votes[1]), std::min(votes[2], votes[3])) +
            std::min(std::max(votes[0], votes[1]), std::max(votes[2], votes[3]))) /
           2;
  }

  /// One Gauss-Seidel pass of least squares, over the terms from `first` on.
  void settle(std::size_t first) {
    for (Series::Wave& wave : series_.waves().subspan(first)) {
      double step = 0;
      for (std::size_t code = 0; code < bins_.size(); ++code) {
        step += sign_of(wave.key, code) * bins_[code][bin_of(wave.key, code)];
      }
      // At first a term may share a bin with a stronger one that is not yet found.
      step = first > 0 ? read(wave.key) : step / static_cast<double>(bins_.size());
      wave.value += step;
      for (std::size_t code = 0; code < bins_.size(); ++code) {
        bins_[code][bin_of(wave.key, code)] -= sign_of(wave.key, code) * step;
      }
    }
  }

  /// Growth misses a term whose subsets have no value, as in XOR or any even function. So the sets
  /// of the hints are tried, and all pairs and triples that are affordable.
  void take_traceless(double bar, std::size_t most, const Rules& hints) {
    constexpr std::size_t most_for_pairs = 512;
    constexpr std::size_t most_for_triples = 64;
    constexpr std::size_t most_hinted = 12;  // A set brings all of its subsets.
    const std::size_t n = series_.n();
    const auto consider = [&](const Series::Set& set) {
      if (square(read(key_of(set))) >= bar) take(set, most - series_.size());
    };
    Series::Set set;
    for (std::size_t i = 0; i < n && n <= most_for_pairs; ++i) {
      for (std::size_t j = i + 1; j < n; ++j) {
        consider(set = {i, j});
        for (std::size_t k = j + 1; k < n && n <= most_for_triples; ++k) consider(set = {i, j, k});
      }
    }
    for (const Rule& hint : hints) {
      if (hint.conditions.size() > most_hinted) continue;
      set.clear();
      for (const std::size_t condition : hint.conditions) set.push_back(feature_of(condition));
      consider(set);
    }
  }

  /// The sets whose squared value reaches `bar`, strongest first: among all sets if there are few,
  /// else among those with one feature more than a term.
  [[nodiscard]] std::vector<Series::Set> candidates(double bar) const {
    struct Child {
      double gain;
      std::uint64_t key;
      const Series::Wave* parent;  // none if the key is the set
      std::size_t feature;
    };
    std::vector<Child> children;
    for (std::uint64_t key = 0; whole_ && key < std::size_t{1} << bits_; ++key) {
      if (square(read(key)) >= bar) children.push_back({square(read(key)), key, nullptr, 0});
    }
    for (const Series::Wave& parent : series_.waves()) {
      if (whole_ || (parent.features.size() > 1 && square(parent.value) < bar / 3)) continue;
      for (std::size_t i = 0; i < series_.n(); ++i) {
        const std::uint64_t key = parent.key ^ series_.key_of(i);
        const double gain = square(read(key));
        if (gain >= bar && !series_.find(key)) children.push_back({gain, key, &parent, i});
      }
    }
    std::ranges::sort(children, std::greater(),
                      [](const Child& c) { return std::pair(c.gain, c.key); });
    const auto repeats = std::ranges::unique(children, {}, &Child::key);
    children.erase(repeats.begin(), repeats.end());
    std::vector<Series::Set> sorted;
    for (const Child& child : children) {
      Series::Set& set =
          sorted.emplace_back(whole_ ? Series::Set() : with(child.parent->features, child.feature));
      if (whole_) for_each_bit({&child.key, 1}, [&](std::size_t i) { set.push_back(i); });
    }
    return sorted;
  }

  bool whole_;
  std::size_t bits_;
  Series series_;
  std::vector<Array> bins_;
};

}  // namespace mobius::detail::fitting
