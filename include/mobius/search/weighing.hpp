// Finds how much of each bin survives a new test, in far fewer queries than there are bins.
//
// A query removes the new test and some old ones, and so weighs the surviving parts of a known set
// of bins. A bin with one term survives whole or not at all. So with generic values one weighing
// settles twenty bins, as a subset sum; with counts each further weighing is the one that best
// tells the remaining explanations apart, as in coin weighing. Where nothing explains a weighing,
// a bin has split, and bisection finds it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/bins.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/habits.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/selection.hpp>
#include <mobius/search/subset_sums.hpp>

namespace mobius::detail::searching {

/// What all cells share.
struct Scales {
  Findings* findings;
  Random* random;
  SubsetSums* sums;
  const Habits* habits;
  const double* width;  ///< the queries that each cell should ask in a round, at present
  double unit;

  /// Whether it is worth a query to save a round.
  [[nodiscard]] bool hurried() const { return *width > 12; }
};

class Weighing {
 public:
  /// `survival` has each bin's chance to survive, which is 0 or 1 only if that is certain.
  Weighing(Scales scales, const Bins& bins, Mask test, std::span<const double> survival)
      : scales_(scales), bins_(&bins), test_(std::move(test)) {
    for (std::size_t j = 0; j < survival.size(); ++j) {
      Part& part = parts_.emplace_back(Part{.survival = survival[j]});
      if (survival[j] == 0) part.known = Estimate{};
      if (survival[j] == 1) part.known = bins.bins[j].total;
    }
  }

  [[nodiscard]] const Mask& test() const { return test_; }
  [[nodiscard]] double survival(std::size_t bin) const { return parts_[bin].survival; }
  [[nodiscard]] Estimate survivors(std::size_t bin) const {
    return parts_[bin].known.value_or(Estimate{});
  }

  [[nodiscard]] bool waiting() const {
    return some(equations_, [&](const Equation& e) { return !scales_.findings->answered(e.id); });
  }

  /// Another test has split `bin`, which was worth `total`, and its second half is now the last
  /// bin.
  void notice_split(std::size_t bin, const Estimate& total) {
    parts_.push_back(parts_[bin]);
    for (Equation& equation : equations_) equation.failed_with = 0;
    if (!parts_[bin].known || scales_.findings->is_zero(*parts_[bin].known)) return;
    const bool whole = scales_.findings->is_zero(difference(total, *parts_[bin].known));
    for (const std::size_t j : {bin, parts_.size() - 1}) {
      parts_[j].known = whole ? std::optional(bins_->bins[j].total) : std::nullopt;
    }
  }

  /// Settles what the answers allow, and requests more. Returns whether every bin is settled.
  /// Of the tests that meet a split only one need find it: `bisecting` says that one is doing so.
  bool advance(bool& bisecting) {
    while (!waiting()) {
      if (every(parts_, [](const Part& p) { return p.known; })) return true;
      if (equations_.empty()) {
        request({});
        prepare({}, unsettled({}));
        continue;
      }
      if (equations_.size() > 4 * parts_.size() + 16) return true;  // the bins must be wrong
      const bool failed = some(equations_, [](const Equation& e) { return e.failed_with != 0; });
      if (failed && !bisecting_ && bisecting) return false;
      bisecting_ = failed;
      step();
    }
    bisecting = bisecting || bisecting_;
    return false;
  }

 private:
  /// A bin that is less likely than this to split is taken for a single term.
  static constexpr double least_split_chance = 1e-6;

  struct Part {
    double survival = 0;
    std::optional<Estimate> known{};
  };

  struct Equation {
    Indices removed{};
    std::size_t id = 0;
    std::size_t failed_with = 0;  // if nothing explained it: how many bins were unsettled in it
  };

  /// The most outcomes, in bits, that one subset sum goes through: 22 take about 20 µs. With counts
  /// it serves several queries, and so may take longer.
  [[nodiscard]] double capacity() const { return scales_.unit > 0 ? 25 : 22; }

  void request(Indices removed) {
    Mask mask = bins_->without(removed);
    remove_features(mask, test_);
    equations_.push_back({std::move(removed), scales_.findings->request(mask)});
  }

