// Which missing term explains the residual of a small mask?
//
// Where terms nest, as in decision trees, nearly every term is a known one plus a feature. Those
// candidates get probabilities from a log-linear model of what the priors and all answers so far
// say about each. The model only chooses the next query: a bad guess costs queries, never accuracy.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/search/findings.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/priors.hpp>
#include <mobius/search/traits.hpp>

namespace mobius::detail::searching {

/// A subset of a mask of at most 64 features, by position in its list of features.
struct Guess {
  std::uint64_t subset = 0;
  double probability = 0;
};

class Candidates {
 public:
  Candidates(const Findings& findings, const Priors& priors)
      : findings_(&findings), priors_(&priors), position_(findings.n()) {}

  /// The candidates inside an open mask, itself included. Their probabilities sum to less than 1:
  /// the rest goes to terms that have no known parent. Empty if there are too many to weigh.
  std::span<const Guess> rank(std::size_t id, std::span<const int> features) {
    guesses_.clear();
    features_ = features;
    residual_ = findings_->residual(id).value;
    slack_ = 2 * findings_->tolerance(findings_->residual(id));
    if (features.size() > 64) return {};
    for (std::size_t j = 0; j < features.size(); ++j) position(features[j]) = bit_at(j);
    if (find_parents()) {
      find_lookalikes(id);
      gather_columns();
      list_children();
      weigh();
    }
    for (const int i : features) position(i) = 0;
    return guesses_;
  }

 private:
  /// Bounds the time of one ranking to some tens of microseconds.
  static constexpr std::size_t most_candidates = 2048;
  /// Only the latest answers, in words of 64, are consulted, so that time stays linear in K.
  static constexpr std::size_t consulted_words = 256;
  /// A candidate inside this many masks without a residual is dropped unweighed. One is enough
  /// where no terms can cancel.
  static constexpr int most_closed = 5;

  struct Parent {
    std::uint64_t subset = 0;
    std::span<const int> features{};
    double value = 0;
  };

  struct Child {
    std::uint64_t subset = 0;
    bool possible = true;
    Traits traits{};
  };

  std::uint64_t& position(int feature) { return position_[static_cast<std::size_t>(feature)]; }
  [[nodiscard]] bool matches(double value) const { return std::abs(value - residual_) <= slack_; }
  [[nodiscard]] std::size_t first_word() const {
    return findings_->masks().words() - std::min(findings_->masks().words(), consulted_words);
  }

  bool find_parents() {
    parents_.assign(1, {});
    const std::uint64_t outside = ~Priors::signature(features_);
    for (const int i : features_) {
      for (const int filed : priors_->filed_under(i)) {
        if ((priors_->signature(filed) & outside) != 0) continue;
        const FoundTerm& term = findings_->terms()[static_cast<std::size_t>(filed)];
        std::uint64_t subset = 0;
        const bool inside = every(term.features, [&](int k) {
          subset |= position(k);
          return position(k) != 0;
        });
        if (inside && term.alive) parents_.push_back({subset, term.features, term.estimate.value});
      }
      if (parents_.size() * features_.size() > most_candidates) return false;
    }
    return true;
  }

  /// The other masks with this residual, and the known terms of this magnitude.
  void find_lookalikes(std::size_t id) {
    alike_.assign(findings_->masks().words(), 0);
    alike_count_ = 0;
    twins_.clear();
    if (!priors_->distinctive(residual_)) return;
    const std::size_t first = first_word();
    for_each_bit(findings_->open_words().subspan(first), [&](std::size_t offset) {
      const std::size_t other = 64 * first + offset;
      if (other == id || !matches(findings_->residual(other).value)) return;
      alike_[other / 64] |= bit_at(other);
      ++alike_count_;
    });
    for (const int twin : priors_->with_magnitude(residual_)) {
      const FoundTerm& term = findings_->terms()[static_cast<std::size_t>(twin)];
      std::uint64_t subset = 0;
      for (const int i : term.features) subset |= position(i);
      twins_.push_back({subset, term.features, term.estimate.value});
    }
  }

  /// The child with this subset, and whether it is new.
  std::pair<Child*, bool> child_at(std::uint64_t subset) {
    std::size_t slot = mix(subset) & (slots_.size() - 1);
    while (slots_[slot] >= 0) {
      Child& child = children_[static_cast<std::size_t>(slots_[slot])];
      if (child.subset == subset) return {&child, false};
      slot = (slot + 1) & (slots_.size() - 1);
    }
    slots_[slot] = static_cast<int>(children_.size());
    children_.push_back({.subset = subset});
    return {&children_.back(), true};
  }

  void list_children() {
    children_.clear();
    children_.reserve(parents_.size() * (features_.size() + 1));  // child_at hands out pointers
    slots_.assign(std::bit_ceil(2 * parents_.size() * (features_.size() + 1)), -1);
    for (const Parent& parent : parents_) child_at(parent.subset).first->possible = false;
    for (const Parent& parent : parents_) {
      const auto siblings = static_cast<int>(priors_->children(parent.features));
      std::array<Child*, 64> children;  // read only where `fresh` says
      std::uint64_t fresh = 0;
      for (std::size_t j = 0; j < features_.size(); ++j) {
        if ((parent.subset & bit_at(j)) != 0) continue;
        const auto [child, is_new] = child_at(parent.subset | bit_at(j));
        Traits& traits = child->traits;
        ++traits.parents;
        traits.undone_parents += matches(-parent.value) ? 1 : 0;
        traits.siblings += siblings;
        traits.largest_parent = std::max(traits.largest_parent, std::abs(parent.value / residual_));
        children[j] = child;
        if (is_new) fresh |= bit_at(j);
      }
      consult_answers(parent, children, fresh);
    }
  }

