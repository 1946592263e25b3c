// Tests that are made for the beliefs about some bins, so that each outcome is worth nearly a bit.
//
// A test is built greedily. It takes a feature if that adds to the variance of the bins' outcomes,
// less the part that earlier tests of the batch predict. Unlikely features are offered first, since
// a test that a bin survives then rules out many at once.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/core/random.hpp>
#include <mobius/search/beliefs.hpp>
#include <mobius/search/positions.hpp>

namespace mobius::detail::searching {

struct DesignedTest {
  Mask features{};
  std::vector<double> survival{};  ///< of each bin; 0 or 1 only if that is certain
};

class Tailor {
 public:
  Tailor(const std::vector<Beliefs>& beliefs, std::size_t n, Random& random)
      : n_(n), random_(&random), coins_(beliefs.size()) {
    Mask all(n);
    for (const Beliefs& bin : beliefs) {
      for (const int i : bin.features) all.set(static_cast<std::size_t>(i));
    }
    // A counting sort brings together the bins that may have each feature.
    const Positions positions(all);
    offers_ = std::vector<Offer>(positions.count());
    std::size_t slots = 0;
    for (const Beliefs& bin : beliefs) {
      for (const int i : bin.features) ++offers_[positions.of(i)].last;
      slots += bin.rivalry.size();
    }
    std::size_t total = 0;
    for (Offer& offer : offers_) {
      offer.first = total;
      total += std::exchange(offer.last, total);
    }
    holders_ = std::vector<Holder>(total);
    slots_ = std::vector<Slot>(slots);
    for (std::size_t j = 0, slot = 0; j < beliefs.size(); ++j) {
      const Beliefs& bin = beliefs[j];
      for (std::size_t k = 0; k < bin.features.size(); ++k) {
        Offer& offer = offers_[positions.of(bin.features[k])];
        const auto chance = static_cast<float>(bin.chances[k]);
        offer.feature = bin.features[k];
        holders_[offer.last++] = {j, slot + bin.slots[k], chance};
        if (chance < 1) offer.peak = std::max(offer.peak, chance);
      }
      for (const double rivalry : bin.rivalry) slots_[slot++].rivalry = static_cast<float>(rivalry);
      coins_[j].bits = bin.finished ? 0 : static_cast<float>(bin.bits);
    }
  }

  /// At most `count`. Each suit of tests has features of its own, which makes the suits nearly
  /// independent, and keeps the time linear.
  std::vector<DesignedTest> tests(std::size_t count) {
    std::vector<DesignedTest> batch;
    const std::size_t suits = (count + suit_size - 1) / suit_size;
    random_->shuffle(offers_);
    for (std::size_t s = 0; s < suits; ++s) {
      Indices own;
      for (std::size_t k = s; k < offers_.size(); k += suits) own.push_back(k);
      for (Coin& coin : coins_) coin.earlier.fill(1);
      for (std::size_t t = 0; t < (count + s) / suits; ++t) {
        DesignedTest test = design(own, t);
        if (count_up_to(test.features, 0) > 0) batch.push_back(std::move(test));
      }
      for (Slot& slot : slots_) slot = {.rivalry = slot.rivalry};
    }
    return batch;
  }

 private:
  static constexpr std::size_t suit_size = 4;

  /// Lane t is about the union of the present test and test t of its suit. The tests that are still
  /// to come are empty, so the last lane is about the present test alone.
  using Lanes = std::array<float, suit_size>;

  /// A bin's outcome.
  struct Coin {
    float bits = 0;       // that the bin has left to tell
    float gain = 0;       // from the present test, so far
    float likeliest = 0;  // the largest chance of a feature in it; only 0 and 1 are certain
    Lanes survival{};
    Lanes earlier{};  // the survival of each test alone
    Lanes penalty{};  // for a covariance with it
  };

  /// The expected number of the term's features in a slot that the tests have taken.
  struct Slot {
    float rivalry = 0;
    Lanes taken{};
    Lanes earlier{};
  };

  /// A bin that has the feature among its candidates.
  struct Holder {
    std::size_t coin = 0;
    std::size_t slot = 0;
    float chance = 0;
  };

  /// A feature that a test may take.
  struct Offer {
    int feature = 0;
    float peak = 0;         // of its chances, other than sure ones
    std::size_t first = 0;  // of its holders
    std::size_t last = 0;
    Lanes fresh{1, 1, 1, 1};  // 0 for the earlier tests that have it
  };