  [[nodiscard]] Indices unsettled(const Indices& removed) const {
    Indices group;
    for (std::size_t j = 0; j < parts_.size(); ++j) {
      if (!parts_[j].known && bins_->bins[j].survived(removed)) group.push_back(j);
    }
    return group;
  }

  /// The sum over the unsettled bins of an equation.
  [[nodiscard]] Estimate remainder(const Equation& equation) const {
    Estimate rest = scales_.findings->residual(equation.id);
    for (std::size_t j = 0; j < parts_.size(); ++j) {
      const std::optional<Estimate>& known = parts_[j].known;
      if (known && bins_->bins[j].survived(equation.removed)) rest.subtract(*known);
    }
    return rest;
  }

  [[nodiscard]] double split_chance(std::size_t j) const {
    const double odds = bins_->bins[j].plural_odds;
    const double survival = parts_[j].survival;
    constexpr double least = 0.1;  // one term may have a feature that is unlikely for the other
    return odds / (1 + odds) * std::max(2 * survival * (1 - survival), least);
  }

  /// Nothing, everything, and for counts whatever lies between.
  [[nodiscard]] double outcome_count(std::size_t j) const {
    if (scales_.unit == 0 || split_chance(j) < least_split_chance) return 2;
    return std::max(2.0, std::round(std::abs(bins_->bins[j].total.value) / scales_.unit) + 1);
  }

  [[nodiscard]] double bits(const Indices& group) const {
    double product = 1;
    for (const std::size_t j : group) product *= outcome_count(j);
    return std::log2(product);
  }

  /// Without its rounding error, if it is a count.
  [[nodiscard]] double snapped(const Estimate& sum) const {
    if (scales_.unit == 0) return sum.value;
    const double whole = scales_.unit * std::round(sum.value / scales_.unit);
    return std::abs(whole - sum.value) < scales_.unit / 16 ? whole : sum.value;
  }

  [[nodiscard]] std::vector<Outcome> outcomes(std::size_t j) const {
    const double total = snapped(bins_->bins[j].total);
    const double steps = outcome_count(j) - 1;
    const double split = steps > 1 ? split_chance(j) : 0;
    std::vector<Outcome> list{{0, (1 - split) * (1 - parts_[j].survival)},
                              {total, (1 - split) * parts_[j].survival}};
    for (int k = 1; k < static_cast<int>(steps); ++k)
      list.push_back({total * k / steps, split / (steps - 1)});
    return list;
  }

  /// Requests the weighings that the group is sure to need besides its sum, to save rounds.
  void prepare(const Indices& removed, const Indices& group) {
    if (group.size() < 2) return;
    if (bits(group) > capacity()) {
      const Indices narrower = halving(removed, group);
      request(narrower);
      Indices inner;
      Indices outer;
      for (const std::size_t j : group)
        (bins_->bins[j].survived(narrower) ? inner : outer).push_back(j);
      if (inner.empty() || outer.empty()) return;
      prepare(narrower, inner);
      prepare(removed, outer);
    } else if (scales_.unit > 0) {
      constexpr double bits_each = 2.4;                                      // at best
      double doubt = (bits(group) - static_cast<double>(group.size())) / 2;  // from splits
      for (const std::size_t j : group) doubt += 4 * parts_[j].survival * (1 - parts_[j].survival);
      constexpr double left_to_choice = 10;  // bits
      const auto count = static_cast<int>(std::ceil((doubt - left_to_choice) / bits_each));
      for (int k = 0; k < count; ++k) request(halving(removed, group));
    }
  }

  /// Works on the largest equation within reach, or else bisects the smallest.
  void step() {
    std::optional<std::size_t> largest;
    std::optional<std::size_t> smallest;
    groups_.clear();
    for (std::size_t e = 0; e < equations_.size(); ++e) {
      const Indices& group = groups_.emplace_back(unsettled(equations_[e].removed));
      if (group.empty()) continue;
      if (group.size() == 1) {
        parts_[group.front()].known = remainder(equations_[e]);
        return;
      }
      if (!smallest || group.size() < groups_[*smallest].size()) smallest = e;
      if (equations_[e].failed_with == group.size() || bits(group) > capacity()) continue;
      if (!largest || group.size() > groups_[*largest].size()) largest = e;
    }
    if (largest) {
      explain(*largest);
    } else if (smallest) {
      request(halving(equations_[*smallest].removed, groups_[*smallest]));
    }
  }

