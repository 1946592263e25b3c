// Shrinking: from a mask with a residual to a term.
//
// If a mask has a residual and none of its subsets has, then it is a term and the residual is its
// value. A hunt walks there through ever smaller masks that have a residual. It asks about the
// likeliest candidates where there are some, and otherwise drops features by generalised binary
// splitting, least popular first. It assumes nothing about the values.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/candidates.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/priors.hpp>

namespace mobius::detail::searching {

class Hunt {
 public:
  /// What all hunts share.
  struct Grounds {
    Findings* findings;
    Priors* priors;
    Candidates* candidates;
  };

  Hunt(Grounds grounds, std::size_t id, Random& random)
      : grounds_(grounds), id_(id), features_(grounds.findings->masks().features(id)) {
    // Random among equals, so that hunts which share terms part ways.
    std::vector<std::uint64_t> keys;
    keys.reserve(features_.size());
    for (const int i : features_) {
      const auto popularity = static_cast<std::uint64_t>(grounds.priors->popularity(i));
      keys.push_back(popularity << 40 | (random.bits() >> 44) << 20 | static_cast<unsigned>(i));
    }
    std::sort(keys.begin(), keys.end());
    static_assert(limits::features <= 1 << 20);
    for (std::size_t j = 0; j < keys.size(); ++j)
      features_[j] = static_cast<int>(keys[j] % (1 << 20));
    unsure_ = features_.size();
  }

  [[nodiscard]] std::size_t id() const { return id_; }
  [[nodiscard]] std::span<const int> features() const { return features_; }

  /// Reads the answers to its last requests, and accepts the term if that needs no more queries.
  /// Returns whether the hunt goes on.
  bool read() {
    if (guess_ != 0) read_guess();
    if (!drops_.empty()) read_drops();
    return findings().open(id_);
  }

  /// Requests the next masks. Returns false if the hunt ended instead.
  bool advance() {
    while (read()) {
      if (request_guess() || request_drops()) {
        if (!findings().answered(guess_id_) || !findings().answered(drops_)) return true;
      } else {
        findings().accept(id_, features_);
        grounds_.priors->update();
        return false;
      }
    }
    return false;
  }

 private:
  [[nodiscard]] Findings& findings() const { return *grounds_.findings; }

  [[nodiscard]] Features subset(std::uint64_t positions) const {
    Features chosen;
    for_each_bit({&positions, 1}, [&](std::size_t j) { chosen.push_back(features_[j]); });
    return chosen;
  }

  /// Asks for the union of the likeliest candidates, so that it has a residual about half the time.
  bool request_guess() {
    constexpr double least_worth_asking = 0.1;
    constexpr double enough = 0.3;  // below 1/2, since a lone candidate that is right ends the hunt
    const std::span<const Guess> guesses = grounds_.candidates->rank(id_, features_);
    const std::uint64_t whole =
        features_.size() == 64 ? ~std::uint64_t{0} : bit_at(features_.size()) - 1;
    std::uint64_t chosen = 0;
    double covered = 0;
    while (covered < enough) {
      // The best gain for each feature added.
      const Guess* best = nullptr;
      double best_rate = 0;
      for (const Guess& guess : guesses) {
        if (guess.probability <= best_rate || (guess.subset | chosen) == whole) continue;
        const int added = chosen == 0 ? 1 : std::popcount(guess.subset & ~chosen);
        if (added == 0 || guess.probability <= best_rate * added) continue;
        best = &guess;
        best_rate = guess.probability / added;
      }
      if (best == nullptr) break;
      chosen |= best->subset;
      covered = 0;
      for (const Guess& guess : guesses)
        covered += (guess.subset & ~chosen) == 0 ? guess.probability : 0;
    }
    if (covered < least_worth_asking) return false;
    guess_id_ = findings().request(subset(chosen));
    if (findings().answered(guess_id_) && !findings().open(guess_id_)) return false;
    guess_ = chosen;
    return true;
  }

  void read_guess() {
    if (findings().open(guess_id_)) {
      id_ = guess_id_;
      features_ = subset(guess_);
      unsure_ = features_.size();
      suspects_ = 0;
      dropped_ = 0;
    }
    guess_ = 0;
  }

