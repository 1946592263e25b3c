// Which conjunctions are worth trying next, and how much evidence each one needs.
//
// A term of any degree leaves a trace on its subsets, and a tree's leaves extend one another, so
// candidates are the chosen conjunctions with one condition added, removed or replaced. One pass
// over the masks on which a parent holds correlates the residual with all of its 2n children.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/fit/algebra/vectors.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/fit/rules/rules.hpp>

namespace mobius::detail::fitting {

/// A longer conjunction holds on too few masks to be found, and its absences multiply out to too
/// many terms.
inline constexpr std::size_t most_conditions = 12;

/// For each feature, the sum of `weights` over the masks in `rows` that hold it.
inline std::vector<double> feature_sums(const MaskTable& masks, std::span<const std::uint64_t> rows,
                                        std::span<const double> weights) {
  std::vector<double> sums(words_for(masks.width()) * 64);
  std::array<std::array<double, 256>, 8> by_byte{};
  for (std::size_t w = 0; w < words_for(masks.width()); ++w) {
    for (auto& table : by_byte) table.fill(0.0);
    for_each_bit(rows, [&](std::size_t i) {
      const std::uint64_t word = masks[i][w];
      const double weight = weights[i];
      MOBIUS_UNROLL
      for (std::size_t b = 0; b < 8; ++b) by_byte[b][(word >> (8 * b)) & 255U] += weight;
    });
    for (std::size_t b = 0; b < 8 && (w * 64) + (b * 8) < masks.width(); ++b) {
      for (std::size_t bit = 8; bit-- > 0;) {
        const std::size_t half = std::size_t{1} << bit;
        double sum = 0;
        for (std::size_t v = 0; v < half; ++v) {
          sum += by_byte[b][half + v];
          by_byte[b][v] += by_byte[b][half + v];
        }
        sums[(w * 64) + (b * 8) + bit] = sum;
      }
    }
  }
  sums.resize(masks.width());
  return sums;
}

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
    const auto negated = std::count_if(conditions.begin(), conditions.end(), is_absent);
    return base_cost + absence_cost * static_cast<double>(negated) - 2 * std::log(odds);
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

/// Finds the conjunctions that correlate best with a residual.
class CandidateSearch {
 public:
  /// Refers to its arguments. `columns` is `masks` transposed.
  CandidateSearch(const MaskTable& masks, const MaskTable& columns,
                  std::span<const double> residual, const RulePrior& prior, bool negations)
      : masks_(&masks), columns_(&columns), residual_(residual), negations_(negations) {
    const double power = dot(residual, residual) / static_cast<double>(residual.size());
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
    for (std::size_t p = 0; p < parents.size() && work < most_work; ++p) {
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
    for_each_bit(rows, [&](std::size_t i) { total += residual_[i]; });
    // About half of a parent's own effect is already in its chosen child.
    if (!is_chosen) offer({&parent, no_condition}, 2 * square(total) / size);
    if (parent.size() >= most_conditions) return 0;
    const std::vector<double> sums = feature_sums(*masks_, rows, residual_);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const auto held = static_cast<double>(count_common(rows, (*columns_)[i]));
      if (held == 0 || held == size) continue;
      const double split = square(sums[i] - total * held / size) * size / (held * (size - held));
      offer({&parent, present(i)}, std::max(split, square(sums[i]) / held) + bonuses_[i]);
      // Beside a chosen parent, a child with the absence adds nothing to that with the presence.
      if (!negations_ || parent.empty() || is_chosen) continue;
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
  std::span<const double> residual_;
  bool negations_;
  std::vector<double> bonuses_;  // by feature, for its prior odds
  std::vector<Child> children_;
  std::vector<double> scores_;
  std::size_t most_kept_ = 0;
  double bar_ = -std::numeric_limits<double>::infinity();
};

}  // namespace mobius::detail::fitting
