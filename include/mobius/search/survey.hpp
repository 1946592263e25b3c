// Sorts all missing terms into bins, one test and one round at a time, until few bins still split.
//
// This is the binning of the sparse Möbius transform (Kang et al., 2024), without the queries for
// bins that are known to be empty. The mask of a bin lacks the tests that the bin survived. It also
// holds the bins below it, those that survived these tests and more, so bins are solved in order.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/bins.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/lattice.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/test_design.hpp>

namespace mobius::detail::searching {

class Survey {
 public:
  /// The first test is the highest bit of a label, which is set if the test hit. Labels ascend.
  struct Entry {
    std::uint64_t label = 0;
    Estimate total{};
  };

  static constexpr std::uint64_t bit_of_test(std::size_t t) { return bit_at(63 - t); }

  /// `degree` is a first guess, which the survey corrects.
  Survey(Findings& findings, Random& random, double degree, std::size_t most_bins)
      : findings_(&findings), random_(&random), most_bins_(most_bins), unused_(findings.n()) {
    population_.degree = degree;
    entries_.push_back({.total = findings.residual(findings.request(Mask::full(findings.n())))});
  }

  [[nodiscard]] const Population& population() const { return population_; }
  [[nodiscard]] std::span<const Mask> tests() const { return tests_; }
  [[nodiscard]] std::span<const Entry> entries() const { return entries_; }
  [[nodiscard]] bool overflowed() const { return entries_.size() > most_bins_; }

  /// Where values cancel, bins cannot be counted. But the squares of random signs add up.
  [[nodiscard]] double expected_terms() const {
    if (!population_.cancelling) return static_cast<double>(entries_.size());
    double squares = 0;
    for (const Entry& entry : entries_) squares += in_units_squared(entry.total.value);
    double term_squares = 1;
    for (const FoundTerm& term : findings_->terms()) {
      if (!term.features.empty()) term_squares += in_units_squared(term.estimate.value);
    }
    return squares * std::max<double>(1, static_cast<double>(findings_->terms().size())) /
           term_squares;
  }

  /// The load that each entry puts on a cell, in terms. Where values cancel, one total says little
  /// about it, so each test's share of the squares is measured over all entries, and those
  /// multiplied.
  [[nodiscard]] std::vector<double> loads() const {
    std::vector<double> loads(entries_.size(), population_.cancelling ? expected_terms() : 1);
    if (!population_.cancelling) {
      // A larger count may be several terms, and can split in more ways.
      for (std::size_t j = 0; j < loads.size() && population_.unit > 0; ++j)
        loads[j] += 0.9 * std::log2(std::abs(entries_[j].total.value) / population_.unit);
      return loads;
    }
    for (std::size_t t = 0; t < tests_.size(); ++t) {
      double hit = 0.5;
      double all = 1;
      for (const Entry& entry : entries_) {
        all += in_units_squared(entry.total.value);
        hit += (entry.label & bit_of_test(t)) != 0 ? in_units_squared(entry.total.value) : 0;
      }
      for (std::size_t j = 0; j < loads.size(); ++j) {
        loads[j] *= (entries_[j].label & bit_of_test(t)) != 0 ? hit / all : 1 - hit / all;
      }
    }
    return loads;
  }

  [[nodiscard]] Mask mask_of_label(std::uint64_t label) const {
    Mask mask = Mask::full(findings_->n());
    for (std::size_t t = 0; t < tests_.size(); ++t) {
      if ((label & bit_of_test(t)) == 0) remove_features(mask, tests_[t]);
    }
    return mask;
  }

  /// Calls visit(position) for the entries in [first, last) whose label lies within `label`.
  template <class Visit>
  void for_each_below(std::uint64_t label, std::size_t first, std::size_t last, Visit& visit,
                      std::size_t t = 0) const {
    constexpr std::size_t few = 16;
    if (last - first <= few) {
      for (std::size_t j = first; j < last; ++j) {
        if ((entries_[j].label & ~label) == 0) visit(j);
      }
      return;
    }
    const std::size_t middle = first_hit(first, last, t);
    for_each_below(label, first, middle, visit, t + 1);
    if ((label & bit_of_test(t)) != 0) for_each_below(label, middle, last, visit, t + 1);
  }

  /// The first entry that test t hit, in a range that agrees on all earlier tests.
  [[nodiscard]] std::size_t first_hit(std::size_t first, std::size_t last, std::size_t t) const {
    const std::span<const Entry> range = entries().subspan(first, last - first);
    const auto survived = [&](const Entry& entry) { return (entry.label & bit_of_test(t)) == 0; };
    return first + static_cast<std::size_t>(
                       std::partition_point(range.begin(), range.end(), survived) - range.begin());
  }

  /// Requests a round, or returns true at the end.
  bool advance() {
    while (findings_->answered(ids_)) {
      if (!ids_.empty() && !goes_on(split())) return true;
      draw_test();
      ids_.clear();
      for (const Entry& entry : entries_)
        ids_.push_back(findings_->request(mask_of_label(entry.label)));
    }
    return false;
  }

