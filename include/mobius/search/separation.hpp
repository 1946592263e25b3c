// Sorts the terms of a window into bins where their values cancel, as +1 and -1 do.
//
// Splitting bins test by test would lose each pair that sums to 0. So all tests are fixed first.
// The residual is then a sparse function of which tests are kept, with one term for each bin, and
// shrinking finds those whatever their values. A label has bit t set if test t is kept, or hits.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/bins.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/test_design.hpp>

namespace mobius::detail::searching {

class Separation {
 public:
  /// `bins` has only its window. It gets its tests now, and its bins at the end.
  Separation(Findings& findings, Random& random, Bins& bins, double degree)
      : findings_(&findings), random_(&random), bins_(&bins) {
    // Slightly fewer hits than half, because each one takes a query to confirm.
    const double share = 0.8 * even_share(degree);
    while (bins.tests.size() < test_count) {
      for (Mask& test : random_tests(bins.window, share, test_count - bins.tests.size(), random)) {
        bins.tests.push_back(std::move(test));
      }
    }
    request(bit_at(test_count) - 1, false);
  }

  /// Requests a round, or returns true at the end.
  bool advance() {
    while (true) {
      for (; read_ < answers_.size(); ++read_) {
        if (!findings_->answered(answers_[read_].id)) return false;
        read(answers_[read_]);
      }
      if (answers_.size() > most_answers) return true;
      if (shrink()) continue;
      if (streak_ >= least_streak) break;
      probe(streak_ > 0 ? least_streak - streak_ : probes);
    }
    for (const Labelled& term : terms_) {
      if (!findings_->is_zero(term.value)) bins_->add(term.label, term.value);
    }
    return true;
  }

 private:
  /// Among 20 terms, this many tests leave two of opposite signs together once in 200 times.
  static constexpr std::size_t test_count = 15;
  /// A probe of the highest density shows a hidden pair about one time in four.
  static constexpr double highest_density = 0.88;
  static constexpr int least_streak = 20;
  static constexpr double density_step = 0.02;       // after each probe without a residual
  static constexpr int probes = 8;                   // in a round
  static constexpr std::size_t width = 16;           // labels that shrink in step
  static constexpr std::size_t most_answers = 4096;  // enough for over 100 terms

  struct Labelled {
    std::uint64_t label = 0;
    Estimate value{};  // of an answer: its residual
    std::size_t id = 0;
    bool probe = false;
  };

  static bool within(std::uint64_t inner, std::uint64_t outer) { return (inner & ~outer) == 0; }
  [[nodiscard]] bool open(const Labelled& answer) const {
    return !findings_->is_zero(answer.value);
  }

  void request(std::uint64_t label, bool probe) {
    std::vector<std::size_t> removed;
    for (std::size_t t = 0; t < bins_->tests.size(); ++t) {
      if ((label & bit_at(t)) == 0) removed.push_back(t);
    }
    answers_.push_back(
        {.label = label, .id = findings_->request(bins_->without(removed)), .probe = probe});
  }

  void read(Labelled& answer) {
    answer.value = findings_->residual(answer.id);
    for (const Labelled& term : terms_) {
      if (within(term.label, answer.label)) answer.value.subtract(term.value);
    }
    if (!answer.probe) return;
    streak_ = open(answer) || density_ < highest_density ? 0 : streak_ + 1;
    if (!open(answer)) density_ = std::min(density_ + density_step, highest_density);
  }

  void probe(int count) {
    for (int k = 0; k < count; ++k) {
      std::uint64_t label = 0;
      for (std::size_t t = 0; t < bins_->tests.size(); ++t)
        label |= random_->uniform() < density_ ? bit_at(t) : 0;
      request(label, true);
    }
  }

  /// The bits of an open label to try without next; none if it is a term. A larger label without
  /// a residual suggests that a bit is needed, but its terms may cancel, so that is confirmed.
  [[nodiscard]] std::uint64_t to_try(std::uint64_t label) const {
    std::uint64_t suggested = 0;
    std::uint64_t confirmed = 0;
    for (std::size_t a = 0; a < read_; ++a) {
      const std::uint64_t lacking = label & ~answers_[a].label;
      if (!std::has_single_bit(lacking) || open(answers_[a])) continue;
      suggested |= lacking;
      if (within(answers_[a].label, label)) confirmed |= lacking;
    }
    return suggested == label ? label & ~confirmed : std::bit_floor(label & ~suggested);
  }

  /// Takes a step from the smallest open labels. False if there is none.
  bool shrink() {
    std::vector<std::uint64_t> order;
    for (std::size_t a = 0; a < read_; ++a) {
      // Large labels can wait, since they hold many terms.
      constexpr double leeway = 0.2;
      const bool due = density_ >= highest_density ||
                       std::popcount(answers_[a].label) <=
                           (density_ + leeway) * static_cast<double>(bins_->tests.size());
      if (due && open(answers_[a]))
        order.push_back(sort_key(static_cast<std::size_t>(std::popcount(answers_[a].label)), a));
    }
    std::sort(order.begin(), order.end());
    std::vector<std::uint64_t> busy;
    std::vector<std::uint64_t> steps;
    for (const std::uint64_t entry : order) {
      const Labelled answer = answers_[item_of(entry)];
      if (busy.size() >= width) break;
      if (std::any_of(busy.begin(), busy.end(),
                      [&](std::uint64_t b) { return within(b, answer.label); }))
        continue;
      const std::uint64_t bits = to_try(answer.label);
      if (bits == 0) {
        accept(answer);
        return true;
      }
      busy.push_back(answer.label);
      for_each_bit({&bits, 1}, [&](std::size_t t) { steps.push_back(answer.label & ~bit_at(t)); });
    }
    for (const std::uint64_t label : steps) request(label, false);
    if (!order.empty() && density_ < highest_density) probe(probes - static_cast<int>(busy.size()));
    return !order.empty();
  }

  void accept(const Labelled& found) {
    streak_ = 0;
    for (std::size_t a = 0; a < read_; ++a) {
      if (within(found.label, answers_[a].label)) answers_[a].value.subtract(found.value);
    }
    const auto same = std::find_if(terms_.begin(), terms_.end(),
                                   [&](const Labelled& t) { return t.label == found.label; });
    if (same == terms_.end()) {
      terms_.push_back(found);
    } else {
      same->value.subtract(found.value.negated());
    }
  }

  Findings* findings_;
  Random* random_;
  Bins* bins_;
  std::vector<Labelled> answers_;
  std::size_t read_ = 0;
  std::vector<Labelled> terms_;
  double density_ = 0.5;
  int streak_ = 0;  // dense probes in a row without a residual
};

}  // namespace mobius::detail::searching
