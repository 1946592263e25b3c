// Sorts the terms of a window into bins where their values cancel, as +1 and -1 do.
//
// Splitting bins test by test would lose each pair that sums to 0. So all tests are fixed first.
// The residual is then a sparse function of which tests are kept, with one term for each bin. A
// label has bit t set if test t is kept, or hits. Random labels serve as probes. One that has a
// residual is asked again without each of its bits. If it holds a single term, those answers spell
// that term's label; if it holds more, some of them are smaller labels with a residual.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/bins.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/lattice.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/test_design.hpp>

namespace mobius::detail::searching {

class Separation {
 public:
  /// `bins` has only its window. It gets its tests now, and its bins at the end.
  Separation(Findings& findings, Random& random, Bins& bins, const Population& population)
      : findings_(&findings), random_(&random), bins_(&bins), unit_(population.unit) {
    // Fewer hits than half, because a label with many is found only by probes with more.
    const double share = 0.7 * even_share(population.degree);
    while (bins.tests.size() < test_count) {
      for (Mask& test : random_tests(bins.window, share, test_count - bins.tests.size(), random)) {
        bins.tests.push_back(std::move(test));
      }
    }
    // Terms whose sum is 0 show in one of these, unless they have the same label.
    request(bit_at(test_count) - 1);
    request_parts(bit_at(test_count) - 1);
  }

  /// Requests a round, or returns true at the end.
  bool advance() {
    while (true) {
      for (; read_ < answers_.size(); ++read_) {
        if (!findings_->answered(answers_[read_].id)) return false;
        read(answers_[read_]);
      }
      if (answers_.size() > most_answers) return true;
      drop_if(spellings_, [&](Spelling& spelling) { return conclude(spelling); });
      begin_spellings();
      const auto untried = [&](const Labelled& answer) { return !answer.tried && open(answer); };
      if (spellings_.empty() && read_ == answers_.size() && !some(answers_, untried)) break;
      if (density_ < highest_density)
        probe((spellings_.empty() ? 6 : 2) * (findings_->hurried() ? 2 : 1));
    }
    for (const Labelled& term : terms_) {
      if (open(term)) bins_->add(term.label, term.value);
    }
    return true;
  }

 private:
  /// Among 20 terms, this many tests leave two of opposite signs together once in 200 times.
  static constexpr std::size_t test_count = 15;
  static constexpr double highest_density = 0.88;    // from there on, all labels are due
  static constexpr double density_step = 0.025;      // after each probe without a residual
  static constexpr std::size_t most_answers = 4096;  // enough for over 100 terms

  /// An answer, or a term.
  struct Labelled {
    std::uint64_t label = 0;
    Estimate value{};  // of an answer: its residual
    std::size_t id = 0;
    bool probe = false;
    bool tried = false;        // for a spelling, since its residual last changed
    std::uint64_t source = 0;  // of a term: the label from which it was spelt
  };

  /// Positions among the answers.
  struct Spelling {
    std::size_t whole = 0;
    std::size_t first = 0;  // of those that lack one of its bits, in order
    std::optional<std::size_t> spelt{};
  };

  static bool within(std::uint64_t inner, std::uint64_t outer) { return (inner & ~outer) == 0; }
  [[nodiscard]] bool open(const Labelled& answer) const {
    return !findings_->is_zero(answer.value);
  }
  [[nodiscard]] bool alike(const Labelled& a, const Labelled& b) const {
    return findings_->is_zero(difference(a.value, b.value));
  }

  void request(std::uint64_t label, bool probe = false) {
    std::vector<std::size_t> removed;
    for (std::size_t t = 0; t < test_count; ++t) {
      if ((label & bit_at(t)) == 0) removed.push_back(t);
    }
    answers_.push_back(
        {.label = label, .id = findings_->request(bins_->without(removed)), .probe = probe});
  }

  void request_parts(std::uint64_t label) {
    for_each_bit({&label, 1}, [&](std::size_t t) { request(label & ~bit_at(t)); });
  }

