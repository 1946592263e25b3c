// The queries that look for what a spectrum still misses, once it reproduces every answer.
//
// The final check is made for any function, and two kinds of error pass it too often: a missing
// leaf deep in a decision tree, which needs some features present and about as many absent; and two
// large terms that cancel. Where the terms found suggest either, further checks come first, at the
// densities that show such errors best.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <mobius/core/random.hpp>
#include <mobius/query/check.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/priors.hpp>

namespace mobius::detail::searching {

class Checker {
 public:
  Checker(Findings& findings, const Priors& priors, Random& random)
      : findings_(&findings), priors_(&priors), random_(&random) {}

  /// The final checks that the present spectrum has passed.
  [[nodiscard]] std::int64_t passed() const { return passed_; }

  /// The checks still to come, if none fails.
  [[nodiscard]] std::int64_t due() const {
    return std::max<std::int64_t>(further_wanted() - further_, 0) + least_checks - passed_;
  }

  /// To be called after each round, before any term is accepted.
  void read() {
    passed_ += std::exchange(pending_, 0);
    if (findings_->open_count() > 0) passed_ = 0;
    forget_if_changed();
  }

  /// Requests the next checks, or none if the spectrum has passed them all.
  void advance() {
    forget_if_changed();
    const Oracle& oracle = findings_->oracle();
    const std::int64_t spare = std::min(oracle.remaining(), oracle.unasked()) - least_checks;
    while (further_ < further_wanted() && spare > 0) {
      request_further(std::min(spare, batch(further_, further_wanted())));
      if (findings_->waiting() > 0) return;
    }
    for (const Mask& mask : draw_checks(oracle, batch(passed_, least_checks), *random_)) {
      findings_->request(mask);
      ++pending_;
    }
  }

  /// Brings a round up to `size` masks, with checks that would be due later anyway. They may also
  /// give idle hunts something to do, which is worth more of them when rounds are scarce.
  void fill_round(std::size_t size) {
    const auto room = static_cast<std::int64_t>(size - std::min(size, findings_->waiting()));
    request_further(findings_->hurried() ? room : std::min(room, further_wanted() - further_));
  }

 private:
  /// Batches double, so that a spectrum with a common error wastes few checks.
  static std::int64_t batch(std::int64_t done, std::int64_t wanted) {
    constexpr std::int64_t smallest = 32;
    return std::min(wanted - done, std::max(done, smallest));
  }

  void forget_if_changed() {
    if (std::exchange(changes_, findings_->changes()) != findings_->changes()) passed_ = 0;
  }

  /// Two missing terms of degree d with opposite values show on about 2 / 3d of the final checks,
  /// which is too few from about this degree on.
  [[nodiscard]] bool terms_are_large() const { return priors_->mean_degree() > 8; }

  [[nodiscard]] std::int64_t further_wanted() const {
    constexpr std::int64_t for_large_terms = 48;  // each shows such a pair one time in three
    if (!priors_->tree_like()) return terms_are_large() ? for_large_terms : 0;
    // A leaf at depth d shows on about one mask in 2^d, and causes terms of degree up to d.
    constexpr double sightings = 10;
    const double for_depth = sightings * std::exp2(static_cast<double>(priors_->highest_degree()));
    const double affordable =
        std::min(3 * static_cast<double>(findings_->term_count()) + 64, 16384.0);
    return static_cast<std::int64_t>(std::min(for_depth, affordable));
  }

  void request_further(std::int64_t count) {
    Mask mask(findings_->n());
    for (; count > 0; --count, ++further_) {
      const double middling = 0.35 + 0.4 * random_->uniform();
      random_->fill(mask, terms_are_large() ? priors_->density_to_hold(middling) : middling);
      findings_->request(mask);
    }
  }

  Findings* findings_;
  const Priors* priors_;
  Random* random_;
  std::size_t changes_ = 0;  // of the terms, when last seen
  std::int64_t further_ = 0;
  std::int64_t passed_ = 0;
  std::int64_t pending_ = 0;
};

}  // namespace mobius::detail::searching