  /// A bin with less than a bit left has little use for a test, and one that lags has the most.
  static float urgency(const Coin& coin) { return std::min(coin.bits, 1.0F) * (5 + coin.bits); }

  /// In bits, roughly.
  static float information(const Coin& coin, const Lanes& survival) {
    const float own = survival.back();
    float variance = own * (1 - own);
    for (std::size_t t = 0; t < suit_size; ++t) {
      const float covariance = survival[t] - own * coin.earlier[t];
      variance -= coin.penalty[t] * covariance * covariance;
    }
    // A hit that is all but certain rules out nothing, and such tests could be repeated for ever.
    constexpr float hopeless = 0.06F;
    return (own < hopeless ? 0.04F : 4) * variance;
  }

  /// A feature is likelier once its rivals have been survived.
  [[nodiscard]] Lanes survival_with(const Offer& offer, const Holder& holder) const {
    if (holder.chance == 1) return {};
    constexpr float least = 1e-3F;
    const Slot& slot = slots_[holder.slot];
    Lanes survival = coins_[holder.coin].survival;
    for (std::size_t t = 0; t < suit_size; ++t) {
      const float left = std::max(1 - slot.rivalry * slot.taken[t], least);
      survival[t] *= std::max(1 - offer.fresh[t] * holder.chance / left, least);
    }
    return survival;
  }

  /// Adds the feature to the present test, if that gains something.
  bool take(const Offer& offer) {
    float gain = 0;
    for (std::size_t h = offer.first; h < offer.last; ++h) {
      const Holder& holder = holders_[h];
      const Coin& coin = coins_[holder.coin];
      gain += urgency(coin) * (information(coin, survival_with(offer, holder)) - coin.gain);
    }
    if (gain <= 0) return false;
    for (std::size_t h = offer.first; h < offer.last; ++h) {
      const Holder& holder = holders_[h];
      Coin& coin = coins_[holder.coin];
      coin.survival = survival_with(offer, holder);
      coin.likeliest = std::max({coin.likeliest, holder.chance, 1e-9F});
      coin.gain = information(coin, coin.survival);
      for (std::size_t t = 0; t < suit_size; ++t)
        slots_[holder.slot].taken[t] += offer.fresh[t] * holder.chance;
    }
    return true;
  }

  DesignedTest design(Indices& own, std::size_t t) {
    for (Coin& coin : coins_) {
      coin.gain = 0;
      coin.likeliest = 0;
      coin.survival = coin.earlier;
      constexpr float caution = 8;  // the beliefs miss much of the dependence
      for (std::size_t u = 0; u < suit_size; ++u)
        coin.penalty[u] = caution / (coin.earlier[u] * (1 - coin.earlier[u]) + 1e-3F);
    }
    DesignedTest test{.features = Mask(n_)};
    if (t > 0) random_->shuffle(own);
    float below = -1;  // unlikely features first, then open ones, then likely ones
    for (const float limit : {0.08F, 0.55F, 1.0F}) {
      for (const std::size_t k : own) {
        Offer& offer = offers_[k];
        if (offer.peak <= below || offer.peak > limit || !take(offer)) continue;
        test.features.set(static_cast<std::size_t>(offer.feature));
        offer.fresh[t] = 0;
      }
      below = limit;
    }
    for (Coin& coin : coins_) {
      constexpr float least_doubt = 0.01F;  // the beliefs are not to be trusted further
      const float survival = coin.earlier[t] = coin.survival.back();
      const bool certain = coin.likeliest == 0 || coin.likeliest == 1;
      test.survival.push_back(static_cast<double>(
          certain ? 1 - coin.likeliest : std::clamp(survival, least_doubt, 1 - least_doubt)));
      coin.bits = std::max(coin.bits - std::max(coin.gain, 0.0F), 0.0F);
    }
    for (Slot& slot : slots_) {
      slot.earlier[t] = slot.taken.back();
      slot.taken = slot.earlier;
    }
    return test;
  }

  std::size_t n_;
  Random* random_;
  std::vector<Offer> offers_;
  std::vector<Holder> holders_;  // by offer
  std::vector<Coin> coins_;
  std::vector<Slot> slots_;
};

}  // namespace mobius::detail::searching