  /// Copies the columns of the mask's features, because every parent goes through them.
  void gather_columns() {
    const MaskTable& masks = findings_->masks();
    const std::size_t first = first_word();
    columns_.resize((masks.words() - first) * features_.size());
    for (std::size_t w = first, k = 0; w < masks.words(); ++w) {
      for (const int i : features_) columns_[k++] = masks.column(i, w);
    }
  }

  void consult_answers(const Parent& parent, const std::array<Child*, 64>& children,
                       std::uint64_t live) const {
    const std::size_t first = first_word();
    for (std::size_t w = findings_->masks().words(); w-- > first && live != 0;) {
      const std::uint64_t* columns = &columns_[(w - first) * features_.size()];
      std::uint64_t around_parent = ~std::uint64_t{0};
      for (std::uint64_t rest = parent.subset; rest != 0; rest &= rest - 1) {
        around_parent &= columns[std::countr_zero(rest)];
      }
      if (around_parent == 0) continue;
      for (std::uint64_t rest = live; rest != 0; rest &= rest - 1) {
        const auto j = static_cast<std::size_t>(std::countr_zero(rest));
        for (std::uint64_t around = around_parent & columns[j]; around != 0; around &= around - 1) {
          const std::size_t id = 64 * w + static_cast<std::size_t>(std::countr_zero(around));
          count(*children[j], id, findings_->mask_size(id) - parent.features.size() - 1);
          if (children[j]->possible) continue;
          live &= ~bit_at(j);
          break;
        }
      }
    }
  }

  /// Rounding gathers on large masks, which can then hold a faint term and still look reproduced.
  [[nodiscard]] bool would_show(std::size_t id) const {
    constexpr double plain_to_see = 1024;  // tolerances; saves the exact test in double precision
    const double size = std::abs(residual_);
    return size > plain_to_see * findings_->tolerance() ||
           size > findings_->tolerance(findings_->residual(id));
  }

  /// Notes an answer whose mask holds the child and `extra` more features.
  void count(Child& child, std::size_t id, std::size_t extra) const {
    constexpr std::size_t tight = 3;
    constexpr std::size_t loose = 12;
    Traits& traits = child.traits;
    if (findings_->open(id)) {
      ++traits.open;
      traits.open_tight += extra <= tight ? 1 : 0;
      traits.alike += (alike_[id / 64] & bit_at(id)) != 0 ? 1 : 0;
    } else if (extra > 0 && findings_->is_anchor(id)) {
      ++traits.anchors;
    } else if (extra == 0 || would_show(id)) {
      ++traits.closed[(extra > tight ? 1U : 0U) + (extra > loose ? 1U : 0U)];
      child.possible = extra > 0 && traits.closed_count() < (priors_->one_sign() ? 1 : most_closed);
    }
  }

  /// Fills in the traits that are worth finding only for the children that are still possible.
  void complete(std::uint64_t subset, Traits& traits) const {
    traits.degree = std::popcount(subset);
    traits.mask_size = static_cast<int>(features_.size());
    traits.unlike = alike_count_ - traits.alike;
    traits.least_log_weight = log_weights_[static_cast<std::size_t>(std::countr_zero(subset))];
    for_each_bit({&subset, 1}, [&](std::size_t a) {
      traits.least_log_weight = std::min(traits.least_log_weight, log_weights_[a]);
      traits.mean_log_weight += log_weights_[a] / static_cast<float>(traits.degree);
      const std::uint64_t lower = subset & (bit_at(a) - 1);
      for_each_bit({&lower, 1}, [&](std::size_t b) {
        const auto together = static_cast<int>(priors_->together(features_[a], features_[b]));
        traits.least_together = std::min(traits.least_together, together);
        traits.strangers += together == 0 ? 1 : 0;
      });
    });
    traits.has_twins = !twins_.empty();
    for (const Parent& twin : twins_) {
      const int distance = traits.degree + static_cast<int>(twin.features.size()) -
                           2 * std::popcount(twin.subset & subset);
      const bool opposite = (twin.value < 0) != (residual_ < 0);
      traits.next_twins += distance == 1 && opposite ? 1 : 0;
      traits.near_twins += distance == 2 && !opposite ? 1 : 0;
      traits.nearest_twin = std::min(traits.nearest_twin, distance);
    }
  }

  void weigh() {
    const auto terms = static_cast<double>(findings_->terms().size() + 1);
    for (std::size_t j = 0; j < features_.size(); ++j) {
      log_weights_[j] = static_cast<float>(std::log(priors_->weight(features_[j]) / terms));
    }
    double total = 1;
    for (Child& child : children_) {
      if (!child.possible) continue;
      complete(child.subset, child.traits);
      guesses_.push_back({child.subset, std::exp(static_cast<double>(child.traits.log_odds()))});
      total += guesses_.back().probability;
    }
    for (Guess& guess : guesses_) guess.probability /= total;
  }

  const Findings* findings_;
  const Priors* priors_;
  std::vector<std::uint64_t> position_;  // of each feature in the mask, as a bit; else 0
  std::span<const int> features_;
  double residual_ = 0;
  double slack_ = 0;
  std::array<float, 64> log_weights_{};
  std::vector<Parent> parents_;
  std::vector<Parent> twins_;
  std::vector<std::uint64_t> alike_;
  int alike_count_ = 0;
  std::vector<std::uint64_t> columns_;  // by word, then position
  std::vector<Child> children_;
  std::vector<int> slots_;
  std::vector<Guess> guesses_;
};

}  // namespace mobius::detail::searching
