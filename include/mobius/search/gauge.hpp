// Tells in about 35 queries whether an f that is flat on small masks is sparse.
//
// A threshold or a saturated probability looks at first like a few hundred large terms. But take
// the first mask of a random chain that leaves the flat part. If it has density p, and rests on d
// of its features, then f has some p^-d terms: a few hundred if it is sparse, and past counting if
// not.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/findings.hpp>

namespace mobius::detail::searching {

class Gauge {
 public:
  Gauge(Findings& findings, Random& random) : findings_(&findings), random_(&random) {}

  [[nodiscard]] bool running() const { return !chain_.empty(); }
  /// A low estimate; 0 until it has run.
  [[nodiscard]] double terms() const { return terms_; }

  /// Starts from the smallest open mask, if that is large enough to tell anything.
  void begin() {
    constexpr std::size_t least_size = 16;
    std::size_t size = findings_->n() + 1;
    for (std::size_t id = 0; id < findings_->size(); ++id) {
      if (!findings_->open(id) || findings_->mask_size(id) >= size) continue;
      size = findings_->mask_size(id);
      edge_ = id;
    }
    if (size < least_size || size > findings_->n()) return;
    chain_ = findings_->masks().features(edge_);
    random_->shuffle(chain_);
  }

  /// Reads its last round, and requests the next if there is one.
  void advance() {
    if (at_edge() && !asked_.empty()) {
      conclude();
      return;
    }
    narrow();
    if (at_edge()) {
      request_removals();
      return;
    }
    for (std::size_t quarter = 1; quarter < 4; ++quarter) {
      const std::size_t size = flat_ + (quarter * (chain_.size() - flat_) + 3) / 4;
      asked_.push_back(findings_->request(std::span(chain_).first(size)));
    }
  }

 private:
  [[nodiscard]] bool at_edge() const { return chain_.size() == flat_ + 1; }

  void narrow() {
    for (const std::size_t id : asked_) {
      if (findings_->open(id)) {
        edge_ = id;
        chain_.resize(findings_->mask_size(id));
        break;
      }
      flat_ = findings_->mask_size(id);
    }
    asked_.clear();
  }

  void request_removals() {
    constexpr std::size_t most_removals = 24;
    Mask mask = mask_of(findings_->n(), chain_);
    for (const int i : std::span(chain_).first(std::min(chain_.size(), most_removals))) {
      asked_.push_back(findings_->request(mask.reset(static_cast<std::size_t>(i))));
      mask.set(static_cast<std::size_t>(i));
    }
  }

  void conclude() {
    // Both margins are for luck: in the features that were removed, and in the chain.
    double pivotal = -5;
    constexpr double margin = 0.01;
    for (const std::size_t id : asked_) {
      const double change = findings_->answer(id) - findings_->answer(edge_);
      pivotal += !findings_->open(id) || std::abs(change) > findings_->tolerance() ? 1 : 0;
    }
    const auto size = static_cast<double>(chain_.size());
    const double degree = size * pivotal / static_cast<double>(asked_.size());
    terms_ = margin * std::pow(static_cast<double>(findings_->n()) / size, degree);
    chain_.clear();
  }

  Findings* findings_;
  Random* random_;
  Features chain_;        // the features of the smallest open mask so far, in the order added
  std::size_t edge_ = 0;  // that mask
  std::size_t flat_ = 0;  // the longest part of the chain that is known to have no residual
  std::vector<std::size_t> asked_;
  double terms_ = 0;
};

}  // namespace mobius::detail::searching
