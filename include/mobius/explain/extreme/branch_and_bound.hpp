// Branch and bound for the best mask. The bound shares each positive product that can still be
// completed among its open variables, and takes the best shares that fit.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include <mobius/explain/extreme/mask_problem.hpp>

namespace mobius::detail {

class BranchAndBound {
 public:
  BranchAndBound(const MaskProblem& problem, Incumbent& best)
      : problem_(&problem),
        best_(&best),
        chosen_(problem.features.size()),
        open_(problem.features.size(), true),
        scores_(problem.features.size()),
        live_(problem.products.size()) {
    std::iota(live_.begin(), live_.end(), std::size_t{0});
  }

  /// Improves the incumbent. Returns whether every mask was seen or ruled out.
  bool run(std::int64_t most_steps) {
    std::vector<Branch> path;
    Node node{live_.size(), 0, 0};
    while (steps_ < most_steps) {
      if (const std::size_t v = visit(node); v != none) {
        path.push_back({v, node});
        open_[v] = false;
        chosen_[v] = true;
        ++node.count;
        continue;
      }
      for (; !path.empty() && !chosen_[path.back().variable]; path.pop_back()) {
        open_[path.back().variable] = true;
      }
      if (path.empty()) return true;
      chosen_[path.back().variable] = false;
      node = path.back().parent;
    }
    return false;
  }

 private:
  static constexpr std::size_t none = ~std::size_t{0};

  struct Node {
    std::size_t live;   // the first so many of live_ are neither complete nor ruled out
    std::size_t count;  // variables chosen
    double value;       // of the complete products
  };
  struct Branch {
    std::size_t variable;
    Node parent;
  };

  /// The variable to branch on, or `none` if nothing below this node can beat the incumbent.
  std::size_t visit(Node& node) {
    std::fill(scores_.begin(), scores_.end(), 0);
    for (std::size_t i = node.live; i-- > 0;) {
      if (!score(problem_->products[live_[i]], node)) std::swap(live_[i], live_[--node.live]);
    }
    if (node.count >= problem_->least && node.value > best_->value) *best_ = {chosen_, node.value};

    std::size_t top = none;
    ranked_.clear();
    for (std::size_t v = 0; v < scores_.size(); ++v) {
      if (!open_[v]) continue;
      ranked_.push_back(scores_[v]);
      if (top == none || scores_[v] > scores_[top]) top = v;
    }
    steps_ += 4 * std::ssize(scores_);
    const std::size_t room = std::min(problem_->most - node.count, ranked_.size());
    if (room == 0 || node.count + room < problem_->least) return none;
    std::sort(ranked_.begin(), ranked_.end(), std::greater<>());
    double bound = node.value;
    for (std::size_t i = 0; i < room; ++i) {
      if (ranked_[i] > 0 || node.count + i < problem_->least) bound += ranked_[i];
    }
    return bound > best_->value ? top : none;
  }

  /// Returns whether the product is still undecided.
  bool score(const MaskProblem::Product& product, Node& node) {
    steps_ += std::ssize(product.variables);
    std::size_t missing = 0;
    for (const std::size_t v : product.variables) {
      if (!open_[v] && !chosen_[v]) return false;
      if (open_[v]) ++missing;
    }
    if (missing == 0) node.value += product.value;
    if (missing == 0 || node.count + missing > problem_->most) return false;
    if (missing == 1 || product.value > 0) {
      const double share = product.value / static_cast<double>(missing);
      for (const std::size_t v : product.variables) scores_[v] += share;
    }
    return true;
  }

  const MaskProblem* problem_;
  Incumbent* best_;
  std::vector<bool> chosen_;
  std::vector<bool> open_;
  std::vector<double> scores_;
  std::vector<double> ranked_;
  std::vector<std::size_t> live_;
  std::int64_t steps_ = 0;
};

}  // namespace mobius::detail
