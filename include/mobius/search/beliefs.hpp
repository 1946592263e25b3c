// Which features a bin's term probably has, given the tests that hit it.
//
// Each such test holds at least one feature of the term. A feature that is the only candidate of
// some test is sure. For the others, belief propagation between features and tests gives
// probabilities, as in group testing.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/search/bins.hpp>
#include <mobius/search/habits.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/mask_table.hpp>
#include <mobius/search/positions.hpp>

namespace mobius::detail::searching {

struct Beliefs {
  Features features{};            ///< the bin's candidates
  std::vector<double> chances{};  ///< exactly 1 for the sure ones
  /// The slot of each. The candidates in a slot are rivals, since one of them is enough to explain
  /// a hit. Slot 0 holds those that have no rivals.
  Indices slots{};
  /// By slot: from 0, for independent candidates, to 1, if the term has just one of them.
  std::vector<double> rivalry{};
  double bits = 0;         ///< of entropy, roughly
  bool consistent = true;  ///< false if a test hit it without holding a candidate
  bool finished = false;   ///< it needs no more tests

  [[nodiscard]] Features sure() const {
    Features list;
    for (std::size_t k = 0; k < features.size(); ++k) {
      if (chances[k] == 1) list.push_back(features[k]);
    }
    return list;
  }

  /// The expected number of features besides the sure ones.
  [[nodiscard]] double unsure() const {
    double sum = 0;
    for (const double chance : chances) sum += chance == 1 ? 0 : chance;
    return sum;
  }
};

class Inference {
 public:
  /// `degree` is that of a typical term, and `window_size` the number of features that it may have.
  static Beliefs about(const Bin& bin, std::span<const Mask> tests, const Habits& habits,
                       double degree, std::size_t window_size) {
    Inference inference(bin, habits);
    inference.list_suspects(bin, tests);
    // The survey hardly tells a high degree from a higher one, and weighings distrust outcomes that
    // were thought unlikely. So a rate well above half must show in the features that are settled.
    const auto sure = static_cast<double>(inference.beliefs_.sure().size());
    const auto absent = static_cast<double>(window_size - inference.positions_.count());
    const double highest_rate = std::clamp(sure / (sure + absent + 2), 0.55, 0.9);
    double expected = degree;
    const int passes = inference.suspects_.empty() ? 2 : 4;
    for (int pass = 0; pass < passes; ++pass) {
      // Halfway to this term's own degree, so that a large term is not held back.
      const double own = (degree + std::max(degree, expected)) / 2;
      const double rate = std::min(highest_rate, own / static_cast<double>(window_size));
      inference.set_priors(rate / (1 - rate), expected);
      expected = inference.propagate();
    }
    inference.assign_slots();
    return std::move(inference.beliefs_);
  }

 private:
  Inference(const Bin& bin, const Habits& habits)
      : habits_(&habits),
        positions_(bin.candidates),
        beliefs_{.features = bin.candidates.features()},
        evidence_(positions_.count(), 1) {
    beliefs_.chances.resize(positions_.count());
    for (const int feature : beliefs_.features) demand_.push_back(habits.demand(feature));
  }

  /// Marks the sure features, and keeps the hits that those do not explain, shortest list first.
  void list_suspects(const Bin& bin, std::span<const Mask> tests) {
    std::vector<Indices> lists;
    std::vector<std::uint64_t> order;
    for (std::size_t t = 0; t < tests.size(); ++t) {
      if (bin.hit[t] == 0) continue;
      Indices list = positions_.shared_with(tests[t]);
      if (list.empty()) beliefs_.consistent = false;
      if (list.size() == 1) beliefs_.chances[list.front()] = 1;
      if (list.size() <= 1) continue;
      order.push_back(sort_key(list.size(), lists.size()));
      lists.push_back(std::move(list));
    }
    std::sort(order.begin(), order.end());
    std::size_t messages = 0;
    const auto sure = [&](std::size_t k) { return beliefs_.chances[k] == 1; };
    for (const std::uint64_t key : order) {
      Indices& list = lists[item_of(key)];
      if (some(list, sure)) continue;
      messages += list.size();
      suspects_.push_back(std::move(list));
    }
    messages_.assign(messages, 1);
  }