  void read(Labelled& answer) {
    answer.value = findings_->residual(answer.id);
    for (const Labelled& term : terms_) {
      if (within(term.label, answer.label)) answer.value.subtract(term.value);
    }
    if (answer.probe && !open(answer)) density_ += density_step;
  }

  void probe(int count) {
    for (int k = 0; k < count; ++k) {
      std::uint64_t label = 0;
      for (std::size_t t = 0; t < test_count; ++t)
        label |= random_->uniform() < density_ ? bit_at(t) : 0;
      request(label, true);
    }
  }

  /// Whether a spelling that is under way is probably after a term of this label.
  [[nodiscard]] bool taken(std::uint64_t label) const {
    return some(spellings_, [&](const Spelling& spelling) {
      return std::popcount(answers_[spelling.whole].label & ~label) <=
             (findings_->hurried() ? 1 : 2);
    });
  }

  /// The open label that most likely holds a single term: a small one, with a small residual.
  [[nodiscard]] std::optional<std::size_t> most_promising() const {
    constexpr double leeway = 0.15;  // labels that are larger than probes by more can wait
    constexpr int if_plural = 5;     // counts as this many more bits
    double least = (density_ < highest_density ? density_ + leeway : 2) * test_count;
    std::optional<std::size_t> best;
    for (std::size_t a = 0; a < read_; ++a) {
      const Labelled& answer = answers_[a];
      const bool plural = std::abs(answer.value.value) > 1.5 * unit_;
      const double size = std::popcount(answer.label) + (plural ? if_plural : 0);
      if (size >= least || answer.tried || !open(answer) || taken(answer.label)) continue;
      least = size;
      best = a;
    }
    return best;
  }

  void begin_spellings() {
    while (spellings_.size() < (findings_->hurried() ? 6U : 2U)) {
      const std::optional<std::size_t> whole = most_promising();
      if (!whole) return;
      spellings_.push_back({.whole = *whole, .first = answers_.size()});
      answers_[*whole].tried = true;
      request_parts(answers_[*whole].label);
    }
  }

  /// Accepts the label that was spelt if its own answer agrees. False while it waits for that.
  bool conclude(Spelling& spelling) {
    const Labelled whole = answers_[spelling.whole];
    if (!open(whole)) return true;
    if (spelling.spelt) {
      if (alike(answers_[*spelling.spelt], whole))
        accept({.label = answers_[*spelling.spelt].label,
                .value = whole.value,
                .source = whole.label});
      return true;
    }
    std::uint64_t label = 0;
    bool single = true;
    std::size_t next = spelling.first;
    for_each_bit({&whole.label, 1}, [&](std::size_t t) {
      const Labelled& part = answers_[next++];
      label |= open(part) ? 0 : bit_at(t);
      single = single && (!open(part) || alike(part, whole));
    });
    if (!single) return true;
    spelling.spelt = answers_.size();
    request(label);
    return false;
  }

  void accept(Labelled found) {
    for (std::size_t a = 0; a < read_; ++a) {
      if (!within(found.label, answers_[a].label)) continue;
      answers_[a].value.subtract(found.value);
      answers_[a].tried = false;
    }
    // A term that was spelt in the company of this one may have a bit too many.
    for (Labelled& term : terms_) {
      if (!within(found.label, term.source)) continue;
      term.source = term.label;
      request_parts(term.label);
    }
    for (Labelled& term : terms_) {
      if (term.label != found.label) continue;
      term.value.subtract(found.value.negated());
      return;
    }
    terms_.push_back(found);
  }

  Findings* findings_;
  Random* random_;
  Bins* bins_;
  double unit_;
  std::vector<Labelled> answers_;
  std::size_t read_ = 0;
  std::vector<Spelling> spellings_;
  std::vector<Labelled> terms_;
  double density_ = 0.5;
};

}  // namespace mobius::detail::searching