  /// Marks the features without which the mask is known to have no residual.
  /// Where terms cancel, a larger mask without a residual proves nothing, so only these count.
  void find_needed() {
    const bool doubt = grounds_.priors->cancellations() > 0;
    Mask mask = mask_of(findings().n(), features_);
    Features unsure;
    Features sure;
    for (std::size_t j = 0; j < features_.size(); ++j) {
      const auto feature = static_cast<std::size_t>(features_[j]);
      const auto id = findings().find(mask.reset(feature));
      mask.set(feature);
      const bool needed = id ? !findings().open(*id) : j >= unsure_ && !doubt;
      (needed ? sure : unsure).push_back(features_[j]);
    }
    unsure_ = unsure.size();
    features_ = std::move(unsure);
    for (const int i : sure) features_.push_back(i);
  }

  /// How many of the first features to drop, so that the residual stays about half the time.
  [[nodiscard]] std::size_t drop_size() const {
    const auto sure = static_cast<double>(features_.size() - unsure_);
    const double density = sure / (sure + static_cast<double>(dropped_) + 1);
    const double expected = std::max({grounds_.priors->mean_degree() - sure, 0.5,
                                      density * static_cast<double>(unsure_) * (sure > 3 ? 1 : 0)});
    const std::size_t range = suspects_ > 0 ? suspects_ : unsure_;
    if (suspects_ == 0 && expected <= 0.5 && sure > 0) return unsure_;
    double allowance = 0;
    for (std::size_t j = 0; j < range; ++j) allowance += grounds_.priors->weight(features_[j]);
    allowance *= suspects_ > 0 ? 0.5 : 1 - std::exp2(-1 / expected);
    std::size_t size = 0;
    for (; size + 1 < range; ++size) {
      const double weight = grounds_.priors->weight(features_[size]);
      if (weight > 2 * allowance) break;
      allowance -= weight;
    }
    return std::max<std::size_t>(size, 1);
  }

  /// False if every feature is needed.
  bool request_drops() {
    constexpr std::size_t small = 16;  // features; the parents of larger masks are seldom known
    if (features_.size() <= small &&
        (unsure_ == 0 || (suspects_ == 0 && unsure_ == features_.size())))
      find_needed();
    if (unsure_ == 0) return false;
    drop_size_ = drop_size();
    // Where nearly every feature turns out to be needed, many are tried at once, to save rounds.
    const std::size_t sure = features_.size() - unsure_;
    const bool nearly_all = drop_size_ == 1 && suspects_ == 0 && sure > 8 + 4 * dropped_;
    const std::size_t count =
        nearly_all ? std::min({unsure_, sure, sure / (dropped_ + 1), std::size_t{1024}}) : 1;
    Mask mask = mask_of(findings().n(), std::span(features_).subspan(drop_size_ - 1));
    for (std::size_t k = 0; k < count; ++k) {
      const auto feature = static_cast<std::size_t>(features_[drop_size_ - 1 + k]);
      drops_.push_back(findings().request(mask.reset(feature)));
      mask.set(feature);
    }
    return true;
  }

  void read_drops() {
    bool moved = false;
    Features sure;
    Features undecided;
    for (std::size_t k = 0; k < drops_.size(); ++k) {
      if (findings().open(drops_[k])) {
        if (moved) undecided.push_back(features_[k]);
        if (!std::exchange(moved, true)) id_ = drops_[k];
      } else if (drop_size_ == 1) {
        sure.push_back(features_[k]);
      }
    }
    const std::size_t tried = drop_size_ * drops_.size();
    drops_.clear();
    if (!moved && sure.empty()) {
      suspects_ = drop_size_;
      return;
    }
    suspects_ = moved ? suspects_ - std::min(suspects_, tried) : 0;
    dropped_ += moved ? drop_size_ : 0;
    std::copy(undecided.begin(), undecided.end(), at(tried - undecided.size()));
    features_.erase(at(0), at(tried - undecided.size()));
    for (const int i : sure) features_.push_back(i);
    unsure_ -= tried - undecided.size();
    if (suspects_ == 1) {
      const int needed = features_.front();
      features_.erase(at(0));
      features_.push_back(needed);
      --unsure_;
      suspects_ = 0;
    }
  }

  Features::iterator at(std::size_t j) {
    return features_.begin() + static_cast<std::ptrdiff_t>(j);
  }

  Grounds grounds_;
  std::size_t id_;     // the smallest open answer so far
  Features features_;  // of its mask: the unsure ones, then the needed ones
  std::size_t unsure_ = 0;
  std::size_t suspects_ = 0;  // if not 0, one of this many first features is needed
  std::size_t dropped_ = 0;
  std::uint64_t guess_ = 0;  // the subset that was requested, if any
  std::size_t guess_id_ = 0;
  std::size_t drop_size_ = 0;
  std::vector<std::size_t> drops_;  // the requests that lack `drop_size_` features each
};

}  // namespace mobius::detail::searching
