// Multitons whose terms have distinct values.
//
// Each delay takes the sum of some of a bin's r values away from its total. With their complements,
// those sums are corners of an r-cube, and two corners along an edge differ by one value. So the
// magnitudes of the values are among the most frequent differences. Choose and sign a few of these
// so that they add up to the total and each delay is the sum of exactly one subset. The subsets
// then tell which delays hit which term, as if each term were a singleton.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <mobius/peeling/aliasing/bins.hpp>
#include <mobius/peeling/detection/levels.hpp>

namespace mobius::detail::smt {

class SubsetSums {
 public:
  SubsetSums(const Bin& bin, std::size_t max_degree)
      : bin_(&bin), max_degree_(max_degree), total_(bin.values.front()), gap_(bin.noise.rounding) {
    std::vector<double> nearer;  // of each sum and its complement, the lower
    for (const double sum : bin.values) nearer.push_back(std::min(sum, total_ - sum));
    for (const Level& level : find_levels(nearer, gap_)) corners_.push_back(level.mean);
    for (std::size_t i = corners_.size(); i-- > 0;) {
      if (total_ - corners_[i] > corners_.back() + gap_) corners_.push_back(total_ - corners_[i]);
    }
  }

  /// The fewest terms that are likely to show this many distinct corners.
  [[nodiscard]] std::size_t least_terms() const {
    const auto draws = static_cast<double>(2 * bin_->values.size());
    std::size_t terms = 1;
    for (; terms <= most_multiton_terms; ++terms) {
      const auto cube = static_cast<double>(std::size_t{1} << terms);
      const double expected = cube * -std::expm1(-draws / cube);
      const double plausible = std::min(cube, expected + std::sqrt(expected));
      if (static_cast<double>(corners_.size()) <= plausible) break;
    }
    return terms;
  }

  /// The terms of the bin; none if they are too many, or if two of their subsets share a sum.
  std::vector<CodedTerm> split(std::size_t most_terms) {
    most_terms_ = std::min(most_terms, least_terms() + spare_terms);
    rank_differences(least_terms() + spare_candidates);
    // Subsets of the most frequent differences come first.
    for (std::size_t last = 0; last < candidates_.size(); ++last) {
      if (choose(last, total_)) break;
    }
    return std::move(found_);
  }

 private:
  // Terms that share features show fewer corners than their number suggests.
  static constexpr std::size_t spare_terms = 2;
  // Sums and differences of two values are half as frequent, but some outrank a value by chance.
  static constexpr std::size_t spare_candidates = 6;

  struct Candidate {
    double magnitude;
    bool may_be_positive;
    bool may_be_negative;
    double reach;  // the most that the candidates before it add up to
  };
  using Sum = std::pair<double, std::size_t>;  // with its subset of the chosen values

  [[nodiscard]] bool is_corner(double sum) const {
    const auto above = std::ranges::lower_bound(corners_, sum - gap_);
    return above != corners_.end() && *above <= sum + gap_;
  }

  void rank_differences(std::size_t count) {
    std::vector<double> differences;
    // The corners are symmetric, so half of the pairs give every difference.
    for (std::size_t low = 0; low < corners_.size(); ++low) {
      for (std::size_t high = low + 1; low + high < corners_.size(); ++high) {
        differences.push_back(corners_[high] - corners_[low]);
      }
    }
    const std::vector<Level> levels = find_levels(differences, gap_);
    std::vector<Level> ranked(std::min(count, levels.size()));
    std::ranges::partial_sort_copy(levels, ranked, [](const Level& one, const Level& other) {
      return std::pair(other.count, one.mean) < std::pair(one.count, other.mean);
    });
    double reach = gap_;
    for (const Level& level : ranked) {
      // The negative of a value is no sum of values.
      candidates_.push_back({level.mean, !is_corner(-level.mean), !is_corner(level.mean), reach});
      reach += level.mean;
    }
  }

  /// Tries the sets that hold candidate `last` and any before it, and that add up to `rest`.
  bool choose(std::size_t last, double rest) {
    const Candidate candidate = candidates_[last];
    for (const double value : {candidate.magnitude, -candidate.magnitude}) {
      if (!(value > 0 ? candidate.may_be_positive : candidate.may_be_negative)) continue;
      if (std::abs(rest - value) > candidate.reach) continue;
      chosen_.push_back(value);
      if (std::abs(rest - value) <= gap_ && explain()) return true;
      for (std::size_t next = 0; next < last && chosen_.size() < most_terms_; ++next) {
        if (choose(next, rest - value)) return true;
      }
      chosen_.pop_back();
    }
    return false;
  }

  /// Whether each delay takes away exactly one subset of the chosen values. If so, fills found_.
  bool explain() {
    if ((std::size_t{1} << chosen_.size()) < corners_.size()) return false;
    std::vector<Sum> sums{{0, 0}};
    for (const double value : chosen_) {
      std::vector<Sum> with_value = sums;
      for (Sum& sum : with_value) sum = {sum.first + value, sum.second + sums.size()};
      std::vector<Sum> both(2 * sums.size());
      std::ranges::merge(sums, with_value, both.begin());
      sums = std::move(both);
    }
    std::vector<std::size_t> subsets;
    for (const double value : bin_->values.subspan(1)) {
      const double lost = total_ - value;
      const auto match = std::ranges::lower_bound(sums, lost - gap_, {}, &Sum::first);
      const auto fits = [&](auto sum) { return sum != sums.end() && sum->first <= lost + gap_; };
      if (!fits(match) || fits(match + 1)) return false;
      subsets.push_back(match->second);
    }
    // When few corners show, other values can fit them too. Their hits then spell no term.
    std::vector<CodedTerm> terms;
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      peeling::Outcomes hit(subsets.size());
      for (std::size_t p = 0; p < subsets.size(); ++p) hit[p] = (subsets[p] >> i) & 1U;
      if (!deduce(bin_->tests(hit), max_degree_)) return false;
      terms.push_back({chosen_[i], std::move(hit)});
    }
    found_ = std::move(terms);
    return true;
  }

  const Bin* bin_;
  std::size_t max_degree_;
  double total_;
  double gap_;
  std::size_t most_terms_ = 0;
  std::vector<double> corners_;  // ascending
  std::vector<Candidate> candidates_;
  std::vector<double> chosen_;
  std::vector<CodedTerm> found_;
};

}  // namespace mobius::detail::smt
