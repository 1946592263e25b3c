// Which bins to put on the scales. They cannot be picked freely: a query holds the bins that
// survived all of the old tests that it removes. So the choice is one of tests.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/bins.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/subset_sums.hpp>

namespace mobius::detail::searching {

/// A test that about half of the group survived, other than those in `used`.
inline std::size_t halving_test(const Bins& bins, const Indices& group, const Indices& used,
                                Random& random) {
  const std::size_t tests = bins.tests.size();
  const std::size_t first = random.below(tests);
  std::size_t best = first;
  std::size_t best_balance = 0;
  for (std::size_t k = 0; k < tests && 2 * best_balance + 1 < group.size(); ++k) {
    const std::size_t t = (first + k) % tests;
    std::size_t hit = 0;
    for (const std::size_t j : group) hit += bins.bins[j].hit[t] != 0 ? 1 : 0;
    const std::size_t balance = std::min(hit, group.size() - hit);
    if (balance > best_balance && !some(used, [&](std::size_t u) { return u == t; })) {
      best = t;
      best_balance = balance;
    }
  }
  return best;
}

/// Tells which weighing would best decide between the explanations that are left for a group.
class Rivals {
 public:
  /// Values that differ by `step` can be told apart.
  Rivals(const Bins& bins, const Indices& group, const std::vector<Coin>& coins,
         const std::vector<Explanation>& explanations, double step)
      : bins_(&bins), group_(&group), rows_(group.size()) {
    std::array<std::uint32_t, SubsetSums::most_listed> digits{};
    for (std::size_t h = 0; h < explanations.size(); ++h) {
      digits[h] = explanations[h].digits;
      // Unlikely explanations must be ruled out too, so they count for more than their probability.
      shares_.push_back(std::sqrt(explanations[h].probability));
    }
    for (std::size_t k = 0; k < group.size(); ++k) {
      const auto radix = static_cast<std::uint32_t>(coins[k].outcomes.size());
      std::vector<char> codes;
      for (const Outcome& outcome : coins[k].outcomes) {
        codes.push_back(static_cast<char>(std::llround(std::fmod(outcome.value / step, 256))));
      }
      const std::uint32_t first = digits[0] % radix;
      bool in_doubt = false;
      for (std::size_t h = 0; h < explanations.size(); ++h) {
        rows_[doubtful_.size()][h] = static_cast<std::uint8_t>(codes[digits[h] % radix]);
        in_doubt = in_doubt || digits[h] % radix != first;
        digits[h] /= radix;
      }
      if (in_doubt) doubtful_.push_back(group[k]);
    }
  }

  /// For each weighing the tests to remove, which include `removed`. There are several while so
  /// many explanations would be left that the next answer could hardly change the choice.
  std::vector<Indices> most_telling(const Indices& removed, bool hurried, Random& random) {
    constexpr std::size_t most = 3;  // that a list of 128 explanations can judge
    const double many = hurried ? 2.5 : 6;
    double floor = 0;
    for (const double share : shares_) floor += share * share;
    std::vector<Indices> weighings;
    do {
      weighings.push_back(best_weighing(removed, random));
      foreseen_ = answers(weighings.back());
      // An odd factor keeps these answers apart from the next ones, which are added to them.
      for (std::uint8_t& code : foreseen_) code = static_cast<std::uint8_t>(19 * code);
    } while (weighings.size() < most && predictability(foreseen_) > many * floor);
    return weighings;
  }

 private:
  /// A bin's value in each explanation, in steps and modulo 256, so that sums index a histogram.
  using Row = std::array<std::uint8_t, SubsetSums::most_listed>;

  /// Tries to add one test to `removed`, and then another to the best of those.
  [[nodiscard]] Indices best_weighing(const Indices& removed, Random& random) const {
    const std::size_t tests = bins_->tests.size();
    Indices best = isolating_tests();
    double least = predictability(answers(best));
    Indices tried = removed;
    for (int depth = 0; depth < 2; ++depth) {
      constexpr std::size_t tries = 32;
      const std::size_t first = random.below(tests);
      Indices deeper;
      double least_here = 0;
      tried.push_back(0);
      for (std::size_t k = 0; k < std::min(tries, tests); ++k) {
        tried.back() = (first + k) % tests;
        const double score = predictability(answers(tried));
        if (k > 0 && score >= least_here) continue;
        least_here = score;
        deeper = tried;
      }
      tried = deeper;
      if (least_here < (1 - 1e-9) * least) {
        least = least_here;
        best = tried;
      }
    }
    return best;
  }

  /// The tests survived by the bin in doubt that survived the most. Removing them leaves no other
  /// bin in doubt, so this weighing always tells something.
  [[nodiscard]] Indices isolating_tests() const {
    Indices most;
    Indices survived;
    for (const std::size_t j : doubtful_.empty() ? *group_ : doubtful_) {
      survived.clear();
      for (std::size_t t = 0; t < bins_->tests.size(); ++t) {
        if (bins_->bins[j].hit[t] == 0) survived.push_back(t);
      }
      if (survived.size() > most.size()) most = survived;
    }
    return most;
  }

  /// What each explanation predicts, for this weighing and those that were chosen before it.
  [[nodiscard]] Row answers(const Indices& removed) const {
    Row sums = foreseen_;
    for (std::size_t k = 0; k < doubtful_.size(); ++k) {
      if (!bins_->bins[doubtful_[k]].survived(removed)) continue;
      const Row row = rows_[k];  // a copy, so that the compiler dares to vectorise
      for (std::size_t h = 0; h < sums.size(); ++h)
        sums[h] = static_cast<std::uint8_t>(sums[h] + row[h]);
    }
    return sums;
  }

  /// Proportional to the chance that two explanations predict the same answers.
  [[nodiscard]] double predictability(const Row& sums) const {
    std::array<double, 256> histogram{};
    double collisions = 0;
    for (std::size_t h = 0; h < shares_.size(); ++h) {
      collisions += shares_[h] * (2 * histogram[sums[h]] + shares_[h]);
      histogram[sums[h]] += shares_[h];
    }
    return collisions;
  }

  const Bins* bins_;
  const Indices* group_;
  std::vector<Row> rows_;  // of the bins in doubt; the others add the same to every explanation
  std::vector<double> shares_;
  Row foreseen_{};
  Indices doubtful_;  // the bins on which explanations differ
};

}  // namespace mobius::detail::searching
