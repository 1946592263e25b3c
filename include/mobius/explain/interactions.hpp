// Interaction indices straight from the sparse terms. index.hpp has the formulas.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/explain/index.hpp>
#include <mobius/explain/subset_sums.hpp>

namespace mobius {

namespace limits {
inline constexpr std::int64_t interaction_bytes = std::int64_t{1} << 30;
/// Pairs of a term and one of its subsets; about a minute of work.
inline constexpr std::int64_t interaction_steps = 10'000'000'000;
}  // namespace limits

/// A set and its value. `features` lives as long as the Interactions, or any copy of them.
struct Interaction {
  std::span<const int> features{};
  double value = 0;
};

namespace detail {

/// Which terms reach the subsets of each size, and a bound on the result.
class SpreadPlan {
 public:
  SpreadPlan(const Spectrum& spectrum, Shares shares) {
    std::vector<char> used(spectrum.n());
    for (const Term& term : spectrum) {
      if (by_degree_.size() <= term.features.size()) by_degree_.resize(term.features.size() + 1);
      by_degree_[term.features.size()].push_back(&term);
      for (const int i : term.features) used[static_cast<std::size_t>(i)] = 1;
    }
    const auto in_use = static_cast<int>(std::count(used.begin(), used.end(), 1));
    orders_.resize(std::min(by_degree_.size(), static_cast<std::size_t>(shares.k) + 1));
    for (int t = 0; t < std::ssize(by_degree_); ++t) {
      const auto terms = static_cast<double>(by_degree_[static_cast<std::size_t>(t)].size());
      if (terms == 0) continue;
      const auto [least, most] = shares.sizes(t);
      for (int s = least; s <= most; ++s) {
        count(t, s, terms * choose(t, s), choose(in_use, s));
        require_feasible(shares);
      }
    }
  }

  [[nodiscard]] std::size_t orders() const { return orders_.size(); }
  [[nodiscard]] std::size_t most_values() const { return static_cast<std::size_t>(values_) + 1; }
  [[nodiscard]] std::size_t most_features() const {
    return static_cast<std::size_t>(features_) + orders();  // room for rounding in the bound
  }

  /// The terms that reach subsets of size s, each weighted by its share.
  void collect(Shares shares, std::size_t s, std::vector<SubsetSums::Tail>& sets) const {
    sets.clear();
    for (const int t : orders_[s].degrees) {
      const double share = shares(t, static_cast<int>(s));
      for (const Term* term : by_degree_[static_cast<std::size_t>(t)]) {
        sets.emplace_back() = {term->features.data(), term->features.data() + t,
                               share * term->value};
      }
    }
  }

 private:
  struct Order {
    std::vector<int> degrees;
    double values = 0;
  };

  void count(int t, int s, double subsets, double possible) {
    Order& order = orders_[static_cast<std::size_t>(s)];
    order.degrees.push_back(t);
    const double added = std::min(subsets, possible - order.values);
    order.values += added;
    values_ += added;
    features_ += added * s;
    steps_ += subsets;
  }

  void require_feasible(Shares shares) const {
    const double bytes = values_ * sizeof(Interaction) + features_ * sizeof(int);
    const bool fits = bytes <= static_cast<double>(limits::interaction_bytes);
    if (fits && steps_ <= static_cast<double>(limits::interaction_steps)) return;
    throw std::invalid_argument("mobius: " + std::string(to_string(shares.index)) + " to order " +
                                std::to_string(shares.k) + " of terms up to degree " +
                                std::to_string(by_degree_.size() - 1) +
                                " would pass the limit of " +
                                (fits ? std::to_string(limits::interaction_steps) + " steps"
                                      : std::to_string(limits::interaction_bytes >> 20) + " MiB") +
                                "; ask for a lower max_order");
  }

  std::vector<std::vector<const Term*>> by_degree_;
  std::vector<Order> orders_;
  double values_ = 0;
  double features_ = 0;
  double steps_ = 0;
};

}  // namespace detail

/// The values of one index that are not 0: a range of Interaction, by order and then by features.
class Interactions {
 public:
  using value_type = Interaction;
  using const_iterator = std::vector<Interaction>::const_iterator;

  Interactions(const Spectrum& spectrum, Index index, std::int64_t max_order)
      : n_(spectrum.n()), index_(index), baseline_(spectrum.coefficient({})) {
    to_string(index);  // refuses a value outside the enumeration
    detail::require_between("max_order", max_order, 1, std::numeric_limits<std::int64_t>::max());
    max_order_ = static_cast<int>(
        std::min(max_order, std::max<std::int64_t>(1, static_cast<std::int64_t>(n_))));
    spread(spectrum, {index, max_order_});
  }

  [[nodiscard]] std::size_t n() const { return n_; }
  [[nodiscard]] Index index() const { return index_; }
  /// As asked for, but no more than n.
  [[nodiscard]] int max_order() const { return max_order_; }
  /// f(none).
  [[nodiscard]] double baseline() const { return baseline_; }

  [[nodiscard]] std::size_t size() const { return values_.size(); }
  [[nodiscard]] bool empty() const { return values_.empty(); }
  [[nodiscard]] const_iterator begin() const { return values_.begin(); }
  [[nodiscard]] const_iterator end() const { return values_.end(); }

  /// The value of a set, given in any order. A set above max_order() is refused.
  template <FeatureRange Range = std::initializer_list<std::int64_t>>
  [[nodiscard]] double coefficient(Range&& features) const {
    const std::vector<int> set = detail::as_set(features, n_);
    detail::require_between("the size of the set", std::ssize(set), 0, max_order_);
    const auto found = std::partition_point(begin(), end(), [&](const Interaction& entry) {
      return detail::set_precedes(entry.features, set);
    });
    return found == end() || detail::set_precedes(set, found->features) ? 0 : found->value;
  }

 private:
  void spread(const Spectrum& spectrum, detail::Shares shares) {
    const detail::SpreadPlan plan(spectrum, shares);
    // Reserved once, so that the spans into it stay valid.
    std::vector<int> features;
    features.reserve(plan.most_features());
    values_.reserve(plan.most_values());
    detail::SubsetSums sums(n_);
    std::vector<detail::SubsetSums::Tail> sets;
    for (std::size_t s = 0; s < plan.orders(); ++s) {
      plan.collect(shares, s, sets);
      if (s == 0) {
        double sum = 0;
        for (const auto& set : sets) sum += set.weight;
        if (sum != 0) values_.push_back({{}, sum});
      } else if (!sets.empty()) {
        sums.run(sets, s, [&](std::span<const int> prefix, int last, double sum) {
          if (sum == 0) return;
          values_.emplace_back() = {{features.data() + features.size(), s}, sum};
          for (const int i : prefix) features.push_back(i);
          features.push_back(last);
        });
      }
    }
    features_ = std::make_shared<const std::vector<int>>(std::move(features));
  }

  std::size_t n_;
  Index index_;
  int max_order_ = 1;
  double baseline_;
  std::vector<Interaction> values_;
  std::shared_ptr<const std::vector<int>> features_;
};

/// The index for all sets of up to max_order features, the empty set included.
inline Interactions interactions(const Spectrum& spectrum, Index index, std::int64_t max_order) {
  return {spectrum, index, max_order};
}

/// Every order of the three transforms (moebius, co_moebius, fourier), and order 2 of the rest.
inline Interactions interactions(const Spectrum& spectrum, Index index) {
  const bool whole =
      index == Index::moebius || index == Index::co_moebius || index == Index::fourier;
  return {spectrum, index, whole ? limits::features : 2};
}

}  // namespace mobius
