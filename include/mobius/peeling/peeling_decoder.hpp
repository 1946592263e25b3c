// Step 3 of the sparse Möbius transform (Kang et al., 2024): peeling.
//
// Find a bin with a single term (detection.hpp) and subtract that term from its bin in every group.
// This leaves new single terms; repeat. Where the paper's decoder would stall, this one solves a
// crowded bin (subset_sums.hpp, pursuit.hpp) and goes on. Last, it refits all values at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <mobius/core/spectrum.hpp>
#include <mobius/peeling/agenda.hpp>
#include <mobius/peeling/bins.hpp>
#include <mobius/peeling/detection.hpp>
#include <mobius/peeling/findings.hpp>
#include <mobius/peeling/pursuit.hpp>
#include <mobius/peeling/revision.hpp>
#include <mobius/peeling/sightings.hpp>
#include <mobius/peeling/subset_sums.hpp>

namespace mobius {
namespace peeling {

struct DecoderOptions {
  /// A bound on t. Absent: any degree.
  std::optional<std::int64_t> max_degree{};
  /// The most terms sought in one bin, up to 8. With 1 this is the paper's decoder.
  std::int64_t capacity = detail::smt::most_split_terms;
  /// Terms of a lower degree are known to be absent.
  std::int64_t min_degree = 0;
  /// Called now and then. Returning false ends the decoding with the terms found so far.
  std::function<bool()> proceed{};
  /// Terms that are known to be in the bins, with values that the decoder refits.
  Spectrum estimates{};
  /// For bins that are less reliable than their design expects: a sure term needs more of them.
  bool cautious = false;
};

struct Peeled {
  Spectrum spectrum{};          ///< every term, if no bin is unresolved; else the sure ones
  std::int64_t unresolved = 0;  ///< the bins that still hold more than noise
};

}  // namespace peeling

namespace detail::smt {

class PeelingDecoder {
 public:
  PeelingDecoder(std::span<peeling::Bins> groups, const peeling::DecoderOptions& options)
      : options_(&options),
        n_(groups.front().group().n()),
        max_degree_(degree_bound(options.max_degree, n_)),
        capacity_(static_cast<std::size_t>(options.capacity)),
        findings_(groups),
        agenda_(findings_.bins()),
        guesses_(findings_.bins()),
        resting_(findings_.bins()) {
    for (std::size_t bin = 0; bin < findings_.bins(); ++bin) {
      most_peels_ += findings_.is_noisy(bin) ? most_peels_per_noisy_bin : most_peels_per_bin;
    }
  }

  peeling::Peeled run() && {
    for (const Term& term : options_->estimates) {
      const std::size_t k = findings_.find(term.features);
      findings_.peel(k, term.value, {findings_.entries()[k].bins.front(), Effort::single, true});
    }
    findings_.refit();
    for (std::size_t bin = 0; bin < findings_.bins(); ++bin) agenda_.schedule(bin, Effort::single);
    peel_all();
    // A crowded bin can have a wrong solution, which then blocks other bins. So at a stall, take
    // back what is in doubt and let those other bins, which have thinned out since, go first.
    for (int retry = 0; retry < most_retries && take_back_doubtful(); ++retry) peel_all();
    take_back_doubtful();
    may_guess_ = false;
    for (std::size_t bin = 0; bin < findings_.bins(); ++bin) {
      if (std::exchange(resting_[bin], 0) != 0) agenda_.schedule(bin, Effort::single);
    }
    peel_all();

    peeling::Peeled peeled{Spectrum(n_), findings_.unresolved()};
    for (const Findings::Entry& entry : findings_.entries()) {
      if (peeled.unresolved == 0 || is_sure(entry, peeled.unresolved)) {
        peeled.spectrum.add(entry.term.features, entry.term.value);
      }
    }
    peeled.spectrum.sort();
    return peeled;
  }

 private:
  static constexpr int most_retries = 6;  // a turn for each group of a tier
  static constexpr int most_refits = 6;   // at 0 dB, the fourth finds nothing new
  // These end any cycle of wrong terms and their corrections.
  static constexpr std::size_t most_peels_per_bin = 64;
  static constexpr std::size_t most_peels_per_noisy_bin = 8;  // which is never retried
  static constexpr int most_peels_per_term = 6;               // even, so a cycle ends at 0
  // With D = I every pattern spells some term. Unrelated terms do not agree on this many hits.
  static constexpr std::size_t convincing_hits = 16;

  [[nodiscard]] bool is_spent() const { return peels_made_ >= most_peels_; }

  /// Peels until no bin yields a term, even once all values have been refitted.
  void peel_all() {
    for (int refits = 0; refits < most_refits && work(); ++refits) refit();
  }

  void refit() {
    findings_.refit();
    if (revise_noisy_terms(findings_, max_degree_)) findings_.refit();
    wake_changed_bins();
    peels_at_refit_ = peels_made_;
  }

