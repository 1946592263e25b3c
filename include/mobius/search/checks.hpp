// Passes the verifier's checks through the findings, so that a surprise is an open answer like any
// other, and each is judged with the rounding that its own prediction gathers.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <mobius/query/verifier.hpp>
#include <mobius/search/findings.hpp>

namespace mobius::detail::searching {

class Checker {
 public:
  Checker(Findings& findings, Verifier& verifier) : findings_(&findings), verifier_(&verifier) {}

  /// Requests the next checks, or none if the terms have passed all that the run allows.
  void advance() {
    if (!verifier_->has_candidate()) {
      // Small masks show terms that are far fainter than the rounding on large ones. Those come in
      // an endless trickle, so each candidate overlooks more of them.
      tolerance_used_ = findings_->tolerance_used();
      findings_->overlook(overlooked_share_ * tolerance_used_);
      overlooked_share_ = std::min(2 * overlooked_share_, 1.0);
      verifier_->propose(findings_->spectrum(), findings_->tolerance());
      changes_ = findings_->changes();
    }
    for (const Mask& mask : verifier_->draw()) asked_.push_back(findings_->request(mask));
  }

  /// To be called after each round, and whenever the tolerance has changed.
  void read() {
    std::erase_if(asked_, [&](std::size_t id) { return !findings_->answered(id); });
    verifier_->review(asked_.size(), [&](std::size_t k) {
      return !findings_->missed(asked_[k]) ||
             std::abs(findings_->residual(asked_[k]).value) <= tolerance_used_;
    });
    asked_.clear();
    if (findings_->missed_count() > 0 || changes_ != findings_->changes()) verifier_->withdraw();
  }

 private:
  Findings* findings_;
  Verifier* verifier_;
  std::size_t changes_ = 0;  // of the terms, when they were proposed
  double tolerance_used_ = 0;
  double overlooked_share_ = 0.25;
  std::vector<std::size_t> asked_;
};

}  // namespace mobius::detail::searching
