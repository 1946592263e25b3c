// Applies batches of tests to the bins of one window, until each bin is sure of its features.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include <mobius/search/beliefs.hpp>
#include <mobius/search/bins.hpp>
#include <mobius/search/lattice.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/tailor.hpp>
#include <mobius/search/test_design.hpp>
#include <mobius/search/weighing.hpp>

namespace mobius::detail::searching {

class Refinement {
 public:
  Refinement(Scales scales, Bins& bins, const Population& population)
      : scales_(scales),
        bins_(&bins),
        window_size_(bins.window.count()),
        degree_(population.degree),
        related_(population.related) {}

  /// At the end: one for each bin, or none if the bins stopped making sense.
  [[nodiscard]] const std::vector<Beliefs>& beliefs() const { return beliefs_; }

  /// Requests a round, or returns true at the end.
  bool advance() {
    while (!weighings_.empty() || begin_batch()) {
      bool bisecting = false;
      auto settled = weighings_.begin();
      while (!settled->advance(bisecting)) {
        if (++settled == weighings_.end()) return false;
      }
      const Weighing weighing = std::move(*settled);
      weighings_.erase(settled);
      commit(weighing);
      if (bins_->bins.size() > most_bins || cancelled_) {
        beliefs_.clear();
        break;
      }
    }
    return true;
  }

 private:
  static constexpr std::size_t most_bins = 256;  // ten times what a cell is meant to hold
  static constexpr std::size_t largest_batch = 256;

  /// Adds a settled test to the bins, and splits those of which only a part survived.
  void commit(const Weighing& weighing) {
    const Findings& findings = *scales_.findings;
    std::vector<Bin>& bins = bins_->bins;
    for (std::size_t j = 0, count = bins.size(); j < count; ++j) {
      const Estimate total = bins[j].total;
      const Estimate survivors = weighing.survivors(j);
      const bool none = findings.is_zero(survivors);
      if (none || findings.is_zero(difference(total, survivors))) {
        bins[j].record(weighing.test(), none);
        // A second term must have come out the same way, which is no surprise if terms are related.
        const double chance = none ? 1 - weighing.survival(j) : weighing.survival(j);
        if (!related_) bins[j].plural_odds *= std::sqrt(chance);
        continue;
      }
      // Counts of both signs explain any answer in many ways, so the next weighings would be wrong.
      const double share = survivors.value / total.value;
      cancelled_ = cancelled_ || (scales_.unit > 0 && (share < 0 || share > 1));
      bins[j].plural_odds = 1;
      bins.push_back(bins[j]);
      bins[j].total = survivors;
      bins[j].record(weighing.test(), false);
      bins.back().total.subtract(survivors);
      bins.back().record(weighing.test(), true);
      for (Weighing& other : weighings_) other.notice_split(j, total);
      ++splits_;
    }
    bins_->tests.push_back(weighing.test());
  }

  /// False if the bins need no more tests.
  bool begin_batch() {
    // While bins split, the tests of one batch get in each other's way.
    const bool crowded = std::exchange(splits_, 0) > batch_size_ && !scales_.hurried();
    batch_size_ = std::min(crowded ? batch_size_ + 1 : 3 * batch_size_, largest_batch);
    beliefs_.clear();
    // One test for each feature would do, so this many mean that something is wrong.
    if (bins_->tests.size() > 2 * window_size_ + 256) return false;
    // Beliefs about more candidates than this cost much time, and tell little.
    const auto few = static_cast<std::size_t>(std::max(384.0, 32 * degree_));
    const auto wide = [&](const Bin& bin) { return count_up_to(bin.candidates, few) > few; };
    if (some(bins_->bins, wide)) {
      begin_random_batch();
    } else {
      begin_tailored_batch();
    }
    return !weighings_.empty();
  }

  void begin_random_batch() {
    // A bin that every test hits has a larger degree than was thought.
    const auto unmoved = [](const Bin& bin) {
      constexpr std::size_t unlikely = 12;  // hits in a row
      std::size_t hits = 0;
      for (const char hit : bin.hit) hits = hit != 0 ? hits + 1 : 0;
      return hits >= unlikely;
    };
    if (some(bins_->bins, unmoved)) degree_ *= 1.5;
    std::vector<double> survival(bins_->bins.size(), 0.5);
    constexpr double bits_a_feature = 8;  // among that many candidates
    const std::size_t count = useful_tests(degree_ * bits_a_feature, degree_, bins_->bins.size());
    for (Mask& test : random_tests(bins_->window, even_share(degree_), count, *scales_.random)) {
      weighings_.emplace_back(scales_, *bins_, std::move(test), survival);
    }
  }

  void begin_tailored_batch() {
    // Generic terms are confirmed by their own masks, which rule out the last unlikely candidates.
    const double negligible = scales_.unit == 0 ? 0.05 : 0;
    std::size_t inconsistent = 0;
    std::size_t unfinished = 0;
    double total = 1e-9;  // of the bits left, by which the next two sums are weighted
    double bits = 0;
    double unsure = 0;
    for (const Bin& bin : bins_->bins) {
      Beliefs& beliefs = beliefs_.emplace_back(
          Inference::about(bin, bins_->tests, *scales_.habits, degree_, window_size_));
      inconsistent += beliefs.consistent ? 0 : 1;
      beliefs.finished = !beliefs.consistent || beliefs.unsure() <= negligible;
      if (beliefs.finished) continue;
      ++unfinished;
      total += beliefs.bits;
      bits += beliefs.bits * beliefs.bits;
      unsure += beliefs.bits * beliefs.unsure();
    }
    if (unfinished == 0 || inconsistent > 2 + bins_->bins.size() / 4) return;
    Tailor tailor(beliefs_, bins_->window.size(), *scales_.random);
    for (DesignedTest& test :
         tailor.tests(useful_tests(bits / total, unsure / total, unfinished))) {
      weighings_.emplace_back(scales_, *bins_, std::move(test.features), test.survival);
    }
  }

  /// For bins that have about this many bits and unsure features left. The tests of a batch cannot
  /// learn from each other, which costs most near the end, and with counts, where every outcome
  /// takes half a query. So batches are small, unless rounds would then be too small.
  [[nodiscard]] std::size_t useful_tests(double bits, double unsure, std::size_t bins) const {
    const bool counts = scales_.unit > 0;
    // A term with u unsure features can take u / ln 2 disjoint tests that it survives half the
    // time.
    const double disjoint = (counts ? unsure - 6 : unsure) / std::numbers::ln2;
    const double queries_a_round = 1 + (counts ? static_cast<double>(bins) / 14 : 0);  // of a test
    const double for_width = std::min(*scales_.width / queries_a_round, 2 * bits);
    return std::min(static_cast<std::size_t>(std::max({bits / 8, disjoint, for_width})) + 1,
                    batch_size_);
  }

  Scales scales_;
  Bins* bins_;
  std::size_t window_size_;
  double degree_;
  bool related_;
  bool cancelled_ = false;
  std::vector<Weighing> weighings_;
  std::size_t batch_size_ = 1;
  std::size_t splits_ = 0;  // in the present batch
  std::vector<Beliefs> beliefs_;
};

}  // namespace mobius::detail::searching
