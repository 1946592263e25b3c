// The masks of the one round, in this order: those that score R², the small masks, each group, and
// the checks. A run that is stopped early thus has its R² and as many whole groups as possible.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/random.hpp>
#include <mobius/peeling/aliasing.hpp>
#include <mobius/peeling/aliasing/bins.hpp>
#include <mobius/peeling/delays.hpp>
#include <mobius/peeling/design/small_masks.hpp>
#include <mobius/peeling/design/tiers.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/oracle.hpp>

namespace mobius::detail::smt {

/// Every mask but the checks, which can only be drawn once the others are known.
class Design {
 public:
  Design(std::size_t n, std::int64_t sparsity, std::int64_t small_degree, std::vector<Mask> scoring,
         std::vector<peeling::Group> groups)
      : n_(n),
        sparsity_(sparsity),
        scoring_(std::move(scoring)),
        small_(n, small_degree),
        small_degree_(small_degree),
        groups_(std::move(groups)) {}

  /// Draws the matrices and the masks for R². Plan files of version 1 depend on these draws.
  Design(std::size_t n, const Layout& layout, const Options& options)
      : Design(n, layout.sparsity, layout.small_degree, {}, {}) {
    Random random(options.seed, 0x9ee1);
    for (const Tier& tier : layout.tiers) {
      for (auto& aliasing : peeling::aliasing_designs(n, tier.bits, tier.degree, random.bits())) {
        peeling::TestMatrix delays =
            tier.delays ? peeling::group_testing_delays(n, tier.degree.value_or(1), *tier.delays,
                                                        random.bits())
                        : peeling::identity_delays(aliasing);
        groups_.emplace_back(std::move(aliasing), std::move(delays));
      }
    }
    scoring_.assign(static_cast<std::size_t>(layout.scoring), Mask(n));
    for (Mask& mask : scoring_) draw_weighted(options.weighting, random, mask);
  }

  [[nodiscard]] std::size_t n() const { return n_; }
  /// The K that it was sized for.
  [[nodiscard]] std::int64_t sparsity() const { return sparsity_; }
  [[nodiscard]] std::span<const Mask> scoring() const { return scoring_; }
  [[nodiscard]] const SmallMasks& small() const { return small_; }
  [[nodiscard]] std::int64_t small_degree() const { return small_degree_; }
  [[nodiscard]] std::span<const peeling::Group> groups() const { return groups_; }

  [[nodiscard]] bool reads_directly(const Term& term) const {
    return std::ssize(term.features) <= small_degree_;
  }

  [[nodiscard]] std::size_t size() const {
    std::size_t total = scoring_.size() + small_.size();
    for (const peeling::Group& group : groups_) total += group.samples();
    return total;
  }

  template <class Predicate>
  void drop_scoring_if(Predicate drop) {
    std::erase_if(scoring_, drop);
  }

  /// Writes the masks one after the other, so that they need not be stored.
  class Writer {
   public:
    explicit Writer(const Design& design) : design_(&design) {}

    void write_next(Mask& mask) {
      const std::size_t scoring = design_->scoring_.size();
      if (written_ < scoring) {
        mask = design_->scoring_[written_++];
      } else if (written_ < scoring + design_->small_.size()) {
        mask.fill(false);
        for (const int feature : set_) mask.set(static_cast<std::size_t>(feature));
        design_->small_.advance(set_);
        ++written_;
      } else {
        const peeling::Group& group = design_->groups_[group_];
        if (delay_ == 0) {
          peeling::aliasing_mask(group.aliasing(), bin_, mask);
          undelayed_ = mask;
        } else {
          mask = undelayed_;
          group.delays().remove_row(delay_ - 1, mask);
        }
        if (++delay_ < group.width()) return;
        delay_ = 0;
        if (++bin_ < group.bins()) return;
        bin_ = 0;
        ++group_;
      }
    }

   private:
    const Design* design_;
    std::size_t written_ = 0;  // of the masks before the groups
    std::vector<int> set_;
    std::size_t group_ = 0;
    std::size_t bin_ = 0;
    std::size_t delay_ = 0;
    Mask undelayed_;
  };

  [[nodiscard]] std::int64_t count_distinct() const {
    FingerprintSet seen;
    Writer writer(*this);
    Mask mask(n_);
    for (std::size_t left = size(); left > 0; --left) {
      writer.write_next(mask);
      seen.insert(fingerprint(mask.words()));
    }
    return static_cast<std::int64_t>(seen.size());
  }

 private:
  std::size_t n_;
  std::int64_t sparsity_;
  std::vector<Mask> scoring_;
  SmallMasks small_;
  std::int64_t small_degree_;
  std::vector<peeling::Group> groups_;
};

/// What one round gave. After a stop, `values` and `checks` are cut short.
struct Answers {
  std::vector<double> values{};  ///< to the design's masks, then to the checks
  std::vector<Mask> checks{};
  bool complete = false;
  std::vector<std::size_t> missing{};  ///< where `values` has only a guess; ascending
};

inline Answers ask_design(Oracle& oracle, const Design& design, std::int64_t checks) {
  const std::size_t before_checks = design.size();
  const auto n = static_cast<std::int64_t>(design.n());
  const std::int64_t all_masks = count_small_masks(n, n);
  if (std::cmp_less(all_masks - checks, before_checks)) {  // at a small n, unasked masks run out
    checks = std::min(checks, all_masks - design.count_distinct());
  }
  Answers answers{std::vector<double>(before_checks + static_cast<std::size_t>(checks))};
  Design::Writer writer(design);
  const auto source = [&](std::size_t i, Mask& mask) {
    if (i < before_checks) return writer.write_next(mask);
    if (i == before_checks) {
      Random random(oracle.options().seed, 0xc4ec);
      answers.checks = draw_checks(oracle, checks, random);
    }
    mask = answers.checks[i - before_checks];
  };
  const std::size_t answered = oracle.ask(answers.values.size(), source, answers.values);
  answers.complete = answered == answers.values.size();
  answers.values.resize(answered);
  answers.checks.resize(answered - std::min(answered, before_checks));
  return answers;
}

}  // namespace mobius::detail::smt
