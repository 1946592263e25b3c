// Crowded bins whose terms have distinct values.
//
// Each delay takes the sum of some of a bin's r values away from its total. With their complements,
// those sums are corners of an r-cube, and two corners along an edge differ by one value. So the
// magnitudes of the values are among the most frequent differences. Choose and sign a few of these
// so that they add up to the total and each delay is the sum of exactly one subset. The subsets
// then tell which delays hit which term, as if each term had the bin to itself.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/peeling/detection.hpp>

namespace mobius::detail::smt {

/// Beyond this many terms, the corners that a bin shows are too sparse to share many edges.
inline constexpr std::size_t most_split_terms = 8;

/// Averages each run of sorted numbers that lie within `gap` of its first; visit(mean, how many).
template <class Visit>
void for_each_cluster(std::span<const double> sorted, double gap, Visit visit) {
  for (std::size_t first = 0, end = 0; first < sorted.size(); first = end) {
    double excess = 0;
    for (; end < sorted.size() && sorted[end] - sorted[first] <= gap; ++end) {
      excess += sorted[end] - sorted[first];
    }
    visit(sorted[first] + excess / static_cast<double>(end - first), end - first);
  }
}

/// Whether the values take more than 16 levels, and so need more than 4 terms. It spares most
/// crowded bins the sorting.
inline bool has_many_levels(std::span<const double> values, double rounding) {
  std::array<double, 16> levels{};
  std::size_t count = 0;
  for (const double value : values) {
    bool known = false;
    for (std::size_t i = 0; i < count; ++i) known |= std::abs(levels[i] - value) <= rounding;
    if (known) continue;
    if (count == levels.size()) return true;
    levels[count++] = value;
  }
  return false;
}

/// Three terms of value v show the same sums as v and 2v do.
inline bool may_be_repeats(std::span<const Sighting> terms, double rounding) {
  for (const Sighting& one : terms) {
    for (const Sighting& other : terms) {
      if (std::abs(2 * std::abs(one.value) - std::abs(other.value)) <= rounding) return true;
    }
  }
  return false;
}

class SubsetSums {
 public:
  SubsetSums(const peeling::Bins& bins, std::size_t j, std::size_t max_degree)
      : group_(&bins.group()),
        bin_(j),
        max_degree_(max_degree),
        values_(bins[j]),
        total_(values_.front()),
        rounding_(bins.noise(j).rounding) {
    std::vector<double> sorted(values_.begin(), values_.end());
    std::sort(sorted.begin(), sorted.end());
    std::vector<double> shown;
    for_each_cluster(sorted, rounding_, [&](double mean, std::size_t) { shown.push_back(mean); });
    std::vector<double> mirrored(shown.rbegin(), shown.rend());
    for (double& sum : mirrored) sum = total_ - sum;
    sorted.resize(2 * shown.size());
    std::merge(shown.begin(), shown.end(), mirrored.begin(), mirrored.end(), sorted.begin());
    for_each_cluster(sorted, rounding_,
                     [&](double mean, std::size_t) { corners_.push_back(mean); });
  }

  /// The fewest terms that are likely to show this many distinct corners.
  [[nodiscard]] std::size_t least_terms() const {
    const auto draws = static_cast<double>(2 * values_.size());
    std::size_t terms = 1;
    for (; terms <= most_split_terms; ++terms) {
      const auto cube = static_cast<double>(std::size_t{1} << terms);
      const double expected = cube * -std::expm1(-draws / cube);
      const double plausible = std::min(cube, expected + std::sqrt(expected));
      if (static_cast<double>(corners_.size()) <= plausible) break;
    }
    return terms;
  }

  /// The terms of the bin; none if they are too many, or if two of their subsets share a sum.
  std::vector<Sighting> split(std::size_t most_terms) {
    most_terms_ = std::min({most_terms, least_terms() + 2, most_split_terms});
    rank_differences(least_terms() + spare_candidates);
    // Subsets of the most frequent differences come first.
    for (std::size_t last = 0; last < candidates_.size(); ++last) {
      if (choose(last, total_)) break;
    }
    return std::move(found_);
  }