  /// Each candidate's odds before any hit, in the company of the features that seem likely so far.
  void set_priors(double odds, double degree) {
    constexpr double likely = 0.12;
    priors_.assign(demand_.size(), 0);
    double favoured = 0;
    for (std::size_t k = 0; k < priors_.size(); ++k) {
      if (beliefs_.chances[k] < likely) continue;
      const double weight = beliefs_.chances[k] / std::max(degree - 1, 1.0);
      const auto favour = [&](int other, double lift) {
        if (positions_.has(other)) priors_[positions_.of(other)] += weight * lift;
      };
      favoured += beliefs_.chances[k] * habits_->for_each_favoured(beliefs_.features[k], favour);
    }
    const double open = 1 - favoured / std::max(degree, 1.0);
    for (std::size_t k = 0; k < priors_.size(); ++k)
      priors_[k] = odds * (priors_[k] + open * demand_[k]);
  }

  /// A hit multiplies the odds of a feature by 1 / (the chance that another feature explains it).
  /// Returns the expected degree.
  double propagate() {
    double* message = messages_.data();
    for (const Indices& list : suspects_) {
      double against_none = 1;
      for (std::size_t m = 0; m < list.size(); ++m) {
        evidence_[list[m]] /= message[m];
        against_none *= 1 + odds(list[m]);
      }
      const double none = 1 / against_none;
      for (const std::size_t k : list) {
        *message = 1 / std::max(1 - none * (1 + odds(k)), 1e-6);
        evidence_[k] *= *message++;
      }
    }
    double degree = 0;
    for (std::size_t k = 0; k < evidence_.size(); ++k) {
      double& chance = beliefs_.chances[k];
      // Short of 1, because belief propagation is overconfident where tests overlap.
      if (chance != 1) chance = std::min(0.97, 1 - 1 / (1 + odds(k)));
      degree += chance;
    }
    return degree;
  }

  [[nodiscard]] double odds(std::size_t k) const { return priors_[k] * evidence_[k]; }

  /// Makes a slot of each list of suspects, unless earlier slots probably explain its hit.
  void assign_slots() {
    Indices& slots = beliefs_.slots;
    slots.resize(positions_.count());
    beliefs_.rivalry.push_back(0);
    for (const Indices& list : suspects_) {
      double expected = 0;
      for (const std::size_t k : list) expected += slots[k] == 0 ? beliefs_.chances[k] : 0;
      constexpr double least_expected = 0.3;
      if (expected < least_expected) continue;
      for (const std::size_t k : list)
        slots[k] = slots[k] == 0 ? beliefs_.rivalry.size() : slots[k];
      // What gives the right variance to one feature and a Poisson number of further ones.
      beliefs_.rivalry.push_back(1 / std::max(expected * expected, 1.0));
    }
    for (std::size_t k = 0; k < slots.size(); ++k) {
      // The absence of a rival is no news. That of another candidate is worth about this much.
      const double chance = beliefs_.chances[k];
      const double absence = (1 - beliefs_.rivalry[slots[k]]) * (1 - chance) * std::numbers::log2e;
      if (chance > 0) beliefs_.bits += chance * (absence - std::log2(chance));
    }
  }

  const Habits* habits_;
  Positions positions_;
  Beliefs beliefs_;
  std::vector<Indices> suspects_;  // for each unexplained hit, its candidates
  std::vector<double> messages_;   // from those hits to their suspects
  std::vector<double> demand_;     // this and the next two are by candidate
  std::vector<double> priors_;
  std::vector<double> evidence_;
};

}  // namespace mobius::detail::searching
