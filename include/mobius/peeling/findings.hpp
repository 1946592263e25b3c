// The terms that the peeling decoder has found, and the bins that are left once they are taken out.
// Bins are numbered through all groups.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/hash_index.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/peeling/agenda.hpp>
#include <mobius/peeling/bins.hpp>
#include <mobius/peeling/detection.hpp>
#include <mobius/peeling/least_squares.hpp>

namespace mobius::detail::smt {

/// Where and how a term was found.
struct Origin {
  std::size_t bin = 0;
  Effort effort = Effort::single;
  bool proven = false;  ///< that bin alone vouches for the term
};

class Findings {
 public:
  struct Entry {
    Term term;  ///< its value is 0 once it has been taken back
    Origin origin{};
    bool guessed = false;             ///< at any time
    std::vector<std::size_t> bins{};  ///< one for each group
  };
  struct Place {
    const peeling::Bins& bins;
    std::size_t group;
    std::size_t j;
  };

  explicit Findings(std::span<peeling::Bins> groups) : groups_(groups) {
    for (std::size_t c = 0; c < groups.size(); ++c) {
      firsts_.push_back(group_of_.size());
      group_of_.insert(group_of_.end(), groups[c].size(), c);
      for (std::size_t j = 0; j < groups[c].size(); ++j) {
        unit_ = std::max(unit_, largest_magnitude(groups[c][j]));
      }
    }
    // Subtracting terms rounds too, by a few hundred ulps at most.
    const double own_rounding = 0x1p-45 * unit_;
    for (peeling::Bins& bins : groups) {
      for (std::size_t j = 0; j < bins.size(); ++j) {
        bins.set_noise(j,
                       {bins.noise(j).deviation, std::max(bins.noise(j).rounding, own_rounding)});
      }
    }
  }

  [[nodiscard]] std::span<const peeling::Bins> groups() const { return groups_; }
  /// The largest value that any bin had.
  [[nodiscard]] double unit() const { return unit_; }
  [[nodiscard]] std::size_t bins() const { return group_of_.size(); }
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }

  [[nodiscard]] Place place(std::size_t bin) const {
    const std::size_t c = group_of_[bin];
    return {groups_[c], c, bin - firsts_[c]};
  }

  [[nodiscard]] bool is_resolved(std::size_t bin) const {
    const Place at = place(bin);
    return is_empty(at.bins[at.j], at.bins.noise(at.j));
  }

  [[nodiscard]] bool is_noisy(std::size_t bin) const {
    const Place at = place(bin);
    return at.bins.noise(at.j).deviation > 0;
  }

  [[nodiscard]] std::int64_t unresolved() const {
    std::int64_t count = 0;
    for (std::size_t bin = 0; bin < bins(); ++bin) count += is_resolved(bin) ? 0 : 1;
    return count;
  }

  [[nodiscard]] std::size_t resolved_bins(const Entry& entry) const {
    std::size_t count = 0;
    for (const std::size_t bin : entry.bins) count += is_resolved(bin) ? 1 : 0;
    return count;
  }

  /// The number of the entry for these features, which is made if it is new.
  std::size_t find(const std::vector<int>& features) {
    const std::uint64_t hash = hash_features(features);
    const auto known =
        index_.find(hash, [&](std::size_t k) { return entries_[k].term.features == features; });
    if (known) return *known;
    index_.insert(hash, entries_.size());
    entries_.push_back({.term = {features, 0}});
    entries_.back().bins.resize(groups_.size());
    for (std::size_t c = 0; c < groups_.size(); ++c) {
      entries_.back().bins[c] = firsts_[c] + bin_of(groups_[c].group().aliasing(), features);
    }
    return entries_.size() - 1;
  }

  /// Moves `value` from the bins to entry k. A wrong term shows up negated in another group, so a
  /// sum within rounding of 0 takes the term back.
  void peel(std::size_t k, double value, Origin origin) {
    Entry& entry = entries_[k];
    const Place at = place(origin.bin);
    const double before = entry.term.value;
    if (std::abs(before + value) <= at.bins.noise(at.j).rounding) value = -before;
    // Taking out a wrong guess leaves its negative in other bins, where it looks like any term.
    entry.guessed = entry.guessed || origin.effort == Effort::guess;
    origin.proven = origin.proven && before == 0 && !entry.guessed;
    entry.origin = origin;
    entry.term.value += value;
    add_to_bins(k, -value);
    changed_.insert(changed_.end(), entry.bins.begin(), entry.bins.end());
  }

