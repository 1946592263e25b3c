// Under noise, one bin can get a term wrong, so the other groups have a say. Before a term is
// peeled, they may veto it. Once its other bins have been cleared, it is decoded again from each,
// and all groups together choose the likeliest version.
#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/peeling/decoder/graph.hpp>

namespace mobius::detail::smt {

/// Whether the bins of the other groups are far likelier without the term than with it. Whatever
/// else they hold counts as noise.
inline bool is_vetoed(const Graph& graph, const Term& term, const peeling::Group& source) {
  constexpr double veto = -6;  // nats; a true term falls below it once in 4,000 times at worst
  constexpr double least_shown = 1.0 / 3;  // in a group for smaller terms, large ones look alike
  double ratio = 0;
  for (const peeling::Bins& bins : graph.groups()) {
    if (&bins.group() == &source) continue;
    const Bin bin(bins, bin_of(bins.group().aliasing(), term.features));
    const auto width = static_cast<double>(bin.values.size());
    const peeling::Signature shows = bin.group.signature(term.features);
    const double shown = times_shown(shows);
    if (shown < least_shown * width) continue;
    const Vector centred =
        view(bin.values) - std::accumulate(bin.values.begin(), bin.values.end(), 0.0) / width;
    const double deviation =
        std::max(bin.error(), root_mean_square(span_of(centred), graph.unit()));
    const double size = term.value / deviation;
    const double correlation = (centred * column(shows)).sum() / deviation;
    ratio += size * (correlation - size * shown * (1 - shown / width) / 2);
  }
  return ratio < veto;
}

/// The log-odds of a term in all groups together, and the value that they give it.
inline std::pair<double, Term> weigh(const Graph& graph, const std::vector<int>& features) {
  double correlation = 0;
  double information = 0;
  for (const peeling::Bins& bins : graph.groups()) {
    const Bin bin(bins, bin_of(bins.group().aliasing(), features));
    const peeling::Signature shows = bin.group.signature(features);
    const double precision = graph.unit() / bin.error();
    correlation += precision * precision * (view(bin.values) * column(shows)).sum() / graph.unit();
    information += precision * precision * times_shown(shows);
  }
  return {log_odds(correlation, information, features.size(), graph.groups().front().group().n()),
          {features, graph.unit() * (correlation / information)}};
}

/// Replaces node k with a likelier version, if its noisy bins suggest one.
inline bool revise(Graph& graph, std::size_t k, std::size_t max_degree) {
  const Graph::Node old = graph.nodes()[k];
  if (old.term.value == 0 || !graph.bin(old.origin.bin).is_noisy()) return false;
  graph.shift(k, -old.term.value);
  auto best = weigh(graph, old.term.features);
  for (const std::size_t i : old.bins) {
    const Bin bin = graph.bin(i);
    if (!bin.is_noisy()) continue;
    SoftDecoder decoder(bin, bin.values, bin.error(), max_degree);
    decoder.expect_sign_of(old.term.value);
    const std::optional<SoftTerm>& version = decoder.improve(old.term.features).in_bin;
    if (!version || version->features == old.term.features) continue;
    auto other = weigh(graph, version->features);
    if (other.first > best.first) best = std::move(other);
  }
  graph.shift(k, old.term.value);
  if (best.second.features == old.term.features) return false;
  graph.take_back(k);
  graph.peel(graph.find(best.second.features), best.second.value, old.origin);
  return true;
}

}  // namespace mobius::detail::smt
