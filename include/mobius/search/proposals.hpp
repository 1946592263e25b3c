// Refined bins only propose terms. A proposal is accepted if the answer to its own mask agrees, and
// that answer gives its value, so that rounding errors do not pass from cell to cell.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/search/beliefs.hpp>
#include <mobius/search/bins.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/lattice.hpp>
#include <mobius/search/loops.hpp>

namespace mobius::detail::searching {

class Proposals {
 public:
  /// Requests the masks that will judge the bins.
  Proposals(Findings& findings, const Bins& bins, const std::vector<Beliefs>& beliefs,
            const Population& population)
      : findings_(&findings), bins_(&bins), counts_(population.unit > 0) {
    Mask pool(findings.n());
    for (std::size_t j = 0; j < beliefs.size(); ++j) {
      if (!beliefs[j].consistent) {
        strays_.push_back(j);
        continue;
      }
      const Features sure = beliefs[j].sure();
      for (const int i : sure) pool.set(static_cast<std::size_t>(i));
      proposals_.push_back({sure, j, sure.size() == beliefs[j].features.size()});
    }
    const bool may_pool = counts_ && !population.cancelling && strays_.empty();
    for (Proposal& proposal : proposals_) {
      if (may_pool && needs_no_anchor(proposal)) {
        if (!pool_id_) pool_id_ = findings.request(pool);
      } else {
        proposal.id = findings.request(proposal.features);
      }
    }
  }

  /// At the end: answers from which to hunt for the terms that were not accepted.
  [[nodiscard]] std::span<const std::size_t> leads() const { return leads_; }
  /// At the end: so many proposals failed that none was used.
  [[nodiscard]] bool worthless() const { return worthless_; }

  /// Requests a round, or accepts terms and returns true.
  bool advance() {
    const auto waits = [&](const std::optional<std::size_t>& id) {
      return id && !findings_->answered(*id);
    };
    if (waits(pool_id_)) return false;
    if (some(proposals_, [&](const Proposal& p) { return waits(p.id); })) {
      return false;
    }
    std::size_t failures = strays_.size();
    bool misweighed = !strays_.empty();
    for (const Proposal& proposal : proposals_) {
      if (confirmed(proposal)) continue;
      ++failures;
      misweighed = misweighed || counts_ || proposal.only_candidates;
    }
    if (pool_id_ && (failures > 0 || !pool_holds_all())) {
      pool_id_.reset();
      for (Proposal& proposal : proposals_) proposal.id = findings_->request(proposal.features);
      return advance();
    }
    worthless_ = 2 * failures > bins_->bins.size() + 4;
    if (!worthless_) accept(misweighed);
    return true;
  }

 private:
  struct Proposal {
    Features features{};
    std::size_t bin = 0;
    bool only_candidates = false;     // every other feature was ruled out
    std::optional<std::size_t> id{};  // of the answer to its mask
  };

  [[nodiscard]] const Estimate& total(const Proposal& p) const { return bins_->bins[p.bin].total; }

  /// Whole numbers carry no rounding, and an error in a small term would not pass the checks. One
  /// answer, to the union of all proposals, stands in for the anchors of such terms.
  [[nodiscard]] bool needs_no_anchor(const Proposal& proposal) const {
    constexpr std::size_t small = 8;
    const double value = total(proposal).value;
    return proposal.features.size() <= small && value == std::round(value) &&
           std::abs(value) < 0x1p20;
  }

  [[nodiscard]] bool pool_holds_all() const {
    Estimate rest = findings_->residual(pool_id_.value_or(0));
    for (const Proposal& proposal : proposals_) rest.subtract(total(proposal));
    return findings_->is_zero(rest);
  }

  [[nodiscard]] bool confirmed(const Proposal& proposal) const {
    if (!proposal.id) return true;
    Estimate rest = findings_->residual(*proposal.id);
    for (const Proposal& inner : proposals_) {
      if (is_subset(inner.features, proposal.features)) rest.subtract(total(inner));
    }
    return findings_->is_zero(rest);
  }

  /// A wrong weighing takes a feature from one bin and gives one to another. Only the first shows
  /// in the answers to the proposals, so then even the confirmed ones are left to hunts.
  void accept(bool misweighed) {
    std::vector<std::uint64_t> order;  // small terms first, since larger ones may contain them
    for (std::size_t p = 0; p < proposals_.size(); ++p) {
      if (confirmed(proposals_[p])) {
        order.push_back(sort_key(proposals_[p].features.size(), p));
      } else {
        strays_.push_back(proposals_[p].bin);
      }
    }
    std::sort(order.begin(), order.end());
    for (const std::uint64_t key : order) {
      Proposal& proposal = proposals_[item_of(key)];
      if (!proposal.id) {
        findings_->add_exact(std::move(proposal.features), total(proposal).value);
      } else if (misweighed) {
        leads_.push_back(*proposal.id);
      } else {
        findings_->accept(*proposal.id, std::move(proposal.features));
      }
    }
    for (const std::size_t j : strays_)
      leads_.push_back(findings_->request(bins_->bins[j].candidates));
  }

  Findings* findings_;
  const Bins* bins_;
  bool counts_;
  std::vector<Proposal> proposals_;
  std::vector<std::size_t> strays_;  // bins without a usable proposal
  std::optional<std::size_t> pool_id_;
  std::vector<std::size_t> leads_;
  bool worthless_ = false;
};

}  // namespace mobius::detail::searching
