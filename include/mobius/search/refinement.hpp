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
  [[nodiscard]] std::span<const Beliefs> beliefs() const { return beliefs_; }

  /// Requests a round, or returns true at the end.
  bool advance() {
    while (!weighings_.empty() || begin_batch()) {
      bool bisecting = false;
      const auto settled = std::find_if(weighings_.begin(), weighings_.end(),
                                        [&](Weighing& w) { return w.advance(bisecting); });
      if (settled == weighings_.end()) return false;
      const Weighing weighing = std::move(*settled);
      weighings_.erase(settled);
      commit(weighing);
      if (bins_->bins.size() > most_bins) {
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
    const bool crowded = std::exchange(splits_, 0) > batch_size_ && !scales_.findings->hurried();
    batch_size_ = std::min(crowded ? batch_size_ + 1 : 3 * batch_size_, largest_batch);
    beliefs_.clear();
    // One test for each feature would do, so this many mean that something is wrong.
    if (bins_->tests.size() > 2 * window_size_ + 256) return false;
    // Beliefs about more candidates than this cost much time, and tell little.
    const auto few = static_cast<std::size_t>(std::max(384.0, 32 * degree_));
    const auto wide = [&](const Bin& bin) { return count_up_to(bin.candidates, few) > few; };
    if (std::any_of(bins_->bins.begin(), bins_->bins.end(), wide)) {
      begin_random_batch();
    } else {
      begin_tailored_batch();
    }
    return !weighings_.empty();
  }

  void begin_random_batch() {
    // A bin that every test hits has a larger degree than was thought.
    const auto unmoved = [](const Bin& bin) {
      constexpr std::ptrdiff_t unlikely = 12;  // hits in a row
      return std::ssize(bin.hit) >= unlikely &&
             std::find(bin.hit.end() - unlikely, bin.hit.end(), 0) == bin.hit.end();
    };
    if (std::any_of(bins_->bins.begin(), bins_->bins.end(), unmoved)) degree_ *= 1.5;
    const std::vector<double> survival(bins_->bins.size(), 0.5);
    for (Mask& test :
         random_tests(bins_->window, even_share(degree_), batch_size_, *scales_.random)) {
      weighings_.emplace_back(scales_, *bins_, std::move(test), survival);
    }
  }

  void begin_tailored_batch() {
    // Generic terms are confirmed by their own masks, which rule out the last unlikely candidates.
    const double negligible = scales_.unit == 0 ? 0.05 : 0;
    double unsure_sum = 0;
    double unsure_peak = 0;
    double unfinished = 0;
    std::size_t inconsistent = 0;
    for (const Bin& bin : bins_->bins) {
      Beliefs& beliefs =
          beliefs_.emplace_back(infer_beliefs(bin, bins_->tests, degree_, window_size_));
      inconsistent += beliefs.consistent ? 0 : 1;
      const double unsure = beliefs.unsure();
      beliefs.finished = !beliefs.consistent || unsure <= negligible;
      if (beliefs.finished) continue;
      unsure_sum += unsure;
      unsure_peak = std::max(unsure_peak, unsure);
      ++unfinished;
    }
    if (unfinished == 0 || inconsistent > 2 + bins_->bins.size() / 4) return;
    // A term with u unsure features can take u / ln 2 disjoint tests that it survives half the
    // time.
    const double room = scales_.findings->hurried()
                            ? unsure_peak / std::numbers::ln2 + 1
                            : (unsure_peak + unsure_sum / unfinished) / 2 / std::numbers::ln2;
    const std::size_t count = std::min(static_cast<std::size_t>(std::ceil(room)), batch_size_);
    for (DesignedTest& test :
         tailored_tests(beliefs_, bins_->window.size(), count, *scales_.random)) {
      weighings_.emplace_back(scales_, *bins_, std::move(test.features), test.survival);
    }
  }

  Scales scales_;
  Bins* bins_;
  std::size_t window_size_;
  double degree_;
  bool related_;
  std::vector<Weighing> weighings_;
  std::size_t batch_size_ = 1;
  std::size_t splits_ = 0;  // in the present batch
  std::vector<Beliefs> beliefs_;
};

}  // namespace mobius::detail::searching
