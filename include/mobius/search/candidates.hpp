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
#include <vector>

#include <mobius/search/findings.hpp>
#include <mobius/search/priors.hpp>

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
    int parents = 0;
    int undone_parents = 0;       // whose value is minus the residual
    std::size_t siblings = 0;     // the children of its parents
    double largest_parent = 0;    // in magnitude
    std::array<int, 3> closed{};  // masks around it without a residual, from tight to loose
    int open = 0;                 // masks around it with a residual
    int open_tight = 0;
    int alike = 0;    // masks around it with this very residual
    int anchors = 0;  // known terms around it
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
        const bool inside = std::all_of(term.features.begin(), term.features.end(), [&](int k) {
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
      const std::size_t siblings = priors_->children(parent.features);
      std::array<Child*, 64> children;  // NOLINT(*-member-init): read only where `fresh` says
      std::uint64_t fresh = 0;
      for (std::size_t j = 0; j < features_.size(); ++j) {
        if ((parent.subset & bit_at(j)) != 0) continue;
        const auto [child, is_new] = child_at(parent.subset | bit_at(j));
        ++child->parents;
        child->undone_parents += matches(-parent.value) ? 1 : 0;
        child->siblings += siblings;
        child->largest_parent = std::max(child->largest_parent, std::abs(parent.value));
        children[j] = child;
        if (is_new) fresh |= bit_at(j);
      }
      consult_answers(parent, children, fresh);
    }
  }

  void consult_answers(const Parent& parent, const std::array<Child*, 64>& children,
                       std::uint64_t live) const {
    const MaskTable& masks = findings_->masks();
    for (std::size_t w = masks.words(); w-- > first_word() && live != 0;) {
      const std::uint64_t around_parent = masks.containing(parent.features, w);
      if (around_parent == 0) continue;
      for_each_bit({&live, 1}, [&](std::size_t j) {
        Child& child = *children[j];
        for (std::uint64_t around = around_parent & masks.column(features_[j], w);
             around != 0 && child.possible; around &= around - 1) {
          const std::size_t id = 64 * w + static_cast<std::size_t>(std::countr_zero(around));
          count(child, id, findings_->mask_size(id) - parent.features.size() - 1);
        }
        if (!child.possible) live &= ~bit_at(j);
      });
    }
  }

  /// Notes an answer whose mask holds the child and `extra` more features.
  void count(Child& child, std::size_t id, std::size_t extra) const {
    if (findings_->open(id)) {
      ++child.open;
      child.open_tight += extra <= 3 ? 1 : 0;
      child.alike += (alike_[id / 64] & bit_at(id)) != 0 ? 1 : 0;
    } else if (extra > 0 && findings_->is_anchor(id)) {
      ++child.anchors;
    } else {
      ++child.closed[(extra > 3 ? 1U : 0U) + (extra > 12 ? 1U : 0U)];
      child.possible = extra > 0 && child.closed[0] + child.closed[1] + child.closed[2] <
                                        (priors_->one_sign() ? 1 : most_closed);
    }
  }

  static constexpr std::size_t trait_count = 30;
  using Traits = std::array<float, trait_count>;

  [[nodiscard]] Traits traits(const Child& child) const {
    const auto log1p = [](auto x) { return x == 0 ? 0.0F : std::log(1 + static_cast<float>(x)); };
    const auto flag = [](bool x) { return x ? 1.0F : 0.0F; };
    const int degree = std::popcount(child.subset);
    float least_weight = 1e9F;
    float mean_weight = 0;
    std::size_t least_together = 1000;
    int strangers = 0;
    for_each_bit({&child.subset, 1}, [&](std::size_t a) {
      least_weight = std::min(least_weight, log_weights_[a]);
      mean_weight += log_weights_[a] / static_cast<float>(degree);
      const std::uint64_t lower = child.subset & (bit_at(a) - 1);
      for_each_bit({&lower, 1}, [&](std::size_t b) {
        const std::size_t together = priors_->together(features_[a], features_[b]);
        least_together = std::min(least_together, together);
        strangers += together == 0 ? 1 : 0;
      });
    });
    int next_twins = 0;  // one feature away
    int near_twins = 0;  // two away
    int nearest = 8;
    for (const Parent& twin : twins_) {
      const int distance = degree + static_cast<int>(twin.features.size()) -
                           2 * std::popcount(twin.subset & child.subset);
      const bool opposite = (twin.value < 0) != (residual_ < 0);
      next_twins += distance == 1 && opposite ? 1 : 0;
      near_twins += distance == 2 && !opposite ? 1 : 0;
      nearest = std::min(nearest, distance);
    }
    const float ratio =
        degree == 1
            ? 0
            : std::clamp(std::log(static_cast<float>(child.largest_parent / std::abs(residual_))),
                         -4.0F, 4.0F);
    return {1,
            flag(degree == 1),
            flag(degree == 2),
            log1p(degree),
            flag(static_cast<std::size_t>(degree) == features_.size()),
            log1p(features_.size()),
            log1p(child.parents - 1),
            flag(child.parents == degree),
            log1p(degree - child.parents),
            flag(child.undone_parents > 0),
            degree == 1 ? 0 : log1p(child.siblings / static_cast<std::size_t>(child.parents)),
            ratio,
            std::abs(ratio),
            least_weight,
            mean_weight,
            degree <= 2 ? 0 : log1p(least_together),
            log1p(strangers),
            log1p(child.closed[0]),
            log1p(child.closed[1]),
            log1p(child.closed[2]),
            flag(child.closed[0] + child.closed[1] + child.closed[2] == 0),
            log1p(child.open),
            log1p(child.open_tight),
            log1p(child.alike),
            log1p(alike_count_ - child.alike),
            log1p(child.anchors),
            log1p(next_twins),
            log1p(near_twins),
            twins_.empty() ? 0 : log1p(nearest),
            flag(!twins_.empty())};
  }

  void weigh() {
    static constexpr Traits weights{4.87F,  1.91F,  0.04F,  -0.09F, 0.26F,  -1.39F, 2.14F, -0.91F,
                                    -2.44F, 1.15F,  0.37F,  0.28F,  0.09F,  -0.05F, 0.51F, -0.24F,
                                    -1.35F, -3.10F, -2.15F, -1.01F, 1.34F,  0.97F,  1.69F, 1.22F,
                                    -1.44F, 0.38F,  2.16F,  1.12F,  -2.23F, 1.21F};
    for (std::size_t j = 0; j < features_.size(); ++j) {
      log_weights_[j] = static_cast<float>(
          std::log(priors_->weight(features_[j]) / static_cast<double>(findings_->terms().size())));
    }
    double total = 1;
    for (const Child& child : children_) {
      if (!child.possible) continue;
      const Traits values = traits(child);
      float score = 0;
      for (std::size_t k = 0; k < trait_count; ++k) score += weights[k] * values[k];
      guesses_.push_back({child.subset, std::exp(static_cast<double>(score))});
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
  std::vector<Child> children_;
  std::vector<int> slots_;
  std::vector<Guess> guesses_;
};

}  // namespace mobius::detail::searching
