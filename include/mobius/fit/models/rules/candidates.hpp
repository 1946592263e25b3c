// Which conjunctions are worth trying next, and how much evidence each one needs.
//
// A term of any degree leaves a trace on its subsets, and a tree's leaves extend one another, so
// candidates are the chosen conjunctions with one condition added, removed or replaced. One pass
// over the masks on which a parent holds correlates the residual with all of its 2n children.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/fit/models/rules/rules.hpp>

namespace mobius::detail::fitting {

/// A longer conjunction holds on too few masks to be found.
inline constexpr std::size_t most_conditions = 24;

/// Prior odds of a conjunction: it extends a chosen one, by a feature that others use too.
class RulePrior {
 public:
  RulePrior(const Rules& rules, std::size_t features) : share_(features, 0.0) {
    double uses = 0;
    double singles = 0;
    for (const Rule& rule : rules) {
      singles += rule.conditions.size() == 1 ? 1 : 0;
      if (rule.conditions.size() > most_conditions) continue;
      const Conjunction set = features_in(rule.conditions);
      parents_[set] = 1;
      for (std::size_t i = 0; i < set.size(); ++i) {
        share_[feature_of(set[i])] += 1;
        uses += 1;
        ++subsets_[without_position(set, i)];
      }
    }
    const double smoothing = 10 + (0.1 * uses);
    for (double& share : share_) {
      share = (share + (smoothing / static_cast<double>(features))) / (uses + smoothing);
    }
    uses_ = uses + smoothing;
    // Among thousands of features, many pass the least cost by chance.
    single_cost_ =
        std::max(least_single_cost, 2 * std::log(static_cast<double>(features) / (20 + singles)));
  }

  /// The t² that a conjunction must reach: twice the log odds against it. A chosen one does not
  /// count as its own support.
  [[nodiscard]] double cost(const Conjunction& conditions, bool chosen) const {
    if (conditions.empty()) return -1;
    if (conditions.size() > most_conditions) return long_cost;
    if (conditions.size() == 1) return single_cost_ + (is_absent(conditions[0]) ? 1 : 0);
    const Conjunction set = features_in(conditions);
    double odds = 0;
    for (std::size_t i = 0; i < set.size(); ++i) {
      const Conjunction parent = without_position(set, i);
      const auto sibling = subsets_.find(parent);
      const bool shared = sibling != subsets_.end() && sibling->second > (chosen ? 1 : 0);
      const double support = parents_.contains(parent) ? 1.0 : (shared ? 0.3 : 0.05);
      odds += support * (share_[feature_of(set[i])] - (chosen ? 1 / uses_ : 0));
    }
    return base_cost + absence_cost * real(count_absences(conditions)) - 2 * std::log(odds);
  }

  [[nodiscard]] double share(std::size_t feature) const { return share_[feature]; }

 private:
  // These, and the shares above, were set on the tree models of the benchmark.
  static constexpr double base_cost = 5;
  static constexpr double absence_cost = 0.7;
  static constexpr double least_single_cost = 6;
  static constexpr double long_cost = 25;

  static Conjunction features_in(Conjunction conditions) {
    for (std::size_t& condition : conditions) condition = present(feature_of(condition));
    return conditions;
  }

  std::vector<double> share_;
  double uses_ = 0;
  double single_cost_ = 0;
  std::map<Conjunction, int> parents_;
  std::map<Conjunction, int> subsets_;
};

/// Adds one condition after another, for as long as the values under them stand out more. A long
/// rule that decides much of f is found so, where growth would cover it with many short ones. It is
/// empty if chance would do as well.
inline Conjunction most_outstanding(const MaskTable& masks, const Array& values) {
  const MaskTable columns = masks.transposed();
  const Array centred = values - values.mean();
  const auto excess = [all = real(masks.size())](double sum, double count) {
    return count > 0 && count < all ? sum / std::sqrt(count * (1 - count / all)) : 0;
  };
  Conjunction conditions;
  double highest = 0;
  for (double total = 0; conditions.size() < most_conditions;) {
    const Bits rows = where(columns, conditions);
    const auto size = real(count_bits(rows));
    const Array sums = feature_sums(masks, rows, centred);
    std::optional<Rule> next;
    for (std::size_t c = 0; c < 2 * masks.width(); ++c) {
      const auto held = real(count_common(rows, columns[feature_of(c)]));
      const double sum = is_absent(c) ? total - sums[feature_of(c)] : sums[feature_of(c)];
      const double score = excess(sum, is_absent(c) ? size - held : held);
      if (held == 0 || held == size || score <= highest) continue;
      highest = score;
      next = {with(conditions, c), sum};
    }
    if (!next) break;
    conditions = next->conditions;
    total = next->value;
  }
  // Each condition was the best of 2n, and so gains about 2 log(2n) variances by chance.
  const double by_chance = 2 * std::log(2 * real(masks.width())) * real(conditions.size());
  const double gain = square(highest);
  const double left = (centred.square().sum() - gain) / real(masks.size());
  return gain > by_chance * left ? conditions : Conjunction();
}

/// Finds the conjunctions that correlate best with a residual.
class CandidateSearch {
 public:
  /// Refers to its arguments. `columns` is `masks` transposed.
  CandidateSearch(const MaskTable& masks, const MaskTable& columns, const Array& residual,
                  const RulePrior& prior, std::size_t most_absences)
      : masks_(&masks), columns_(&columns), residual_(&residual), most_absences_(most_absences) {
    const double power = residual.square().mean();
    for (std::size_t i = 0; i < masks.width(); ++i) {
      bonuses_.push_back(power * std::log(prior.share(i)));
    }
  }