  /// The tolerance of double precision has a wide margin, within which one of millions of subset
  /// sums would fall by chance. Here too small a margin only costs a bisection.
  [[nodiscard]] double sharpness() const {
    const Precision& precision = scales_.findings->oracle().precision();
    const double tolerance = scales_.findings->tolerance();
    if (tolerance > 2 * precision.finest()) return 1;
    return std::min(1.0, 0x1p-46 * precision.magnitude() / tolerance);
  }

  void explain(std::size_t focus) {
    const Indices& group = groups_[focus];
    std::vector<std::vector<Outcome>> lists;
    std::vector<Coin> coins;
    double range = 0;
    double bin_slack = 0;
    for (const std::size_t j : group) {
      coins.push_back({lists.emplace_back(outcomes(j))});
      range = std::hypot(range, bins_->bins[j].total.value);
      bin_slack = std::hypot(bin_slack, scales_.findings->tolerance(bins_->bins[j].total));
    }
    double target = 0;
    double slack = 0;
    for (std::size_t e = 0; e < equations_.size(); ++e) {
      const Indices& inner = groups_[e];
      if (inner.empty() || !std::includes(group.begin(), group.end(), inner.begin(), inner.end()))
        continue;
      const double factor = 1 + scales_.random->uniform();
      const Estimate rest = remainder(equations_[e]);
      target += factor * snapped(rest);
      slack += factor * (scales_.findings->tolerance(rest) + bin_slack);
      for (std::size_t k = 0; k < group.size(); ++k) {
        if (bins_->bins[group[k]].survived(equations_[e].removed)) coins[k].factor += factor;
      }
    }
    // Snapped counts differ only by the rounding of the factors.
    slack = scales_.unit > 0 ? 0x1p-40 * range : slack * sharpness();
    const Explanations found = scales_.sums->solve(coins, target, slack);
    // After a split the sum is arbitrary, and may come close to a subset sum by chance.
    const double by_chance = scales_.unit == 0 ? slack / range : 0;
    constexpr double risk = 1e-3;
    if (found.list.empty() || by_chance > risk * found.probability) {
      equations_[focus].failed_with = group.size();
      return;
    }
    if (found.list.size() == 1) {
      settle(group, coins, found.list.front().digits);
      return;
    }
    const double step = scales_.unit > 0 ? scales_.unit : 4 * slack;
    Rivals rivals(*bins_, group, coins, found.list, step);
    for (Indices& removed :
         rivals.most_telling(equations_[focus].removed, scales_.hurried(), *scales_.random))
      request(std::move(removed));
  }

  void settle(const Indices& group, const std::vector<Coin>& coins, std::size_t digits) {
    for (std::size_t k = 0; k < group.size(); ++k) {
      const std::size_t outcome = digits % coins[k].outcomes.size();
      digits /= coins[k].outcomes.size();
      parts_[group[k]].known = outcome == 1 ? bins_->bins[group[k]].total
                                            : Estimate{.value = coins[k].outcomes[outcome].value};
    }
  }

  /// `removed` and one more test, which leaves about half of the group and was not yet weighed.
  [[nodiscard]] Indices halving(Indices removed, const Indices& group) const {
    Indices used;
    for (const Equation& e : equations_) {
      const bool extends = e.removed.size() == removed.size() + 1 &&
                           std::equal(removed.begin(), removed.end(), e.removed.begin());
      if (extends) used.push_back(e.removed.back());
    }
    removed.push_back(halving_test(*bins_, group, used, *scales_.random));
    return removed;
  }

  Scales scales_;
  const Bins* bins_;
  Mask test_;
  std::vector<Part> parts_;
  std::vector<Equation> equations_;
  std::vector<Indices> groups_;  // of the equations, as of this step
  bool bisecting_ = false;
};

}  // namespace mobius::detail::searching
