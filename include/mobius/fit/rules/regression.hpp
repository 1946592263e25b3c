// Sparse least squares over conjunctions: pool the chosen ones with the best candidates, choose
// again among the pool, and repeat until the choice settles.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/algebra/whitener.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/fit/rules/candidates.hpp>
#include <mobius/fit/rules/rules.hpp>
#include <mobius/fit/rules/stepwise.hpp>

namespace mobius::detail::fitting {

/// The work of a round grows with the cube of the rules, and is about a second at this many.
inline constexpr std::size_t most_rules = 1536;

struct RegressionGoal {
  std::size_t most = most_rules;
  int rounds = 40;
  /// Asks for the best `most` Möbius terms, rather than for the rules that the evidence supports.
  bool best_terms = false;
  /// Whether a rule may ask for a feature's absence.
  bool absences = true;
  /// Errors of this variance are not worth a rule.
  double least_variance = 0;
  /// Candidates in every round.
  std::span<const Conjunction> offered{};
  /// Rows that must be matched almost exactly. Only with independent errors.
  std::span<const std::size_t> pinned{};
  /// Whitens the errors, when they are correlated.
  const Whitener* errors = nullptr;
};

class Regression {
 public:
  /// Refers to its arguments.
  Regression(const MaskTable& masks, std::span<const double> targets)
      : masks_(&masks), columns_(masks.transposed()), targets_(targets) {}

  [[nodiscard]] Rules improve(Rules rules, const RegressionGoal& goal) const {
    Random random(masks_->size(), rules.size());
    for (int round = 0; round < goal.rounds; ++round) {
      if (improve_once(rules, goal, round == 0 && goal.errors == nullptr, random)) break;
    }
    return rules;
  }

  [[nodiscard]] std::vector<double> residual(const Rules& rules) const {
    std::vector<double> left(targets_.begin(), targets_.end());
    add_rules(left, -1.0, rules, columns_);
    return left;
  }

 private:
  static constexpr std::size_t least_candidates = 200;
  /// The cost of a term among the best: it only keeps out those that do nothing.
  static constexpr double token_cost = 0.01;

  /// A pinned row outweighs all of the others together.
  [[nodiscard]] double pin_weight() const { return 4 * static_cast<double>(masks_->size()); }

  /// The residual as the normal equations see it.
  [[nodiscard]] std::vector<double> weighted(std::vector<double> left,
                                             const RegressionGoal& goal) const {
    if (goal.errors != nullptr) return goal.errors->solve(left);
    for (const std::size_t row : goal.pinned) left[row] *= 1 + pin_weight();
    return left;
  }

  [[nodiscard]] Matrix plain_gram(const std::vector<Conjunction>& pool,
                                  std::span<const double> left, const RegressionGoal& goal) const {
    const std::vector<double> pull = weighted({left.begin(), left.end()}, goal);
    MaskTable holds(masks_->size());
    Matrix products(pool.size() + 1, pool.size() + 1);
    const std::span<double> last = products[pool.size()];
    for (std::size_t j = 0; j < pool.size(); ++j) {
      holds.add(where(columns_, pool[j]));
      for (std::size_t k = 0; k <= j; ++k) {
        products[j][k] = static_cast<double>(count_common(holds[j], holds[k]));
      }
      for (const std::size_t row : goal.pinned) {
        for (std::size_t k = 0; k <= j && bit_at(holds[j], row); ++k) {
          products[j][k] += bit_at(holds[k], row) ? pin_weight() : 0;
        }
      }
      double sum = 0;
      for_each_bit(holds[j], [&](std::size_t i) { sum += pull[i]; });
      last[j] = sum;
    }
    last.back() = dot(left, pull);
    return products;
  }

  [[nodiscard]] Matrix whitened_gram(const std::vector<Conjunction>& pool,
                                     std::span<const double> left, const Whitener& errors) const {
    Matrix rows(pool.size() + 1, masks_->size());
    for (std::size_t j = 0; j < pool.size(); ++j) {
      for_each_bit(where(columns_, pool[j]), [&](std::size_t i) { rows[j][i] = 1; });
    }
    std::copy(left.begin(), left.end(), rows[pool.size()].begin());
    return gram(errors.whiten(rows).all());
  }

  /// Returns whether the choice has settled.
  bool improve_once(Rules& rules, const RegressionGoal& goal, bool wide, Random& random) const {
    const std::vector<double> left = residual(rules);
    const RulePrior prior(rules, masks_->width());
    std::vector<Conjunction> pool;
    std::vector<double> values;
    for (const Rule& rule : rules) {
      pool.push_back(rule.conditions);
      values.push_back(rule.value);
    }
    const std::vector<double> pull = weighted(left, goal);
    CandidateSearch search(*masks_, columns_, pull, prior, goal.absences && !goal.best_terms);
    for (Conjunction& candidate :
         search.best(rules, least_candidates + rules.size() / 2, wide, random)) {
      pool.push_back(std::move(candidate));
    }
    pool.insert(pool.end(), goal.offered.begin(), goal.offered.end());
    std::vector<double> costs(pool.size(), token_cost);
    for (std::size_t j = 0; j < pool.size() && !goal.best_terms; ++j) {
      costs[j] = prior.cost(pool[j], j < rules.size());
    }
    const Matrix products = goal.errors != nullptr ? whitened_gram(pool, left, *goal.errors)
                                                   : plain_gram(pool, left, goal);
    Stepwise choice(products, values);
    const std::size_t moves = choice.improve({.costs = costs,
                                              .most = goal.most,
                                              .observations = static_cast<double>(masks_->size()),
                                              .least_variance = goal.least_variance});
    rules.clear();
    for (std::size_t j = 0; j < pool.size(); ++j) {
      if (choice.chosen(j)) rules.push_back({std::move(pool[j]), choice.coefficient(j)});
    }
    const double before = products[pool.size()].back();
    const auto observations = static_cast<double>(masks_->size());
    if (before <= goal.least_variance * observations) return moves == 0;
    return choice.rss() >= (1 - (goal.best_terms ? 1e-4 : 0.01)) * before;
  }

  const MaskTable* masks_;
  MaskTable columns_;
  std::span<const double> targets_;
};

}  // namespace mobius::detail::fitting
