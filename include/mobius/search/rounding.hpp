// Keeps the tolerance of a search in step with the precision of f.
//
// The bits of the answers do not show all rounding: single precision may have been averaged in
// double, or summed over many trees. Such rounding gives itself away by the terms that it causes.
// They are faint, they are unions of strong terms, and there is no end to them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <mobius/search/findings.hpp>
#include <mobius/search/priors.hpp>

namespace mobius::detail::searching {

class Rounding {
 public:
  Rounding(Findings& findings, Priors& priors) : findings_(&findings), priors_(&priors) {}

  /// Whether answers to one mask differ by more than single precision explains.
  [[nodiscard]] bool noisy() const {
    return findings_->oracle().noise() > findings_->oracle().precision().loose();
  }

  /// To be called after each round.
  void update() {
    for (; seen_ < findings_->terms().size(); ++seen_) {
      if (looks_like_rounding(findings_->terms()[seen_])) ++suspects_;
    }
    if (too_many_suspects()) {
      widening_ = single() ? std::min(2 * widening_, most_widening) : 1;
      hidden_single_ = true;
      suspects_ = 0;
    }
    // Judging every answer anew takes time, so small drifts are let pass.
    const double wanted = wanted_tolerance();
    const double present = findings_->tolerance();
    if (wanted > 1.25 * present || wanted < 0.8 * present) {
      const std::size_t terms = findings_->term_count();
      findings_->set_tolerance(wanted, coarse() ? coarse_margin : 1);
      if (findings_->term_count() < terms) priors_->relearn();
    }
  }

 private:
  /// Sums over a thousand trees in single precision need about this much.
  static constexpr double most_widening = 16;
  /// Where digits are scarce, the tolerance is this many ulps, which is 5 deviations of a sum of
  /// answers in place of 14; and a hunt needs this margin beyond it.
  static constexpr double coarse_ulps = 3;
  static constexpr double coarse_margin = 1.5;

  [[nodiscard]] const Precision& precision() const { return findings_->oracle().precision(); }
  [[nodiscard]] bool single() const {
    return hidden_single_ || precision().tolerance() > precision().finest();
  }

  /// Whether f spans so few of its last places that real terms sink into the rounding.
  [[nodiscard]] bool coarse() const {
    constexpr double plenty = 0x1p17;  // ulps in the spread of f
    return single() && precision().looks_rounded() && !findings_->oracle().options().tolerance &&
           !noisy() && precision().spread() < plenty * precision().ulp();
  }

  [[nodiscard]] double wanted_tolerance() const {
    const Oracle& oracle = findings_->oracle();
    if (oracle.options().tolerance && !noisy()) return *oracle.options().tolerance;
    if (coarse()) {
      return widening_ * coarse_ulps * precision().ulp() /
             (precision().looks_half() ? half_error_range : 1);
    }
    constexpr double deviations = 14;  // as for rounding
    const double level = single() || oracle.noise() > precision().finest() ? precision().loose()
                                                                           : precision().finest();
    return widening_ * std::max(level, deviations * oracle.noise());
  }

  /// Leaving double precision can hide real terms, so it takes far more evidence than widening.
  [[nodiscard]] bool too_many_suspects() const {
    const std::size_t terms = findings_->term_count();
    // Where terms sink, many real ones are faint too, and widening would only sink more of them.
    const std::size_t one_in = coarse() ? 8 : 64;
    return single() ? suspects_ >= 4 + terms / one_in : suspects_ >= 12 && suspects_ >= terms / 3;
  }

  [[nodiscard]] bool faint(const FoundTerm& term) const {
    const double limit = single() ? 3 * findings_->tolerance(term.estimate)
                                  : 4 * precision().loose() * term.estimate.amplification();
    return std::abs(term.estimate.value) <= limit;
  }

  [[nodiscard]] bool looks_like_rounding(const FoundTerm& term) const {
    if (!term.alive || !faint(term)) return false;
    Mask covered(findings_->n());
    for (const int i : term.features) {
      for (const int position : priors_->filed_under(i)) {
        const FoundTerm& other = findings_->terms()[static_cast<std::size_t>(position)];
        if (other.alive && !faint(other) && is_subset(other.features, term.features)) {
          for (const int k : other.features) covered.set(static_cast<std::size_t>(k));
        }
      }
    }
    return covered.count() == term.features.size();
  }

  Findings* findings_;
  Priors* priors_;
  std::size_t seen_ = 0;
  std::size_t suspects_ = 0;
  bool hidden_single_ = false;
  double widening_ = 1;
};

}  // namespace mobius::detail::searching
