// Tabu search (Glover, 1986) for a good mask: always flip the variable that gains most or loses
// least, but not one that was flipped just before, so that the walk leaves local peaks.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <optional>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/explain/extreme/mask_problem.hpp>

namespace mobius::detail {

class TabuSearch {
 public:
  explicit TabuSearch(const MaskProblem& problem)
      : problem_(&problem),
        products_of_(problem.features.size()),
        chosen_(problem.features.size()),
        gain_(problem.features.size()) {
    for (const MaskProblem::Product& product : problem.products) {
      Missing missing{product.variables.size(), 0};
      for (const std::size_t v : product.variables) {
        products_of_[v].push_back(missing_.size());
        missing.xor_of_variables ^= v;
      }
      missing_.push_back(missing);
      credit(missing_.size() - 1, 1);
    }
  }

  /// Starts once from the ranking alone, then from each of the best products: single flips would
  /// never assemble one of high degree.
  Incumbent run(std::int64_t most_steps) {
    constexpr std::size_t most_starts = 32;
    const std::vector<std::size_t> ranking = rank_variables();
    std::vector<double> values;
    values.reserve(problem_->products.size());
    for (const MaskProblem::Product& product : problem_->products) values.push_back(product.value);
    const std::vector<std::size_t> seeds = descending(values);
    start({}, ranking);
    walk(most_steps / 2);
    for (std::size_t i = 0; i < std::min(most_starts, seeds.size()) && steps_ < most_steps; ++i) {
      start(problem_->products[seeds[i]].variables, ranking);
      walk(most_steps);
    }
    return best_;
  }

 private:
  struct Missing {
    std::size_t count;
    std::size_t xor_of_variables;  // names the variable when count is 1
  };

  static std::vector<std::size_t> descending(const std::vector<double>& scores) {
    std::vector<std::size_t> order(scores.size());
    std::iota(order.begin(), order.end(), std::size_t{0});
    std::sort(order.begin(), order.end(), [&](std::size_t a, std::size_t b) {
      return scores[a] != scores[b] ? scores[a] > scores[b] : a < b;
    });
    return order;
  }

  /// By their mean effect on random masks of the wanted size.
  [[nodiscard]] std::vector<std::size_t> rank_variables() const {
    const double density = static_cast<double>(problem_->most) / static_cast<double>(gain_.size());
    std::vector<double> effects(gain_.size());
    for (const auto& [variables, value] : problem_->products) {
      const double effect = value * std::pow(density, static_cast<double>(variables.size() - 1));
      for (const std::size_t v : variables) effects[v] += effect;
    }
    return descending(effects);
  }

  void start(const std::vector<std::size_t>& seed, const std::vector<std::size_t>& ranking) {
    for (const std::size_t v : ranking) {
      if (chosen_[v]) flip(v);
    }
    for (const std::size_t v : seed) flip(v);
    for (const std::size_t v : ranking) {
      if (!chosen_[v] && count_ < problem_->most && (count_ < problem_->least || gain_[v] >= 0)) {
        flip(v);
      }
    }
    remember();
  }

  void walk(std::int64_t most_steps) {
    constexpr std::size_t patience = 64;  // flips without a new best before giving up
    constexpr std::size_t longest_ban = 8;
    std::vector<std::size_t> free_at(gain_.size());
    for (std::size_t now = 0, end = patience; now < end && steps_ < most_steps; ++now) {
      std::optional<std::size_t> move;
      for (std::size_t v = 0; v < gain_.size(); ++v) {
        // The size may stray by one, so that two flips make a swap.
        const bool fits = chosen_[v] ? count_ >= problem_->least : count_ <= problem_->most;
        if (fits && free_at[v] <= now && (!move || gain_[v] > gain_[*move])) move = v;
      }
      steps_ += std::ssize(gain_);
      if (!move) continue;
      flip(*move);
      free_at[*move] = now + 2 + random_.below(longest_ban);
      if (remember()) end = now + patience;
    }
  }

  bool remember() {
    if (count_ < problem_->least || count_ > problem_->most || value_ <= best_.value) return false;
    best_ = {chosen_, value_};
    return true;
  }

  void flip(std::size_t v) {
    value_ += gain_[v];
    chosen_[v] = !chosen_[v];
    count_ = chosen_[v] ? count_ + 1 : count_ - 1;
    for (const std::size_t p : products_of_[v]) {
      credit(p, -1);
      missing_[p].count = chosen_[v] ? missing_[p].count - 1 : missing_[p].count + 1;
      missing_[p].xor_of_variables ^= v;
      credit(p, 1);
    }
    steps_ += std::ssize(products_of_[v]);
  }

  /// Adds a product's part in the gains, or with sign -1 takes it back.
  void credit(std::size_t p, double sign) {
    const auto& [variables, value] = problem_->products[p];
    if (missing_[p].count == 1) gain_[missing_[p].xor_of_variables] += sign * value;
    if (missing_[p].count == 0) {
      for (const std::size_t v : variables) gain_[v] -= sign * value;
    }
  }

  const MaskProblem* problem_;
  std::vector<std::vector<std::size_t>> products_of_;
  std::vector<Missing> missing_;
  std::vector<bool> chosen_;
  std::vector<double> gain_;  // of flipping each variable
  std::size_t count_ = 0;
  double value_ = 0;
  std::int64_t steps_ = 0;
  Random random_{0};
  Incumbent best_;
};

}  // namespace mobius::detail