 private:
  // Sums and differences of two values are half as frequent, but some outrank a value by chance.
  static constexpr std::size_t spare_candidates = 6;

  struct Candidate {
    double magnitude;
    bool may_be_positive;
    bool may_be_negative;
  };
  using Keyed = std::pair<double, std::size_t>;

  [[nodiscard]] bool is_corner(double sum) const {
    const auto above = std::lower_bound(corners_.begin(), corners_.end(), sum - rounding_);
    return above != corners_.end() && *above <= sum + rounding_;
  }

  void rank_differences(std::size_t count) {
    std::vector<double> differences;
    // The corners are symmetric, so half of the pairs give every difference.
    for (std::size_t low = 0; low < corners_.size(); ++low) {
      for (std::size_t high = low + 1; low + high < corners_.size(); ++high) {
        differences.push_back(corners_[high] - corners_[low]);
      }
    }
    std::sort(differences.begin(), differences.end());
    std::vector<Keyed> ranked;  // the most frequent so far, in order
    for_each_cluster(differences, rounding_, [&](double mean, std::size_t times) {
      auto place = ranked.end();
      while (place != ranked.begin() && (place - 1)->second < times) --place;
      ranked.insert(place, {mean, times});
      if (ranked.size() > count) ranked.pop_back();
    });
    // The negative of a value is no sum of values.
    for (const auto& [magnitude, times] : ranked) {
      candidates_.push_back({magnitude, !is_corner(-magnitude), !is_corner(magnitude)});
    }
  }

  /// Tries the sets that hold candidate `last` and any before it, and that add up to `rest`.
  bool choose(std::size_t last, double rest) {
    const Candidate candidate = candidates_[last];
    for (const double value : {candidate.magnitude, -candidate.magnitude}) {
      if (!(value > 0 ? candidate.may_be_positive : candidate.may_be_negative)) continue;
      chosen_.push_back(value);
      if (std::abs(rest - value) <= rounding_ && explain()) return true;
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
    sums_.assign(1, {0, 0});  // sorted, each with its subset
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      shifted_ = sums_;
      for (Keyed& sum : shifted_) sum = {sum.first + chosen_[i], sum.second | std::size_t{1} << i};
      merged_.resize(2 * sums_.size());
      std::merge(sums_.begin(), sums_.end(), shifted_.begin(), shifted_.end(), merged_.begin());
      sums_.swap(merged_);
    }
    std::vector<std::size_t> subsets;
    for (const double value : values_.subspan(1)) {
      const double lost = total_ - value;
      const auto match = std::lower_bound(sums_.begin(), sums_.end(), Keyed{lost - rounding_, 0});
      const auto fits = [&](auto sum) {
        return sum != sums_.end() && sum->first <= lost + rounding_;
      };
      if (!fits(match) || fits(match + 1)) return false;
      subsets.push_back(match->second);
    }
    // When few corners show, other values can fit them too. Their hits then spell no term.
    const peeling::Outcomes index = bin_outcomes(*group_, bin_);
    std::vector<Sighting> terms;
    for (std::size_t i = 0; i < chosen_.size(); ++i) {
      peeling::Outcomes hit(subsets.size());
      for (std::size_t p = 0; p < subsets.size(); ++p) hit[p] = (subsets[p] >> i) & 1U;
      if (!deduce(tests_of(*group_, index, hit), max_degree_)) return false;
      terms.push_back({chosen_[i], std::move(hit)});
    }
    found_ = std::move(terms);
    return true;
  }

  const peeling::Group* group_;
  std::size_t bin_;
  std::size_t max_degree_;
  std::span<const double> values_;
  double total_;
  double rounding_;
  std::size_t most_terms_ = 0;
  std::vector<double> corners_;
  std::vector<Candidate> candidates_;
  std::vector<double> chosen_;
  std::vector<Keyed> sums_;
  std::vector<Keyed> shifted_;
  std::vector<Keyed> merged_;
  std::vector<Sighting> found_;
};

}  // namespace mobius::detail::smt
