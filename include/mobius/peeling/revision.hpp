// Under noise, one bin can get a term wrong, so the other groups have a say. Before a term is
// peeled, they may veto it. Once its other bins have been cleared, it is decoded again from each,
// and all groups together choose the likeliest version.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/core/spectrum.hpp>
#include <mobius/peeling/findings.hpp>
#include <mobius/peeling/soft_delays.hpp>

namespace mobius::detail::smt {

/// Whether the bins of the other groups are far likelier without the term than with it. Whatever
/// else they hold counts as noise.
inline bool is_vetoed(const Findings& findings, const Term& term, std::size_t source_group) {
  constexpr double veto = -6;  // nats; a true term falls below it once in 4,000 times at worst
  double ratio = 0;
  for (std::size_t c = 0; c < findings.groups().size(); ++c) {
    if (c == source_group) continue;
    const peeling::Bins& bins = findings.groups()[c];
    const std::size_t j = bin_of(bins.group().aliasing(), term.features);
    const auto width = static_cast<double>(bins[j].size());
    const peeling::Signature shows = bins.group().signature(term.features);
    const double shown = times_shown(shows);
    if (3 * shown < width) continue;  // a group for smaller terms, where large ones all look alike
    const double mean = std::accumulate(bins[j].begin(), bins[j].end(), 0.0) / width;
    std::vector<double> centred(bins[j].begin(), bins[j].end());
    for (double& value : centred) value -= mean;
    const double deviation = std::max(bins.noise(j).deviation + bins.noise(j).rounding,
                                      root_mean_square(centred, findings.unit()));
    const double size = term.value / deviation;
    ratio +=
        size * (sum_where(centred, shows) / deviation - size * shown * (1 - shown / width) / 2);
  }
  return ratio < veto;
}

/// A term with the value that all groups give it.
struct WeighedTerm {
  Term term;
  double score;  ///< its log-likelihood ratio, less the prior cost of its features
};

inline WeighedTerm weigh(const Findings& findings, std::vector<int> features) {
  double correlation = 0;
  double information = 0;
  for (const peeling::Bins& bins : findings.groups()) {
    const std::size_t j = bin_of(bins.group().aliasing(), features);
    const peeling::Signature shows = bins.group().signature(features);
    const double precision = findings.unit() / (bins.noise(j).deviation + bins.noise(j).rounding);
    correlation += precision * precision * sum_where(bins[j], shows) / findings.unit();
    information += precision * precision * times_shown(shows);
  }
  const double feature_cost = std::log(static_cast<double>(findings.groups().front().group().n()));
  const double score = correlation * correlation / (2 * information) -
                       feature_cost * static_cast<double>(features.size());
  return {{std::move(features), findings.unit() * (correlation / information)}, score};
}

/// Replaces entry k with a likelier version, if its noisy bins suggest one.
inline bool revise(Findings& findings, std::size_t k, std::size_t max_degree) {
  const Findings::Entry old = findings.entries()[k];
  findings.add_to_bins(k, old.term.value);
  WeighedTerm best = weigh(findings, old.term.features);
  for (const std::size_t bin : old.bins) {
    const Findings::Place at = findings.place(bin);
    const peeling::Noise noise = at.bins.noise(at.j);
    if (noise.deviation == 0) continue;
    SoftDecoder decoder(at.bins.group(), at.j, at.bins[at.j], noise.deviation + noise.rounding,
                        max_degree);
    decoder.expect_sign_of(old.term.value);
    const std::optional<SoftTerm>& version = decoder.improve(old.term.features).in_bin;
    if (!version || version->features == old.term.features) continue;
    WeighedTerm other = weigh(findings, version->features);
    if (other.score > best.score) best = std::move(other);
  }
  findings.add_to_bins(k, -old.term.value);
  if (best.term.features == old.term.features) return false;
  findings.take_back(k);
  findings.peel(findings.find(best.term.features), best.term.value, old.origin);
  return true;
}

/// True if any term changed.
inline bool revise_noisy_terms(Findings& findings, std::size_t max_degree) {
  bool changed = false;
  for (std::size_t k = 0, count = findings.entries().size(); k < count; ++k) {
    const Findings::Entry& entry = findings.entries()[k];
    if (entry.term.value == 0 || !findings.is_noisy(entry.origin.bin)) continue;
    changed = revise(findings, k, max_degree) || changed;
  }
  return changed;
}

}  // namespace mobius::detail::smt
