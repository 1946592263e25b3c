// Sparse least squares over conjunctions: pool the chosen ones with the best candidates, choose
// again among the pool, and repeat until the choice settles.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>
#include <utility>
#include <vector>

#include <mobius/fit/algebra/inverse_factor.hpp>
#include <mobius/fit/algebra/matrix.hpp>
#include <mobius/fit/mask_table.hpp>
#include <mobius/fit/models/rules/candidates.hpp>
#include <mobius/fit/models/rules/rules.hpp>
#include <mobius/fit/models/rules/stepwise.hpp>

namespace mobius::detail::fitting {

/// The work of a round grows with the cube of the rules, and is about a second at this many.
inline constexpr std::size_t most_rules = 1536;

struct RegressionGoal {
  std::size_t most = most_rules;
  int rounds = 40;
  /// It stops when the cubes of the rounds' numbers of rules sum to more.
  double most_work = std::numeric_limits<double>::infinity();
  /// Asks for the best `most` Möbius terms, rather than for the rules that the evidence supports.
  bool best_terms = false;
  std::size_t most_absences = most_conditions;
  /// A factor on the evidence that a rule needs.
  double caution = 1;
  /// It stops after a round that removes less than this share of the error above `least_variance`.
  double least_gain = 0.01;
  /// Errors of this variance are not worth a rule.
  double least_variance = 0;
  /// Candidates in every round.
  std::span<const Conjunction> offered{};
  /// Whitens the errors, when they are correlated.
  const InverseFactor* errors = nullptr;
};

/// The lower triangle of the Gram matrix of some sets of rows, bordered by `values`.
inline Matrix bordered_gram(const MaskTable& sets, const Array& values) {
  Matrix products = Matrix::Zero(sets.size() + 1, sets.size() + 1);
  for (std::size_t j = 0; j < sets.size(); ++j) {
    for (std::size_t k = 0; k <= j; ++k) products(j, k) = real(count_common(sets[j], sets[k]));
    double sum = 0;
    for_each_bit(sets[j], [&](std::size_t i) { sum += values.coeff(i); });
    products(sets.size(), j) = sum;
  }
  products(sets.size(), sets.size()) = values.square().sum();
  return products;
}

class Regression {
 public:
  /// Refers to its arguments.
  Regression(const MaskTable& masks, const Array& targets)
      : masks_(&masks), columns_(masks.transposed()), targets_(&targets) {}

  [[nodiscard]] Rules improve(Rules rules, const RegressionGoal& goal) const {
    Random random(masks_->size(), rules.size());
    double work = 0;
    for (int round = 0; round < goal.rounds && work <= goal.most_work; ++round) {
      if (improve_once(rules, goal, round == 0 && goal.errors == nullptr, random)) break;
      work += std::pow(real(rules.size()), 3);
    }
    return rules;
  }

  [[nodiscard]] Array residual(const Rules& rules) const {
    Array left = *targets_;
    add_rules(left, -1.0, rules, columns_);
    return left;
  }

 private:
  static constexpr std::size_t least_candidates = 200;
  /// The cost of a term among the best: it only keeps out those that do nothing.
  static constexpr double token_cost = 0.01;

  /// The Gram matrix of the pool, bordered by the residual.
  [[nodiscard]] Matrix products_of(const std::vector<Conjunction>& pool, const Array& left,
                                   const InverseFactor* errors) const {
    MaskTable holds(masks_->size());
    for (const Conjunction& conditions : pool) holds.add(where(columns_, conditions));
    if (errors == nullptr) return bordered_gram(holds, left);
    Matrix rows = Matrix::Zero(pool.size() + 1, masks_->size());
    for (std::size_t j = 0; j < pool.size(); ++j) {
      for_each_bit(holds[j], [&](std::size_t i) { rows(j, i) = 1; });
    }
    rows.row(pool.size()) = left.transpose();
    return gram(errors->whiten(rows));
  }

  /// Returns whether the choice has settled.
  bool improve_once(Rules& rules, const RegressionGoal& goal, bool wide, Random& random) const {
    const Array left = residual(rules);
    const RulePrior prior(rules, masks_->width());
    std::vector<Conjunction> pool;
    std::vector<double> values;
    for (const Rule& rule : rules) {
      pool.push_back(rule.conditions);
      values.push_back(rule.value);
    }
    const Array pull = goal.errors != nullptr ? goal.errors->solve(left) : left;
    CandidateSearch search(*masks_, columns_, pull, prior, goal.most_absences);
    for (Conjunction& candidate :
         search.best(rules, least_candidates + rules.size() / 2, wide, random)) {
      pool.push_back(std::move(candidate));
    }
    pool.insert(pool.end(), goal.offered.begin(), goal.offered.end());
    std::vector<double> costs(pool.size(), token_cost);
    for (std::size_t j = 0; j < pool.size() && !goal.best_terms; ++j) {
      costs[j] = goal.caution * prior.cost(pool[j], j < rules.size());
    }
    Matrix products = products_of(pool, left, goal.errors);
    const double before = products(pool.size(), pool.size());
    Stepwise choice(std::move(products), values);
    const std::size_t moves = choice.improve({.costs = costs,
                                              .most = goal.most,
                                              .observations = static_cast<double>(masks_->size()),
                                              .least_variance = goal.least_variance});
    rules.clear();
    for (std::size_t j = 0; j < pool.size(); ++j) {
      if (choice.chosen(j)) rules.push_back({std::move(pool[j]), choice.coefficient(j)});
    }
    const auto observations = static_cast<double>(masks_->size());
    if (before <= goal.least_variance * observations) return moves == 0;
    return before - choice.rss() <= goal.least_gain * (before - goal.least_variance * observations);
  }

  const MaskTable* masks_;
  MaskTable columns_;
  const Array* targets_;
};

}  // namespace mobius::detail::fitting
