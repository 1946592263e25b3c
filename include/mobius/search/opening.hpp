// The first rounds of a search, which tell in about 40 queries what kind of function f is.
//
// A few features are asked alone. Those that change f are then asked in pairs, and if every pair
// interacts, in triples. In a network all of those sets are terms. In a tree model or a hypergraph
// most are not, and their residual is exactly 0. Where all terms are large, no single feature
// changes f at all, and a chain of growing masks shows how large they are.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/findings.hpp>

namespace mobius::detail::searching {

class Opening {
 public:
  Opening(Findings& findings, Random& random) : findings_(&findings), random_(&random) {}

  [[nodiscard]] bool finished() const { return finished_; }

  /// Whether at least three pairs and triples were asked, all are terms, and most are beyond any
  /// rounding, which touches them all too.
  [[nodiscard]] bool looks_dense() const {
    const double rounding = findings_->oracle().precision().loose();
    const auto beyond =
        std::ranges::count_if(interactions_, [&](double size) { return size > rounding; });
    return finished_ && sets_ >= 3 && interactions_.size() == sets_ &&
           2 * static_cast<std::size_t>(beyond) > sets_;
  }

  /// The density of the first mask of the chain that has a residual; 0 if there was no chain.
  [[nodiscard]] double first_open_density() const {
    if (ladder_.empty()) return 0;
    std::size_t size = findings_->n();
    for (const std::size_t id : ladder_) {
      if (findings_->answered(id) && findings_->open(id))
        size = std::min(size, findings_->mask_size(id));
    }
    return static_cast<double>(size) / static_cast<double>(findings_->n() + 1);
  }

  /// Accepts the terms that the last round showed.
  void read() {
    for (const auto& [id, features] : asked_) {
      if (!findings_->answered(id)) break;
      const bool is_term = findings_->open(id);
      if (is_term && features.size() > 1) {
        interactions_.push_back(std::abs(findings_->residual(id).value));
      }
      if (is_term) findings_->accept(id, features);
      if (is_term && features.size() == 1 && influential_.size() < most_influential) {
        influential_.push_back(features.front());
      }
      sets_ += features.size() > 1 ? 1 : 0;
    }
    asked_.clear();
    const bool needs_ladder =
        influential_.empty() && ladder_.empty() && findings_->n() > most_singles;
    finished_ = !needs_ladder &&
                (degree_ == 3 || influential_.size() <= degree_ || interactions_.size() < sets_);
  }

  void advance() {
    if (++degree_ == 1) {
      request({});
      findings_->request(Mask::full(findings_->n()));
      Mask singles(findings_->n());
      random_->fill_count(singles, std::min(findings_->n(), most_singles));
      for (const int i : singles.features()) request({i});
      return;
    }
    if (influential_.empty()) request_ladder();
    const std::size_t count = std::min(influential_.size(), most_influential + 2 - degree_);
    for (std::uint64_t subset = 0; subset < bit_at(count); ++subset) {
      Features features;
      for_each_bit({&subset, 1}, [&](std::size_t j) { features.push_back(influential_[j]); });
      if (features.size() == degree_) request(features);
    }
  }

 private:
  static constexpr std::size_t most_singles = 12;
  static constexpr std::size_t most_influential = 5;  // for 10 pairs and 4 triples

  struct Asked {
    std::size_t id = 0;
    Features features{};
  };

  void request(const Features& features) {
    asked_.push_back({findings_->request(features), features});
  }

  /// The odds that a feature is present double from one mask to the next.
  void request_ladder() {
    Features order = Mask::full(findings_->n()).features();
    random_->shuffle(order);
    const auto n = static_cast<double>(order.size());
    for (int step = 2; std::exp2(step) < n * n; ++step) {
      const double size = n / (1 + n / std::exp2(step));
      ladder_.push_back(findings_->request(std::span(order).first(static_cast<std::size_t>(size))));
    }
  }

  Findings* findings_;
  Random* random_;
  std::size_t degree_ = 0;  // of the sets that were asked last
  std::vector<Asked> asked_;
  Features influential_;
  std::vector<std::size_t> ladder_;
  std::size_t sets_ = 0;  // the pairs and triples of influential features that were asked
  std::vector<double> interactions_;  // the sizes of the terms among them
  bool finished_ = false;
};

}  // namespace mobius::detail::searching
