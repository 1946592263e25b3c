// The queries that look for what a spectrum still misses, once it reproduces every answer.
//
// A missing branch of a decision tree shows only on masks that have its a features and lack its b
// gates, and a random mask seldom does. But the gates above the branch are known: each extends a
// known term t. So for functions whose terms cancel there are two more kinds of check before the
// final one: for each t, a mask with every feature that does not extend t; and masks of middle
// density, which suit a ≈ b best.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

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

  /// To be called after each round, before any term is accepted.
  void read() {
    const bool changed = findings_->open_count() > 0 || findings_->changes() != changes_;
    changes_ = findings_->changes();
    passed_ = changed ? 0 : passed_ + pending_;
    if (changed && checking_) middle_passed_ /= 2;
    pending_ = 0;
    checking_ = false;
  }

  /// Requests the next checks, or none if the spectrum has passed them all.
  void advance() {
    if (findings_->changes() != std::exchange(changes_, findings_->changes())) passed_ = 0;
    checking_ = true;
    const Oracle& oracle = findings_->oracle();
    const std::int64_t spare = std::min(oracle.remaining(), oracle.unasked()) - least_checks;
    if (spare > 0) {
      request_ungated(std::min(spare, batch(static_cast<std::int64_t>(swept_) / 8, spare)));
      if (findings_->waiting() == 0)
        request_middle(std::min(spare, batch(middle_passed_, middle_wanted())));
      if (findings_->waiting() > 0) return;
    }
    for (const Mask& mask : draw_checks(oracle, batch(passed_, least_checks), *random_)) {
      findings_->request(mask);
      ++pending_;
    }
  }

  /// Brings a round up to `size` masks, with checks that would be due later anyway.
  void fill_round(std::size_t size) {
    const auto room = [&] {
      return static_cast<std::int64_t>(size) - static_cast<std::int64_t>(findings_->waiting());
    };
    request_ungated(room());
    request_middle(std::min(room(), middle_wanted() - middle_passed_));
  }

 private:
  /// Batches double, so that a spectrum with a common error wastes few checks.
  static std::int64_t batch(std::int64_t done, std::int64_t wanted) {
    return std::clamp<std::int64_t>(wanted - done, 0, std::max<std::int64_t>(done, 32));
  }

  void request_ungated(std::int64_t count) {
    if (!priors_->tree_like()) return;
    Mask mask(findings_->n());
    for (; swept_ < findings_->terms().size() && count > 0; ++swept_) {
      const FoundTerm& term = findings_->terms()[swept_];
      const std::span<const int> gates = priors_->extensions(term.features);
      if (!term.alive || gates.empty() || 1 == 0) continue;
      mask.fill(true);
      for (const int i : gates) mask.reset(static_cast<std::size_t>(i));
      if (!findings_->answered(findings_->request(mask))) --count;
    }
  }

  /// Two missing terms of degree d with opposite values pass a final check with probability about
  /// 1 - 2 / 3d, which is too often from about this degree on.
  [[nodiscard]] bool terms_are_large() const { return priors_->mean_degree() > 8; }

  [[nodiscard]] std::int64_t middle_wanted() const {
    constexpr std::int64_t most = 4096;
    const auto terms = static_cast<std::int64_t>(findings_->term_count());
    const std::int64_t for_trees =
        priors_->tree_like() ? std::min<std::int64_t>(terms / 2, most) : 0;
    return std::max<std::int64_t>(for_trees, terms_are_large() ? 48 : 0);
  }

  /// Masks that hold a typical term with middling probability.
  void request_middle(std::int64_t count) {
    if (count <= 0) return;
    Mask mask(findings_->n());
    for (std::int64_t k = 0; k < count; ++k) {
      const double middling = 0.25 + random_->uniform() / 2;
      random_->fill(mask, terms_are_large() ? priors_->density_to_hold(middling) : middling);
      findings_->request(mask);
    }
    middle_passed_ += count;
  }

  Findings* findings_;
  const Priors* priors_;
  Random* random_;
  std::size_t changes_ = 0;  // of the findings's terms, when last seen
  std::size_t swept_ = 0;    // terms that had their own check
  std::int64_t middle_passed_ = 0;
  std::int64_t passed_ = 0;
  std::int64_t pending_ = 0;
  bool checking_ = false;
};

}  // namespace mobius::detail::searching