  /// The `count` best that are not among `rules`. `wide` also tries the pairs and triples that it
  /// can afford, for terms without a trace, as in XOR.
  std::vector<Conjunction> best(const Rules& rules, std::size_t count, bool wide, Random& random) {
    std::map<Conjunction, int> chosen;
    for (const Rule& rule : rules) chosen[rule.conditions] = 1;
    const std::vector<Conjunction> parents = parents_of(rules, wide, random);
    // A child may come from several parents, so more are kept than wanted.
    most_kept_ = 4 * count;
    std::size_t work = 0;
    for (std::size_t p = 0;
         p < parents.size() && work < std::min(most_work, work_a_row * masks_->size()); ++p) {
      work += scan(parents[p], chosen.contains(parents[p]));
    }
    prune();
    std::vector<Conjunction> found;
    for (const Child& child : children_) {
      if (found.size() >= count) break;
      Conjunction conditions =
          child.condition == no_condition ? *child.parent : with(*child.parent, child.condition);
      if (chosen.try_emplace(conditions, 1).second) found.push_back(std::move(conditions));
    }
    return found;
  }

 private:
  static constexpr std::size_t no_condition = ~std::size_t{0};
  /// Words of masks that one search reads: about a third of a second. Later rounds see other
  /// parents.
  static constexpr std::size_t most_work = 50'000'000;
  static constexpr std::size_t work_a_row = 2000;

  struct Child {
    const Conjunction* parent = nullptr;
    std::size_t condition = 0;
  };

  /// The empty conjunction, then the others in random order.
  [[nodiscard]] std::vector<Conjunction> parents_of(const Rules& rules, bool wide,
                                                    Random& random) const {
    std::map<Conjunction, int> parents{{{}, 0}};
    for (const Rule& rule : rules) {
      if (rule.conditions.size() > most_conditions) continue;
      parents.try_emplace(rule.conditions, 0);
      for (std::size_t i = 0; i < rule.conditions.size(); ++i) {
        parents.try_emplace(without_position(rule.conditions, i), 0);
      }
      // A feature's absence says the same as its presence, but has other children.
      if (rule.conditions.size() == 1 && most_absences_ > 0)
        parents.try_emplace({rule.conditions[0] ^ 1}, 0);
    }
    const std::size_t n = masks_->width();
    constexpr std::size_t most_added = 1024;
    for (std::size_t i = 0; wide && i < n && n <= most_added; ++i) {
      parents.try_emplace({present(i)}, 0);
      for (std::size_t j = 0; j < i && n * n <= 2 * most_added; ++j)
        parents.try_emplace({present(j), present(i)}, 0);
    }
    std::vector<Conjunction> order;
    order.reserve(parents.size());
    for (const auto& entry : parents) order.push_back(entry.first);
    random.shuffle(std::span(order).subspan(1));
    return order;
  }

  /// Scores the children of `parent` by the squared error that each would remove. Returns the work.
  std::size_t scan(const Conjunction& parent, bool is_chosen) {
    const Bits rows = where(*columns_, parent);
    const std::size_t count = count_bits(rows);
    if (count == 0) return 0;
    const auto size = static_cast<double>(count);
    double total = 0;
    for_each_bit(rows, [&](std::size_t i) { total += (*residual_)[i]; });
    // About half of a parent's own effect is already in its chosen child.
    if (!is_chosen) offer({&parent, no_condition}, 2 * square(total) / size);
    if (parent.size() >= most_conditions) return 0;
    const Array sums = feature_sums(*masks_, rows, *residual_);
    for (std::size_t i = 0; i < masks_->width(); ++i) {
      const auto held = static_cast<double>(count_common(rows, (*columns_)[i]));
      if (held == 0 || held == size) continue;
      const double split = square(sums[i] - total * held / size) * size / (held * (size - held));
      offer({&parent, present(i)}, std::max(split, square(sums[i]) / held) + bonuses_[i]);
      if (count_absences(parent) >= most_absences_) continue;
      offer({&parent, absent(i)},
            std::max(split, square(total - sums[i]) / (size - held)) + bonuses_[i]);
    }
    if (children_.size() > 2 * most_kept_) prune();
    return (count + masks_->size() / 8 + 512) * words_for(masks_->width());
  }

  void offer(Child child, double score) {
    if (score <= bar_) return;
    children_.push_back(child);
    scores_.push_back(score);
  }

  void prune() {
    std::vector<Child> children;
    std::vector<double> scores;
    for (const std::size_t j : largest(scores_, most_kept_)) {
      children.push_back(children_[j]);
      scores.push_back(scores_[j]);
    }
    if (scores.size() == most_kept_) bar_ = scores.back();
    children_ = std::move(children);
    scores_ = std::move(scores);
  }

  const MaskTable* masks_;
  const MaskTable* columns_;
  const Array* residual_;
  std::size_t most_absences_;
  std::vector<double> bonuses_;  // by feature, for its prior odds
  std::vector<Child> children_;
  std::vector<double> scores_;
  std::size_t most_kept_ = 0;
  double bar_ = -std::numeric_limits<double>::infinity();
};

}  // namespace mobius::detail::fitting