  void take_back(std::size_t k) { peel(k, -entries_[k].term.value, entries_[k].origin); }

  /// Adds entry k's term to its bins with this value, and leaves the entry as it is.
  void add_to_bins(std::size_t k, double value) {
    const Entry& entry = entries_[k];
    for (std::size_t c = 0; c < groups_.size(); ++c) {
      add_where(groups_[c][entry.bins[c] - firsts_[c]],
                groups_[c].group().signature(entry.term.features), value);
    }
  }

  /// The bins that changed noticeably since the last call.
  std::vector<std::size_t> take_changed_bins() { return std::exchange(changed_, {}); }

  /// Fits all values at once to the bins that they come close to explaining, and takes back the
  /// terms that then vanish in the noise.
  void refit() {
    while (!entries_.empty() && refit_once()) {
    }
  }

 private:
  // A bin further than this many deviations from empty holds unknown terms, which would bias a fit.
  static constexpr double nearly_empty = 4;
  static constexpr double accuracy = 0.01;  // standard errors

  /// True if a term was taken back.
  bool refit_once() {
    LeastSquares fit(entries_.size(), unit_);
    constexpr std::size_t unused = ~std::size_t{0};
    std::vector<std::size_t> numbers(bins(), unused);
    std::vector<std::uint8_t> occupied(bins());
    for (const Entry& entry : entries_) {
      for (const std::size_t bin : entry.bins) occupied[bin] |= entry.term.value != 0 ? 1 : 0;
    }
    for (std::size_t bin = 0; bin < bins(); ++bin) {
      if (occupied[bin] == 0) continue;
      const Place at = place(bin);
      const double expected = at.bins.noise(at.j).deviation + at.bins.noise(at.j).rounding;
      const double seen = root_mean_square(at.bins[at.j], unit_);
      if (seen > nearly_empty * expected) continue;
      numbers[bin] = fit.add_bin(groups_[at.group][at.j], std::max(seen, expected));
    }
    for (std::size_t k = 0; k < entries_.size(); ++k) {
      const Entry& entry = entries_[k];
      for (std::size_t c = 0; c < groups_.size() && entry.term.value != 0; ++c) {
        if (numbers[entry.bins[c]] == unused) continue;
        fit.add_appearance(k, numbers[entry.bins[c]],
                           groups_[c].group().signature(entry.term.features));
      }
    }
    const std::vector<double> change = fit.solve(accuracy);
    for (std::size_t k = 0; k < entries_.size(); ++k) {
      Entry& entry = entries_[k];
      entry.term.value += change[k];
      if (std::abs(change[k]) > fit.standard_error(k)) {
        changed_.insert(changed_.end(), entry.bins.begin(), entry.bins.end());
      }
      for (std::size_t c = 0; c < groups_.size() && change[k] != 0; ++c) {
        if (numbers[entry.bins[c]] == unused) groups_[c].add(entry.term.features, -change[k]);
      }
    }
    bool took_back = false;
    for (std::size_t k = 0; k < entries_.size(); ++k) {
      if (stands_out(fit, k)) continue;
      take_back(k);
      took_back = true;
    }
    return took_back;
  }

  /// Two nearly equal terms can fit noise with their difference, which is far less certain than
  /// either. So the smaller of such a pair must stand out with the larger one left free.
  [[nodiscard]] bool stands_out(const LeastSquares& fit, std::size_t k) const {
    constexpr double beyond_doubt = 20;  // times term_score: needs a likeness above 0.9975
    const double size = std::abs(entries_[k].term.value);
    if (size == 0 || std::isinf(fit.standard_error(k))) return true;
    const double score = size / fit.standard_error(k);
    if (score > beyond_doubt * term_score) return true;
    const auto [rival, likeness] = fit.closest_rival(k);
    const bool smaller = size <= std::abs(entries_[rival].term.value);
    return score * std::sqrt(smaller ? 1 - likeness : 1) > term_score;
  }

  std::span<peeling::Bins> groups_;
  std::vector<std::size_t> firsts_;    // the number of each group's first bin
  std::vector<std::size_t> group_of_;  // by bin
  double unit_ = 0;
  std::vector<Entry> entries_;
  HashIndex index_;
  std::vector<std::size_t> changed_;
};

}  // namespace mobius::detail::smt