  /// Works through the agenda. True if that found anything.
  bool work() {
    constexpr std::size_t poll_interval = 256;  // bins; some milliseconds
    const std::size_t at_start = peels_made_;
    while (const std::optional<Agenda::Task> task = agenda_.next()) {
      if (is_spent()) return false;
      if (task->effort != Effort::single && resting_[task->bin] != 0) continue;
      // Errors in the values make a bin look crowded. Refit before the costliest effort, but only
      // each time that the peels have grown by an eighth, which keeps refits few.
      if (task->effort == Effort::pursuit && 8 * (peels_made_ - peels_at_refit_) > peels_made_) {
        agenda_.schedule(task->bin, Effort::single);
        refit();
        continue;
      }
      const std::size_t before = peels_made_;
      examine(task->bin, task->effort);
      agenda_.record(task->effort, peels_made_ > before);
      if (++examined_ % poll_interval == 0 && options_->proceed && !options_->proceed()) {
        most_peels_ = 0;
      }
    }
    return peels_made_ > at_start;
  }

  void examine(std::size_t bin, Effort effort) {
    const Findings::Place at = findings_.place(bin);
    if (effort == Effort::single && findings_.is_resolved(bin)) return;
    if (effort == Effort::guess) {
      for (const Term& term : std::exchange(guesses_[bin], {})) peel(term, {bin, effort, false});
    } else if (at.bins.noise(at.j).deviation > 0) {
      examine_noisy(bin, effort);
    } else if (const std::vector<Sighting> sightings = sight(bin, effort); !sightings.empty()) {
      decode(bin, effort, sightings);
    }
  }

  void examine_noisy(std::size_t bin, Effort effort) {
    const Findings::Place at = findings_.place(bin);
    const bool redundant = at.bins.group().is_redundant();
    const int starts = effort == Effort::single ? 1 : thorough_starts;
    if (effort == Effort::pursuit) {
      for (const Term& term : Pursuit(at.bins, at.j, max_degree_).solve(capacity_)) {
        if (is_identifiable(at.bins.group(), term.features, max_degree_) &&
            !is_vetoed(findings_, term, at.group)) {
          peel(term, {bin, effort, false});
        }
      }
    } else if (const auto term = find_noisy_single(at.bins, at.j, max_degree_, starts);
               term && !is_vetoed(findings_, *term, at.group)) {
      peel(*term, {bin, effort, redundant});
    } else if (effort == Effort::single) {
      agenda_.schedule(bin, Effort::few);
    } else if (capacity_ > 1 && redundant) {
      agenda_.schedule(bin, Effort::pursuit);
    }
  }

  /// The terms of a bin without noise, if this effort finds them. If not, the bin waits for more.
  std::vector<Sighting> sight(std::size_t bin, Effort effort) {
    const Findings::Place at = findings_.place(bin);
    std::vector<Sighting> sightings;
    if (effort == Effort::single) {
      std::optional<Sighting> only = sight_single(at.bins[at.j], at.bins.noise(at.j).rounding);
      if (only) sightings.push_back(std::move(*only));
      if (!only && capacity_ > 1) agenda_.schedule(bin, Effort::few);
    } else if (effort == Effort::pursuit) {
      for (const Term& term : Pursuit(at.bins, at.j, max_degree_).solve(capacity_)) {
        sightings.push_back({term.value, at.bins.group().delays().outcomes(term.features)});
      }
    } else if (effort == Effort::few &&
               has_many_levels(at.bins[at.j], at.bins.noise(at.j).rounding)) {
      agenda_.schedule(bin, Effort::several);
    } else {
      SubsetSums sums(at.bins, at.j, max_degree_);
      const std::size_t least = sums.least_terms();
      const Effort needed = least <= 4 ? Effort::few : least <= 6 ? Effort::several : Effort::many;
      if (least <= capacity_ && needed > effort) {
        agenda_.schedule(bin, needed);
        return {};
      }
      if (least <= capacity_) sightings = sums.split(capacity_);
      if (sightings.empty() && at.bins.group().is_redundant()) {
        agenda_.schedule(bin, Effort::pursuit);
      }
    }
    return sightings;
  }

  /// Peels the sightings whose features are certain. The others wait until nothing certain is left.
  void decode(std::size_t bin, Effort effort, std::span<const Sighting> sightings) {
    const Findings::Place at = findings_.place(bin);
    const bool dubious =
        effort == Effort::pursuit || may_be_repeats(sightings, at.bins.noise(at.j).rounding);
    guesses_[bin].clear();
    for (const Sighting& sighting : sightings) {
      std::optional<peeling::Decoded> decoded = open_.decode(at.bins, at.j, sighting, max_degree_);
      if (!decoded) continue;
      Term term{std::move(decoded->features), sighting.value};
      const bool proven = at.bins.group().is_redundant() ||
                          (sightings.size() == 1 && term.features.size() >= convincing_hits);
      // Where nearly all delays hit, a crowd of terms can pass for a single one.
      const auto misses = std::count(sighting.hit.begin(), sighting.hit.end(), 0);
      const bool faint = at.bins.group().is_redundant() && 5 * misses < std::ssize(sighting.hit);
      if (decoded->certain && !dubious && !faint) {
        peel(term, {bin, effort, proven});
      } else if (may_guess_) {
        guesses_[bin].push_back(std::move(term));
      }
    }
    if (!agenda_.is_waiting(bin) && !guesses_[bin].empty()) agenda_.schedule(bin, Effort::guess);
  }

