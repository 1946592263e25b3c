// Before any value of an index is computed: which terms reach the subsets of each size, what that
// will cost, and whether it is within the limits.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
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

namespace detail {

class SpreadPlan {
 public:
  /// A value of the result takes `value_bytes`, besides its features.
  SpreadPlan(const Spectrum& spectrum, Shares shares, double value_bytes) : shares_(shares) {
    std::vector<char> used(spectrum.n());
    for (const Term& term : spectrum) {
      if (by_degree_.size() <= term.features.size()) by_degree_.resize(term.features.size() + 1);
      by_degree_[term.features.size()].push_back(&term);
      for (const int i : term.features) used[static_cast<std::size_t>(i)] = 1;
    }
    for (std::size_t i = 0; i < used.size(); ++i) {
      if (used[i] != 0) in_use_.push_back(static_cast<int>(i));
    }
    orders_.resize(std::min(by_degree_.size(), static_cast<std::size_t>(shares.k) + 1));
    for (int t = 0; t < std::ssize(by_degree_); ++t) {
      const auto terms = static_cast<double>(by_degree_[static_cast<std::size_t>(t)].size());
      const auto [least, most] = shares.sizes(t);
      for (int s = least; s <= most && terms > 0; ++s) {
        count(terms, t, s);
        require(values_ * value_bytes + features_ * sizeof(int), limits::interaction_bytes,
                "bytes");
      }
    }
    double steps = 0;
    for (const Order& order : orders_) steps += std::min(order.walk_steps, table_steps(order));
    require(steps, limits::interaction_steps, "steps");
  }

  [[nodiscard]] std::size_t orders() const { return orders_.size(); }
  [[nodiscard]] std::span<const int> features_in_use() const { return in_use_; }

  /// Upper bounds, with room for their own rounding.
  [[nodiscard]] std::size_t most_values() const { return static_cast<std::size_t>(values_) + 1; }
  [[nodiscard]] std::size_t most_features() const {
    return static_cast<std::size_t>(features_) + orders();
  }

  [[nodiscard]] bool prefers_table(std::size_t s) const {
    return table_steps(orders_[s]) < orders_[s].walk_steps;
  }

  /// The terms that reach subsets of size s, each weighted by its share.
  void collect(std::size_t s, std::vector<SubsetSums::Tail>& sets) const {
    sets.clear();
    for (const int t : orders_[s].degrees) {
      const double share = shares_(t, static_cast<int>(s));
      for (const Term* term : by_degree_[static_cast<std::size_t>(t)]) {
        const int* first = term->features.data();
        sets.emplace_back() = {first, first + t, share * term->value};
      }
    }
  }

 private:
  struct Order {
    std::vector<int> degrees;
    double values = 0;
    double walk_steps = 0;
    double features_read = 0;
  };

  void count(double terms, int t, int s) {
    Order& order = orders_[static_cast<std::size_t>(s)];
    const double subsets = terms * choose(t, s);
    const double added =
        std::min(subsets, choose(static_cast<int>(in_use_.size()), s) - order.values);
    order.degrees.push_back(t);
    order.values += added;
    order.walk_steps += subsets;
    order.features_read += terms * t;
    values_ += added;
    features_ += added * s;
  }

  /// A step of the walk takes about as long as reading two features, or as one entry of the table.
  [[nodiscard]] double table_steps(const Order& order) const {
    if (std::ssize(in_use_) > limits::dense_features)
      return std::numeric_limits<double>::infinity();
    return std::ldexp(1, static_cast<int>(in_use_.size())) + order.features_read / 2;
  }

  void require(double amount, std::int64_t limit, const char* unit) const {
    if (amount <= static_cast<double>(limit)) return;
    throw std::invalid_argument("mobius: " + std::string(to_string(shares_.index)) + " to order " +
                                std::to_string(shares_.k) + " of terms up to degree " +
                                std::to_string(by_degree_.size() - 1) +
                                " would pass the limit of " + std::to_string(limit) + " " + unit +
                                "; ask for a lower max_order");
  }

  Shares shares_;
  std::vector<std::vector<const Term*>> by_degree_;
  std::vector<int> in_use_;
  std::vector<Order> orders_;
  double values_ = 0;
  double features_ = 0;
};

}  // namespace detail
}  // namespace mobius
