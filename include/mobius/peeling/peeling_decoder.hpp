// Step 3 of the sparse Möbius transform (Kang et al., 2024): peeling.
//
// Find a bin with a single term and subtract that term from its bin in every group. This leaves new
// single terms; repeat. Where the paper's decoder would stall, this one turns to crowded bins. Each
// bin waits at one level of effort, the cheapest level with work goes first, and a bin that loses a
// term starts again from the cheapest. So most bins are solved when they have become easy.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <mobius/core/spectrum.hpp>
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
        waits_at_(findings_.bins(), idle),
        guesses_(findings_.bins()),
        has_guessed_(findings_.bins()),
        peels_left_(most_peels_per_bin * findings_.bins()) {}

  peeling::Peeled run() && {
    std::size_t unresolved = wake_unresolved();
    for (int pass = 0; pass < most_passes && unresolved > 0; ++pass) {
      const std::size_t before = unresolved;
      work(true);
      findings_.refit();
      revise_noisy_terms();
      unresolved = wake_unresolved();
      if (unresolved == 0) break;
      // A wrong guess blocks its other bins. Those have thinned out since, and may now correct it.
      const bool took_back = take_back_doubtful();
      work(false);
      findings_.refit();
      unresolved = wake_unresolved();
      if (unresolved >= before && !took_back) break;
    }
    peeling::Peeled peeled{Spectrum(n_), static_cast<std::int64_t>(unresolved)};
    for (const Findings::Entry& entry : findings_.entries()) {
      if (unresolved == 0 || is_sure(entry)) {
        peeled.spectrum.add(entry.term.features, entry.term.value);
      }
    }
    peeled.spectrum.sort();
    return peeled;
  }

 private:
  enum Effort : std::uint8_t { single, few, several, guess, many, pursuit, idle };
  // The terms that a split may find at each effort. Its cost grows about fourfold with each.
  static constexpr std::array<std::size_t, idle> split_terms{1, 4, 6, 6, 8, 8};
  static constexpr std::size_t most_pursued_terms = 6;
  // A costly effort that fails this often in a row is given up: the design is overloaded.
  static constexpr int patience = 128;
  static constexpr int most_passes = 6;
  // These two end any cycle of wrong terms and their corrections.
  static constexpr std::size_t most_peels_per_bin = 32;
  static constexpr int most_changes_per_term = 8;
  // With D = I every pattern spells some term. Unrelated terms do not agree on this many hits.
  static constexpr std::size_t convincing_hits = 16;

  struct Queue {
    std::vector<std::size_t> bins;
    std::size_t next = 0;
    int failures = 0;  // in a row
  };

  void wait(std::size_t bin, Effort effort) {
    if (waits_at_[bin] == effort) return;
    waits_at_[bin] = effort;
    queues_[effort].bins.push_back(bin);
  }

  std::size_t wake_unresolved() {
    std::size_t count = 0;
    for (std::size_t bin = 0; bin < findings_.bins(); ++bin) {
      if (findings_.is_resolved(bin)) continue;
      wait(bin, single);
      ++count;
    }
    return count;
  }

  void work(bool may_guess) {
    constexpr std::size_t poll_interval = 1024;  // bins; tens of milliseconds at the most
    for (std::size_t effort = single; effort != idle && peels_left_ > 0;) {
      Queue& queue = queues_[effort];
      if (queue.next == queue.bins.size() || (effort == guess && !may_guess) ||
          (effort >= many && queue.failures >= patience)) {
        ++effort;
        continue;
      }
      const std::size_t bin = queue.bins[queue.next++];
      if (waits_at_[bin] != effort) continue;
      waits_at_[bin] = idle;
      const std::size_t before = peels_left_;
      examine(bin, static_cast<Effort>(effort));
      queue.failures = peels_left_ < before ? 0 : queue.failures + 1;
      effort = single;
      if (++examined_ % poll_interval == 0 && options_->proceed && !options_->proceed()) {
        peels_left_ = 0;
      }
    }
  }

  void examine(std::size_t bin, Effort effort) {
    const Findings::Place at = findings_.place(bin);
    if (effort == single && findings_.is_resolved(bin)) return;
    if (effort == guess) {
      if (std::exchange(has_guessed_[bin], 1) != 0) return;
      for (const Term& term : std::exchange(guesses_[bin], {})) peel(bin, term, Trust::guess);
    } else if (at.bins.noise(at.j).deviation > 0) {
      examine_noisy(bin, effort);
    } else if (const std::vector<Sighting> sightings = sight(bin, effort); !sightings.empty()) {
      decode(bin, sightings, effort);
    }
  }

  static bool has_redundant_delays(const peeling::Bins& bins) {
    return bins.group().delays().weight() > bins.group().delays().rows();
  }

  void examine_noisy(std::size_t bin, Effort effort) {
    const Findings::Place at = findings_.place(bin);
    const Trust trust = has_redundant_delays(at.bins) ? Trust::proven : Trust::plausible;
    if (effort == pursuit) {
      const std::size_t most = std::min(capacity_, most_pursued_terms);
      for (const Term& term : Pursuit(at.bins, at.j, max_degree_).solve(most)) {
        peel(bin, term, Trust::plausible);
      }
    } else if (const auto term =
                   find_noisy_single(at.bins, at.j, max_degree_, effort == single ? 1 : 4)) {
      peel(bin, *term, trust);
    } else if (effort == single) {
      wait(bin, few);
    } else if (capacity_ > 1 && has_redundant_delays(at.bins)) {
      wait(bin, pursuit);
    }
  }

  /// The terms of a bin without noise, if this effort finds them. If not, the bin waits for more.
  std::vector<Sighting> sight(std::size_t bin, Effort effort) {
    const Findings::Place at = findings_.place(bin);
    const double rounding = at.bins.noise(at.j).rounding;
    std::vector<Sighting> sightings;
    if (effort == single) {
      if (auto only = sight_single(at.bins[at.j], rounding)) sightings.push_back(std::move(*only));
      if (sightings.empty() && capacity_ > 1) wait(bin, few);
    } else if (effort == pursuit) {
      const std::size_t most = std::min(capacity_, most_pursued_terms);
      for (const Term& term : Pursuit(at.bins, at.j, max_degree_).solve(most)) {
        sightings.push_back({term.value, at.bins.group().delays().outcomes(term.features)});
      }
    } else {
      SubsetSums sums(at.bins, at.j);
      const std::size_t least = sums.least_terms();
      if (least > split_terms[effort] && least <= capacity_) {
        wait(bin, least <= split_terms[several] ? several : many);
        return {};
      }
      if (least <= capacity_) sightings = sums.split(capacity_);
      if (sightings.empty() && has_redundant_delays(at.bins)) wait(bin, pursuit);
    }
    return sightings;
  }

  /// Peels the sightings whose features are certain. The others wait until nothing certain is left.
  void decode(std::size_t bin, std::span<const Sighting> sightings, Effort effort) {
    const Findings::Place at = findings_.place(bin);
    const bool redundant = has_redundant_delays(at.bins);
    const bool dubious =
        effort == pursuit || may_be_repeats(sightings, at.bins.noise(at.j).rounding);
    guesses_[bin].clear();
    for (const Sighting& sighting : sightings) {
      auto decoded = open_.decode(at.bins, at.j, sighting, max_degree_);
      if (!decoded) continue;
      Term term{std::move(decoded->features), sighting.value};
      if (!decoded->certain || dubious) {
        guesses_[bin].push_back(std::move(term));
      } else {
        const bool proven = redundant || term.features.size() >= convincing_hits;
        peel(bin, term, proven ? Trust::proven : Trust::plausible);
      }
    }
    if (waits_at_[bin] == idle && !guesses_[bin].empty()) wait(bin, guess);
  }

  void peel(std::size_t source, const Term& term, Trust trust) {
    if (std::cmp_less(term.features.size(), options_->min_degree) || peels_left_ == 0) return;
    const std::size_t k = findings_.find(term.features);
    changes_.resize(findings_.entries().size());
    if (++changes_[k] > most_changes_per_term) return;
    const Findings::Place at = findings_.place(source);
    findings_.peel(k, term.value, trust, at.bins.noise(at.j).rounding);
    --peels_left_;
    for (const std::size_t bin : findings_.entries()[k].bins) wait(bin, single);
  }

  void revise_noisy_terms() {
    bool revised = false;
    for (std::size_t k = 0; k < findings_.entries().size() && peels_left_ > 0; ++k) {
      const Findings::Entry& entry = findings_.entries()[k];
      const Findings::Place at = findings_.place(entry.bins.front());
      if (entry.term.value == 0 || at.bins.noise(at.j).deviation == 0) continue;
      revise(findings_, k, max_degree_);
      revised = true;
    }
    if (revised) findings_.refit();
  }

  bool take_back_doubtful() {
    std::vector<std::size_t> doubtful;
    for (std::size_t k = 0; k < findings_.entries().size(); ++k) {
      const Findings::Entry& entry = findings_.entries()[k];
      if (entry.term.value == 0 || entry.trust != Trust::guess) continue;
      if (findings_.resolved_bins(entry) < entry.bins.size()) doubtful.push_back(k);
    }
    for (const std::size_t k : doubtful) {
      findings_.take_back(k);
      for (const std::size_t bin : findings_.entries()[k].bins) wait(bin, single);
    }
    return !doubtful.empty();
  }

  [[nodiscard]] bool is_sure(const Findings::Entry& entry) const {
    return findings_.resolved_bins(entry) >= (entry.trust == Trust::proven ? 1U : 2U);
  }

  const peeling::DecoderOptions* options_;
  std::size_t n_;
  std::size_t max_degree_;
  std::size_t capacity_;
  Findings findings_;
  OpenSightings open_;
  std::array<Queue, idle> queues_{};
  std::vector<Effort> waits_at_;            // by bin; a queue's other entries are stale
  std::vector<std::vector<Term>> guesses_;  // by bin
  std::vector<std::uint8_t> has_guessed_;   // by bin; after a wrong guess, others get their turn
  std::vector<int> changes_;                // by entry of the findings
  std::size_t peels_left_;
  std::size_t examined_ = 0;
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
