// Interaction indices straight from the sparse terms. index.hpp has the formulas.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/explain/index.hpp>
#include <mobius/explain/index_errors.hpp>
#include <mobius/explain/spread_plan.hpp>
#include <mobius/explain/subset_sums.hpp>
#include <mobius/explain/table_sums.hpp>

namespace mobius {

/// A set and its value. `features` lives as long as the Interactions, or any copy of them.
struct Interaction {
  std::span<const int> features{};
  double value = 0;
};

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

  /// With the standard errors that the result has for this index.
  Interactions(const Result& result, Index index, std::int64_t max_order)
      : Interactions(result.spectrum, index, max_order) {
    errors_ = {result, index, max_order_};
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
  template <std::integral Integer>
  [[nodiscard]] double coefficient(std::initializer_list<Integer> features) const {
    return coefficient(std::span(features.begin(), features.size()));
  }

  /// The standard error of a set's value, if there is one.
  template <FeatureRange Range = std::initializer_list<std::int64_t>>
  [[nodiscard]] std::optional<double> error(Range&& features) const {
    const std::vector<int> set = detail::as_set(features, n_);
    return std::ssize(set) <= max_order_ ? errors_.of(set) : std::nullopt;
  }
  template <std::integral Integer>
  [[nodiscard]] std::optional<double> error(std::initializer_list<Integer> features) const {
    return error(std::span(features.begin(), features.size()));
  }

 private:
  void spread(const Spectrum& spectrum, detail::Shares shares) {
    const detail::SpreadPlan plan(spectrum, shares, sizeof(Interaction));
    // Reserved once, so that the spans into it stay valid.
    std::vector<int> features;
    features.reserve(plan.most_features());
    values_.reserve(plan.most_values());
    detail::SubsetSums sums(n_);
    std::vector<detail::SubsetSums::Tail> sets;
    const auto keep = [&](std::span<const int> prefix, int last, double sum) {
      if (sum == 0) return;
      values_.emplace_back() = {{features.data() + features.size(), prefix.size() + 1}, sum};
      for (const int i : prefix) features.push_back(i);
      features.push_back(last);
    };
    for (std::size_t s = 0; s < plan.orders(); ++s) {
      plan.collect(s, sets);
      if (s == 0) {
        double sum = 0;
        for (const auto& set : sets) sum += set.weight;
        if (sum != 0) values_.push_back({{}, sum});
      } else if (plan.prefers_table(s)) {
        detail::table_sums(sets, s, plan.features_in_use(), keep);
      } else if (!sets.empty()) {
        sums.run(sets, s, keep);
      }
    }
    features_ = std::make_shared<const std::vector<int>>(std::move(features));
  }

  std::size_t n_;
  Index index_;
  int max_order_ = 1;
  double baseline_;
  std::vector<Interaction> values_;
  detail::IndexErrors errors_;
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

/// The index of the result's spectrum, with standard errors, which `table` and `bar_chart` show.
inline Interactions interactions(const Result& result, Index index, std::int64_t max_order = 2) {
  return {result, index, max_order};
}

}  // namespace mobius