  void peel(const Term& term, Origin origin) {
    const std::size_t k = findings_.find(term.features);
    const bool absent = std::cmp_less(term.features.size(), options_->min_degree);
    const Findings::Entry& entry = findings_.entries()[k];
    const bool known = absent || (entry.term.value != 0 && entry.origin.proven);
    contradicted_ = contradicted_ || (known && origin.proven && !findings_.is_noisy(origin.bin));
    if (absent || is_spent()) return;
    peels_.resize(findings_.entries().size());
    if (++peels_[k] > most_peels_per_term) return;
    findings_.peel(k, term.value, origin);
    ++peels_made_;
    wake_changed_bins();
  }

  void wake_changed_bins() {
    for (const std::size_t bin : findings_.take_changed_bins()) {
      agenda_.schedule(bin, Effort::single);
    }
  }

  /// Takes back the exact terms that lie in an unresolved bin, and rests the crowded bins that gave
  /// them. False if each was found once, alone in its bin: nothing would go differently.
  bool take_back_doubtful() {
    std::vector<std::size_t> doubtful;
    bool worth_retrying = false;
    for (std::size_t k = 0; k < findings_.entries().size() && !is_spent(); ++k) {
      const Findings::Entry& entry = findings_.entries()[k];
      if (entry.term.value == 0 || findings_.is_noisy(entry.origin.bin) ||
          findings_.resolved_bins(entry) == entry.bins.size()) {
        continue;
      }
      doubtful.push_back(k);
      const bool from_crowd = entry.origin.effort != Effort::single;
      if (from_crowd) resting_[entry.origin.bin] = 1;
      worth_retrying = worth_retrying || from_crowd || (k < peels_.size() && peels_[k] > 1);
    }
    if (!worth_retrying) return false;
    for (const std::size_t k : doubtful) findings_.take_back(k);
    peels_.clear();
    wake_changed_bins();
    return true;
  }

  /// A term is vouched for by the bins that it has helped to empty. Terms that nest and cancel, as
  /// in trees, can mimic another term in several; such mimics also show as contradictions.
  [[nodiscard]] bool is_sure(const Findings::Entry& entry, std::int64_t unresolved) const {
    const std::size_t groups = entry.bins.size();
    std::size_t needed = 2;
    const bool small_and_unproven = !entry.origin.proven && !findings_.is_noisy(entry.origin.bin) &&
                                    entry.term.features.size() < convincing_hits;
    if (contradicted_ || small_and_unproven || options_->cautious) {
      needed = std::max(std::clamp<std::size_t>(groups, 2, 4), groups / 2 + 1);
    } else if (entry.origin.proven) {
      // Where few bins are left, a term that has emptied only one of them is likely their cause.
      const bool overloaded = groups == 1 || std::cmp_greater(4 * unresolved, findings_.bins());
      const bool was_alone = entry.origin.effort == Effort::single;
      if (findings_.is_noisy(entry.origin.bin) || (was_alone && overloaded)) needed = 1;
    }
    return findings_.resolved_bins(entry) >= needed;
  }

  const peeling::DecoderOptions* options_;
  std::size_t n_;
  std::size_t max_degree_;
  std::size_t capacity_;
  Findings findings_;
  Agenda agenda_;
  OpenSightings open_;
  std::vector<std::vector<Term>> guesses_;  // by bin
  std::vector<std::uint8_t> resting_;       // by bin: it may only be read as empty or single
  std::vector<int> peels_;                  // by entry of the findings
  std::size_t most_peels_ = 0;
  std::size_t peels_made_ = 0;
  std::size_t peels_at_refit_ = 0;
  std::size_t examined_ = 0;
  bool may_guess_ = true;
  bool contradicted_ = false;  // a bin without noise has disagreed with what was known
};

}  // namespace detail::smt

namespace peeling {

/// Finds the terms in the bins of all groups, and leaves in them what it could not explain.
inline Peeled peel(std::span<Bins> groups, const DecoderOptions& options = {}) {
  detail::require_between("the number of groups", std::ssize(groups), 1, limits::features);
  detail::require_between("capacity", options.capacity, 1, detail::smt::most_split_terms);
  detail::require_between("min_degree", options.min_degree, 0, limits::features + 1);
  for (const Bins& bins : groups) {
    if (bins.group().n() != groups.front().group().n()) {
      throw std::invalid_argument("mobius: all groups must have the same number of features");
    }
  }
  return detail::smt::PeelingDecoder(groups, options).run();
}

}  // namespace peeling
}  // namespace mobius
