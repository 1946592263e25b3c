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
#include <vector>

#include <mobius/fit/mask_table.hpp>
#include <mobius/fit/rules.hpp>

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
    for (const Rule& rule : rules) {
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
  }

  /// The t² that a conjunction must reach: twice the log odds against it. A chosen one does not
  /// count as its own support.
  [[nodiscard]] double cost(const Conjunction& conditions, bool chosen) const {
    if (conditions.empty()) return -1;
    if (conditions.size() > most_conditions) return long_cost;
    if (conditions.size() == 1) return single_cost + (is_absent(conditions[0]) ? 1 : 0);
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
    return 5 + (0.7 * static_cast<double>(negated)) - (2 * std::log(odds));
  }

  [[nodiscard]] double share(std::size_t feature) const { return share_[feature]; }

 private:
  static constexpr double single_cost = 6;
  static constexpr double long_cost = 25;

  static Conjunction features_in(Conjunction conditions) {
    for (std::size_t& condition : conditions) condition = present(feature_of(condition));
    return conditions;
  }

  std::vector<double> share_;
  double uses_ = 0;
  std::map<Conjunction, int> parents_;
  std::map<Conjunction, int> subsets_;
};

struct CandidateSearch {
  const MaskTable& masks;
  const MaskTable& columns;
  bool negations = true;
  /// Also tries all pairs and triples that it can afford, for terms without a trace, as in XOR.
  bool wide = false;

  /// The `count` most promising conjunctions that are not among `rules`.
  [[nodiscard]] std::vector<Conjunction> best(const Rules& rules, std::span<const double> residual,
                                              const RulePrior& prior, std::size_t count) const {
    std::map<Conjunction, int> parents{{{}, 0}};
    for (const Rule& rule : rules) {
      if (rule.conditions.size() > most_conditions) continue;
      parents[rule.conditions] = 1;
      for (std::size_t i = 0; i < rule.conditions.size(); ++i) {
        parents.try_emplace(without_position(rule.conditions, i), 0);
      }
    }
    if (wide) add_small_sets(parents);
    double power = 0;
    for (const double r : residual) power += r * r / static_cast<double>(residual.size());
    std::vector<double> bonus(masks.width());
    for (std::size_t i = 0; i < masks.width(); ++i) bonus[i] = 1 * power * std::log(prior.share(i));

    std::vector<Child> children;
    double bar = -std::numeric_limits<double>::infinity();
    const auto keep = [&](std::size_t most) {
      std::sort(children.begin(), children.end(), [](const Child& a, const Child& b) {
        return a.score != b.score ? a.score > b.score : a.serial < b.serial;
      });
      if (children.size() <= most) return;
      children.resize(most);
      bar = children.back().score;
    };
    std::size_t serial = 0;
    for (const auto& [parent, chosen] : parents) {
      const Bits rows = where(columns, parent);
      const auto size = static_cast<double>(count_bits(rows));
      if (size == 0) continue;
      double total = 0;
      for_each_bit(rows, [&](std::size_t i) { total += residual[i]; });
      const auto offer = [&](std::size_t condition, double score) {
        if (score > bar) children.push_back({&parent, condition, score, serial++});
      };
      if (chosen == 0) offer(no_condition, total * total / size * 2);
      const std::vector<double> sums = feature_sums(masks, rows, residual);
      for (std::size_t i = 0; i < masks.width() && parent.size() < most_conditions; ++i) {
        const auto held = static_cast<double>(count_common(rows, columns[i]));
        if (held == 0 || held == size) continue;
        const double contrast = sums[i] - (total * held / size);
        const double split = contrast * contrast * size / (held * (size - held));
        const double on = sums[i] * sums[i] / held;
        const double off = (total - sums[i]) * (total - sums[i]) / (size - held);
        offer(present(i), std::max(split, on) + bonus[i]);
        if (negations && !parent.empty() && chosen == 0)
          offer(absent(i), std::max(split, off) + bonus[i]);
      }
      if (children.size() > 8 * count) keep(4 * count);
    }
    keep(4 * count);

    std::vector<Conjunction> found;
    std::map<Conjunction, int> taken;
    for (const Rule& rule : rules) taken[rule.conditions] = 1;
    for (const Child& child : children) {
      if (found.size() >= count) break;
      Conjunction conditions =
          child.condition == no_condition ? *child.parent : with(*child.parent, child.condition);
      if (taken.try_emplace(conditions, 1).second) found.push_back(std::move(conditions));
    }
    return found;
  }

 private:
  static constexpr std::size_t no_condition = ~std::size_t{0};

  void add_small_sets(std::map<Conjunction, int>& parents) const {
    const std::size_t n = masks.width();
    constexpr std::size_t most_parents = 1024;
    for (std::size_t i = 0; i < n && n <= most_parents; ++i) {
      parents.try_emplace({present(i)}, 0);
      for (std::size_t j = 0; j < i && n * n <= 2 * most_parents; ++j)
        parents.try_emplace({present(j), present(i)}, 0);
    }
  }

  struct Child {
    const Conjunction* parent = nullptr;
    std::size_t condition = 0;
    double score = 0;
    std::size_t serial = 0;
  };
};

}  // namespace mobius::detail::fitting