 private:
  [[nodiscard]] double in_units_squared(double value) const {
    return (value / population_.unit) * (value / population_.unit);
  }

  /// Disjoint from the earlier tests while features last.
  void draw_test() {
    const auto n = static_cast<double>(findings_->n());
    const double size = std::max(1.0, even_share(population_.degree) * n);
    if (static_cast<double>(unused_.count()) < size) unused_.fill(true);
    Features features = unused_.features();
    random_->shuffle(features);
    features.resize(static_cast<std::size_t>(std::lround(size)));
    tests_.push_back(mask_of(findings_->n(), features));
    remove_features(unused_, tests_.back());
  }

  /// Splits the bins by the last test. Returns how many were not empty before.
  std::size_t split() {
    std::vector<Estimate> survivors;
    for (std::size_t j = 0; j < entries_.size(); ++j) {
      Estimate rest = findings_->residual(ids_[j]);
      const auto subtract = [&](std::size_t below) { rest.subtract(survivors[below]); };
      for_each_below(entries_[j].label, 0, j, subtract);
      survivors.push_back(rest);
    }
    std::vector<Entry> next;
    double survival = 0;
    double survivor_squares = 0;
    double hit_squares = 0;
    std::size_t occupied = 0;
    for (std::size_t j = 0; j < entries_.size(); ++j) {
      const Estimate hit = difference(entries_[j].total, survivors[j]);
      next.push_back({entries_[j].label, survivors[j]});
      next.push_back({entries_[j].label | bit_of_test(tests_.size() - 1), hit});
      if (findings_->is_zero(survivors[j]) && findings_->is_zero(hit)) continue;
      survival +=
          std::abs(survivors[j].value) / (std::abs(survivors[j].value) + std::abs(hit.value));
      ++occupied;
      if (!population_.cancelling) continue;
      survivor_squares += in_units_squared(survivors[j].value);
      hit_squares += in_units_squared(hit.value);
    }
    entries_ = std::move(next);
    if (survivor_squares + hit_squares > 0) {
      survival =
          static_cast<double>(occupied) * survivor_squares / (survivor_squares + hit_squares);
    }
    correct_degree(survival, static_cast<double>(occupied));
    classify_values();
    return occupied;
  }

  /// Drops the empty bins, where that is safe. Returns whether another test is worth its queries.
  bool goes_on(std::size_t occupied) {
    const auto empty = [&](const Entry& entry) { return findings_->is_zero(entry.total); };
    const auto now_occupied = entries_.size() - static_cast<std::size_t>(std::count_if(
                                                    entries_.begin(), entries_.end(), empty));
    // In the first levels, empty bins cost little and may yet turn out to hide terms.
    constexpr std::size_t least_levels = 3;
    if (tests_.size() < least_levels) return true;
    if (population_.cancelling) {
      // Terms in a bin. The squares of a few bins can be far off, and more of those cost little.
      const double sparse_enough = entries_.size() < 64 ? 1 : 4;
      return expected_terms() > sparse_enough * static_cast<double>(entries_.size()) &&
             !overflowed() && 3 * now_occupied > entries_.size();
    }
    drop_if(entries_, empty);
    // Bins grow by less than this once they hold under a term each; a few may stall by chance.
    constexpr double stalled = 1.4;
    stalls_ = static_cast<double>(now_occupied) < stalled * static_cast<double>(occupied)
                  ? stalls_ + 1
                  : 0;
    return stalls_ < (now_occupied < 32 ? 2 : 1) && !overflowed() && tests_.size() < 64 &&
           !entries_.empty();
  }

  void correct_degree(double survived, double bins) {
    constexpr double inertia = 2;  // bins that are imagined to have survived half
    const double survival = (survived + inertia / 2) / (bins + inertia);
    const double gain = bins / (bins + 2 * inertia);
    const double degree = population_.degree * std::pow(-std::log2(survival), gain);
    population_.degree = std::clamp(degree, 1.0, static_cast<double>(findings_->n()));
  }

  void classify_values() {
    const double unit = common_unit(*findings_);
    // Sums of values that are larger multiples seldom coincide.
    constexpr double small_multiple = 24;
    std::size_t small = 0;
    for (const Entry& entry : entries_) {
      if (findings_->is_zero(entry.total)) continue;
      small += std::abs(entry.total.value) <= small_multiple * unit ? 1 : 0;
      (entry.total.value > 0 ? some_positive_ : some_negative_) = true;
    }
    const bool mixed = some_positive_ && some_negative_;
    population_.unit = small > (mixed ? entries_.size() / 4 : 0) ? unit : 0;
    population_.cancelling = population_.unit > 0 && mixed;
  }

  Findings* findings_;
  Random* random_;
  std::size_t most_bins_;
  Population population_;
  Mask unused_;
  std::vector<Mask> tests_;
  std::vector<Entry> entries_;
  std::vector<std::size_t> ids_;  // of each entry's mask without the last test
  int stalls_ = 0;
  bool some_positive_ = false;  // of the bins at any level
  bool some_negative_ = false;
};

}  // namespace mobius::detail::searching
