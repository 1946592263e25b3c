// Which outcome of each coin explains a few weighings?
//
// A coin takes one of a few values, and a weighing is the sum of some coins. A random combination
// of the weighings makes that one subset-sum problem, which is solved by meeting in the middle:
// list the sums of each half of the coins in order, and match them.
// Twenty coins take two lists of 1,024 sums.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace mobius::detail::searching {

struct Outcome {
  double value = 0;
  double probability = 0;
};

struct Coin {
  std::span<const Outcome> outcomes{};
  double factor = 0;  ///< of its value in the combined weighing
};

/// An outcome for each coin, as a number whose digit j is the outcome of coin j.
struct Explanation {
  std::uint32_t digits = 0;
  double probability = 0;
};

struct Explanations {
  std::vector<Explanation> list{};  ///< all of them, or else a sample by probability
  double probability = 0;           ///< of all of them
};

class SubsetSums {
 public:
  static constexpr std::size_t most_listed = 128;

  /// The outcomes whose weighted sum is within `slack` of `target`. The product of the coins'
  /// numbers of outcomes is below 2^32.
  Explanations solve(const std::vector<Coin>& coins, double target, double slack) {
    left_.assign(1, {.sum = 0, .digits = 0, .probability = 1});
    right_.assign(1, {.sum = target, .digits = 0, .probability = 1});
    std::uint32_t place = 1;
    for (const Coin& coin : coins) {
      const bool goes_left = left_.size() <= right_.size();
      extend(goes_left ? left_ : right_, coin.outcomes, goes_left ? coin.factor : -coin.factor,
             place);
      place *= static_cast<std::uint32_t>(coin.outcomes.size());
    }
    return match(slack);
  }

 private:
  struct Partial {
    double sum;
    std::uint32_t digits;
    float probability;
  };

  /// Merges one shifted copy of the list for each outcome, which keeps it sorted.
  void extend(std::vector<Partial>& list, std::span<const Outcome> outcomes, double factor,
              std::uint32_t place) {
    const std::size_t size = list.size();
    merged_.resize(size * outcomes.size());
    for (std::size_t k = 0; k < outcomes.size(); ++k) {
      const double shift = factor * outcomes[k].value;
      const auto probability = static_cast<float>(outcomes[k].probability);
      const std::uint32_t digit = static_cast<std::uint32_t>(k) * place;
      // From the back, so that it works in place.
      std::size_t old = k * size;
      for (std::size_t fresh = size; fresh > 0; --fresh) {
        const Partial& from = list[fresh - 1];
        const double sum = from.sum + shift;
        for (; old > 0 && merged_[old - 1].sum > sum; --old)
          merged_[old + fresh - 1] = merged_[old - 1];
        merged_[old + fresh - 1] = {sum, from.digits + digit, from.probability * probability};
      }
    }
    list.swap(merged_);
  }

  /// Calls visit(entry of the left list, first, last) for the ranges of the right one that match.
  template <class Visit>
  void for_each_range(double slack, Visit visit) const {
    std::size_t first = 0;
    std::size_t last = 0;
    for (const Partial& left : left_) {
      while (first < right_.size() && right_[first].sum < left.sum - slack) ++first;
      last = std::max(last, first);
      while (last < right_.size() && right_[last].sum <= left.sum + slack) ++last;
      if (first < last) visit(left, first, last);
    }
  }

  Explanations match(double slack) {
    cumulative_.resize(right_.size() + 1);
    for (std::size_t r = 0; r < right_.size(); ++r) {
      cumulative_[r + 1] = cumulative_[r] + static_cast<double>(right_[r].probability);
    }
    Explanations found;
    const auto add = [&](const Partial& left, const Partial& right, double probability) {
      found.list.push_back({left.digits + right.digits, probability});
    };
    std::size_t count = 0;
    for_each_range(slack, [&](const Partial& left, std::size_t first, std::size_t last) {
      count += last - first;
      found.probability +=
          static_cast<double>(left.probability) * (cumulative_[last] - cumulative_[first]);
      for (std::size_t r = first; r < last && count <= most_listed; ++r) {
        add(left, right_[r],
            static_cast<double>(left.probability) * static_cast<double>(right_[r].probability));
      }
    });
    if (count <= most_listed) return found;

    // Systematic sampling: one explanation at every `step` of probability.
    found.list.clear();
    const double step = found.probability / most_listed;
    double ahead = step / 2;
    for_each_range(slack, [&](const Partial& left, std::size_t first, std::size_t last) {
      const auto scale = static_cast<double>(left.probability);
      const double mass = scale * (cumulative_[last] - cumulative_[first]);
      for (std::size_t r = first; ahead < mass && found.list.size() < most_listed; ahead += step) {
        while (r + 1 < last && scale * (cumulative_[r + 1] - cumulative_[first]) <= ahead) ++r;
        add(left, right_[r], step);
      }
      ahead -= mass;
    });
    return found;
  }

  std::vector<Partial> left_;
  std::vector<Partial> right_;
  std::vector<Partial> merged_;
  std::vector<double> cumulative_;
};

}  // namespace mobius::detail::searching
