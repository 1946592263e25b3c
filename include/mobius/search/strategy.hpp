// Chooses between the two ways to find terms. Hunts take one bit from each answer but use strong
// priors, which suits tree models. The refiner takes many bits, but needs terms that do not cancel
// each other's parts. So hunts begin, and hand over if they are slow and find no sign of a tree.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <optional>

#include <mobius/core/random.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/priors.hpp>
#include <mobius/search/refiner.hpp>
#include <mobius/search/shrinker.hpp>

namespace mobius::detail::searching {

class Strategy {
 public:
  Strategy(Findings& findings, Priors& priors, Random& random, std::size_t most_terms)
      : findings_(&findings),
        priors_(&priors),
        random_(&random),
        most_terms_(most_terms),
        shrinker_(findings, priors, random) {}

  /// The density at which random masks first changed f, or 0 if single features did.
  void begin_at(double density) {
    first_density_ = density;
    answers_before_ = findings_->size();
    if (density > 0) shrinker_.set_density(0.75 * density);
  }

  [[nodiscard]] bool too_many_terms() const {
    return findings_->term_count() > most_terms_ || (refiner_ && refiner_->overflowed());
  }

  /// If hunts are short of masks, adds random ones to the round, which may give them more to do.
  void fill_round() {
    if (!refining_) shrinker_.fill_round();
  }

  /// A low estimate.
  [[nodiscard]] double missing_terms() const {
    if (refining_ && refiner_) return refiner_->missing_terms();
    // About one term is missing inside a probe, and few terms have more than four features.
    const double within_reach =
        1 / std::pow(shrinker_.density(), std::min(priors_->mean_degree(), 4.0));
    // In tree models, at least twice as many lie deeper.
    return priors_->tree_like() && !shrinker_.probes_ran_dry() ? 3 * within_reach : within_reach;
  }

  /// Requests a round. It requests nothing if every answer is reproduced and probes have run dry,
  /// or if there are too many terms.
  void advance(bool may_refine) {
    if (!refining_ && may_refine && refining_would_pay()) begin_refining();
    if (refining_ && refiner_ && refiner_->advance()) end_refining();
    if (!refining_ && !too_many_terms()) shrinker_.advance();
  }

 private:
  [[nodiscard]] bool refining_would_pay() const {
    constexpr std::size_t least_features = 20;  // below, a hunt takes only a few queries
    constexpr std::size_t trial = 48;           // queries in which hunts find a tree's first terms
    constexpr std::size_t slow = 3;             // queries a term
    constexpr std::size_t many_open = 256;      // a few leftovers are not worth a second survey
    const std::size_t terms = findings_->terms().size();
    if (exhausted_ || findings_->n() < least_features || priors_->tree_like() ||
        findings_->missed_count() <= (refiner_ ? many_open : 0) ||
        findings_->size() - answers_before_ < trial + slow * (terms - terms_before_)) {
      return false;
    }
    // Trees always have single features among their terms. Among this many larger terms they would
    // have shown both signs, and terms inside each other.
    const std::size_t larger = terms - priors_->singles();
    if (priors_->singles() == 0) return true;
    return priors_->one_sign() ? larger >= 8 || terms >= 64
                               : larger >= 24 && 2 * priors_->nested() < larger;
  }

  void begin_refining() {
    // A few hundred terms of degree d are first seen at the density 300^(-1/d).
    const bool from_density = first_density_ > 0 && priors_->singles() == 0 && !refiner_;
    const double degree =
        from_density ? -std::log(300) / std::log(first_density_) : 1 + priors_->mean_degree();
    shrinker_.abandon_hunts();
    refiner_.emplace(shrinker_.grounds(), *random_,
                     std::clamp(degree, 1.0, static_cast<double>(findings_->n())), most_terms_);
    refining_ = true;
    terms_before_ = findings_->terms().size();
  }

  void end_refining() {
    constexpr std::size_t least_yield = 8;  // terms, for the refiner to get another turn
    refining_ = false;
    exhausted_ = findings_->terms().size() < terms_before_ + least_yield;
    answers_before_ = findings_->size();
    terms_before_ = findings_->terms().size();
    if (!exhausted_) shrinker_.set_density(1);
  }

  Findings* findings_;
  Priors* priors_;
  Random* random_;
  std::size_t most_terms_;
  Shrinker shrinker_;
  std::optional<Refiner> refiner_;
  double first_density_ = 0;
  bool refining_ = false;
  bool exhausted_ = false;
  std::size_t answers_before_ = 0;  // the present turn of hunts or refiner
  std::size_t terms_before_ = 0;
};

}  // namespace mobius::detail::searching
