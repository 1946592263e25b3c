// Which features the next term of a cell is likely to have, going by the terms found so far.
//
// A feature may be likelier for the number of terms that it already has: more so where there are
// hubs, and less so where each feature has about as many. It may also be likelier in the company of
// its partners in earlier terms, or of the features next to it, as words and pixels are. How much
// each of these matters is learnt as the terms come, so that none misleads where it does not hold.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdlib>
#include <span>
#include <vector>

#include <mobius/search/list_map.hpp>
#include <mobius/search/mask_table.hpp>

namespace mobius::detail::searching {

class Habits {
 public:
  explicit Habits(std::size_t n) : n_(static_cast<double>(n)), uses_(n) { members_[0] = n_; }

  /// The feature's chance to be in the next term, over that of an average feature.
  [[nodiscard]] double demand(int feature) const { return demand_[class_of(feature)]; }

  /// Calls visit(other, lift) for the features that this one favours, some of them repeatedly.
  /// Returns the share of its company that they make up. A lift of n would be all of it.
  template <class Visit>
  double for_each_favoured(int feature, Visit visit) const {
    constexpr double least_share = 0.02;  // that is worth the time
    double share = 0;
    if (partner_share_ > least_share) {
      const std::span<const int> partners = partners_of(feature);
      const double each = partner_share_ * each_of(partners);
      for (const int partner : partners) visit(partner, each * n_);
      share += each * static_cast<double>(partners.size());
    }
    if (neighbour_share_ > least_share) {
      if (feature > 0) visit(feature - 1, neighbour_share_ * n_ / 2);
      if (feature + 1 < std::ssize(uses_)) visit(feature + 1, neighbour_share_ * n_ / 2);
      share += neighbour_share_;
    }
    return share;
  }

  void learn(const Features& term) {
    // In larger terms one feature says little about another.
    constexpr std::size_t most_features = 16;
    if (term.size() > 1 && term.size() <= most_features) learn_company(term);
    learn_demand(term);
  }

 private:
  static constexpr std::size_t classes = 12;
  static constexpr double memory = 128;  // terms

  /// By the number of its terms: 0, 1, 2, 3, 4 to 7, 8 to 15 and so on.
  [[nodiscard]] std::size_t class_of(int feature) const {
    const unsigned uses = uses_[static_cast<std::size_t>(feature)];
    return std::min<std::size_t>(uses < 4 ? uses : 1U + std::bit_width(uses), classes - 1);
  }

  /// The latest ones, once for each shared term.
  [[nodiscard]] std::span<const int> partners_of(int feature) const {
    const std::span<const int> all = partners_.at(static_cast<std::size_t>(feature));
    constexpr std::size_t most = 128;  // keeps the time linear in K
    return all.last(std::min(all.size(), most));
  }

  /// A few partners leave most of the company open.
  static double each_of(std::span<const int> partners) {
    constexpr double strangers = 8;
    return 1 / (static_cast<double>(partners.size()) + strangers);
  }

  /// A step of online EM for the mixture of partners, neighbours and any feature.
  void learn_company(const Features& term) {
    const auto others = static_cast<double>(term.size() - 1);
    double from_partners = 0;
    double from_neighbours = 0;
    for (const int feature : term) {
      double partner = 0;
      double neighbour = 0;
      double open = 0;  // of the partners' share
      for (const int other : term) {
        if (other == feature) continue;
        const std::span<const int> partners = partners_of(other);
        const double each = partner_share_ * each_of(partners);
        partner +=
            each * n_ * static_cast<double>(std::count(partners.begin(), partners.end(), feature));
        open += partner_share_ - each * static_cast<double>(partners.size());
        neighbour += std::abs(other - feature) == 1 ? neighbour_share_ * n_ / 2 : 0;
      }
      const double all =
          partner + open + neighbour + others * (1 - partner_share_ - neighbour_share_);
      from_partners += (partner + open) / all / (others + 1);
      from_neighbours += neighbour / all / (others + 1);
    }
    const double step = 1 / std::min(++examples_, memory);
    constexpr double least = 0.01;         // a share of 0 could never grow again
    constexpr double most_partners = 0.7;  // these two leave a tenth to any feature
    constexpr double most_neighbours = 0.2;
    partner_share_ =
        std::clamp(partner_share_ + step * (from_partners - partner_share_), least, most_partners);
    neighbour_share_ = std::clamp(neighbour_share_ + step * (from_neighbours - neighbour_share_),
                                  least, most_neighbours);
    for (const int feature : term) {
      for (const int other : term) {
        if (other != feature) partners_.add(static_cast<std::size_t>(feature), other);
      }
    }
  }

  void learn_demand(const Features& term) {
    const double share = static_cast<double>(term.size()) / n_;
    for (std::size_t c = 0; c < classes; ++c) {
      seen_[c] *= 1 - 1 / memory;
      expected_[c] = expected_[c] * (1 - 1 / memory) + share * members_[c];
    }
    for (const int feature : term) {
      ++seen_[class_of(feature)];
      --members_[class_of(feature)];
      ++uses_[static_cast<std::size_t>(feature)];
      ++members_[class_of(feature)];
    }
    constexpr double doubt = 8;  // imagined uses, just as many as expected
    for (std::size_t c = 0; c < classes; ++c)
      demand_[c] = (seen_[c] + doubt) / (expected_[c] + doubt);
  }

  using ByClass = std::array<double, classes>;

  double n_;
  std::vector<unsigned> uses_;
  ByClass members_{};
  ByClass seen_{};      // recent uses
  ByClass expected_{};  // those, if all features were alike
  ByClass demand_{1};
  ListMap partners_;
  double partner_share_ = 0.15;
  double neighbour_share_ = 0.02;
  double examples_ = 8;  // the first shares count as this many
};

}  // namespace mobius::detail::searching
