#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <set>
#include <stdexcept>
#include <utility>
#include <vector>

#include <mobius/peeling/decoder/agenda.hpp>
#include <mobius/peeling/decoder/solvers.hpp>

namespace mobius {
namespace detail::smt {

class PeelingDecoder {
 public:
  PeelingDecoder(std::span<peeling::Bins> groups, const peeling::DecoderOptions& options)
      : options_(options),
        decoding_{Graph(groups), degree_bound(options.max_degree, groups.front().group().n()),
                  static_cast<std::size_t>(options.capacity)} {}

  peeling::Peeled run() && {
    for (const Term& term : options_.estimates) {
      const std::size_t k = graph_.find(term.features);
      graph_.peel(k, term.value, {graph_.nodes()[k].bins.front(), true, true});
    }
    graph_.refit();
    for (std::size_t bin = 0; bin < graph_.bins(); ++bin) agenda_.schedule(bin, 0);
    peel_and_refit();
    // A multiton can have a wrong solution, which then blocks other bins. So let those go first.
    const std::size_t groups = graph_.groups().size();
    if (take_back_doubtful(std::max<std::size_t>(2, groups / 2))) peel_and_refit();
    // Last, all that may be wrong is sought again in every bin, and nothing is guessed.
    take_back_doubtful(groups);
    may_guess_ = false;
    for (const std::size_t bin : std::exchange(distrusted_, {})) agenda_.schedule(bin, 0);
    peel_and_refit();
    return sure_terms();
  }

 private:
  static constexpr int most_refits = 6;  // at 0 dB, the fourth finds nothing new
  // These end any cycle of wrong terms and their corrections.
  static constexpr std::size_t most_peels_per_bin = 3 * most_multiton_terms;  // for three passes
  static constexpr int most_peels_per_term = 6;  // even, so a cycle ends at 0
  // A costly solver that fails this often in a row is given up: the design is overloaded.
  static constexpr int patience = 128;
  // Nor may those go on for ever with a few successes. Runs that succeed need one or two a bin.
  static constexpr std::size_t costly_tries_per_bin = 4;
  static constexpr std::size_t poll_interval = 256;  // tries; some milliseconds

  /// The peeling loop: solve a bin, and subtract its terms from their bins in all groups.
  void peel_bins() {
    while (peels_left_ > 0) {
      for (const std::size_t bin : graph_.take_changed_bins()) agenda_.schedule(bin, 0);
      const auto task = agenda_.next();
      if (!task) return;
      const auto [bin, s] = *task;
      if (s == 0 ? graph_.is_resolved(bin) : distrusted_.contains(bin)) {
        agenda_.rest(bin);
      } else if (solvers[s].guesses && is_refit_due()) {
        refit();
        agenda_.schedule(bin, 0);
      } else if (may_guess_ || !solvers[s].guesses) {
        solve(bin, s);
      }
    }
  }

  /// Better values clear further bins, so the loop runs again until it finds nothing.
  void peel_and_refit() {
    for (int refits = 0; refits < most_refits; ++refits) {
      const std::size_t before = peels_left_;
      peel_bins();
      if (peels_left_ == before || peels_left_ == 0) return;
      refit();
      bool revised = false;
      for (std::size_t k = 0, count = graph_.nodes().size(); k < count; ++k) {
        revised = revise(graph_, k, decoding_.max_degree) || revised;
      }
      if (revised) graph_.refit();
    }
  }

  /// Errors pass from each value to those found after it, and make bins look fuller than they are.
  [[nodiscard]] bool is_refit_due() const {
    constexpr std::size_t growth = 8;  // refits after each eighth more terms are few
    return growth * (graph_.nodes().size() - refitted_) > refitted_;
  }

  void refit() {
    graph_.refit();
    refitted_ = graph_.nodes().size();
  }

  void solve(std::size_t bin, std::size_t s) {
    const Solver& solver = solvers[s];
    if (solver.costly && (failures_[s] >= patience || costly_left_ == 0)) return;
    const Finds finds = solver.solve(decoding_, graph_.bin(bin));
    if (!finds) return;
    const std::size_t before = peels_left_;
    for (const Find& find : *finds)
      peel(find.term, {bin, find.singleton, find.proven, solver.guesses});
    failures_[s] = peels_left_ == before ? failures_[s] + 1 : 0;
    if (solver.costly) --costly_left_;
    if (++tries_ % poll_interval == 0 && options_.proceed && !options_.proceed()) peels_left_ = 0;
  }

  void peel(const Term& term, Origin origin) {
    const std::size_t k = graph_.find(term.features);
    const Graph::Node& node = graph_.nodes()[k];
    const bool absent = std::cmp_less(term.features.size(), options_.min_degree);
    const bool known = absent || (node.term.value != 0 && node.origin.proven);
    if (known && origin.proven && !origin.guessed && !is_noisy(origin)) cautious_ = true;
    peels_.resize(graph_.nodes().size());
    if (absent || peels_left_ == 0 || ++peels_[k] > most_peels_per_term) return;
    graph_.peel(k, term.value, origin);
    --peels_left_;
  }

  /// Takes back the exact terms with fewer resolved bins than this. It does not if each was found
  /// once, as a singleton, since nothing would then go differently.
  bool take_back_doubtful(std::size_t witnesses) {
    std::vector<std::size_t> doubtful;
    bool worthwhile = false;
    peels_.resize(graph_.nodes().size());
    for (std::size_t k = 0; k < graph_.nodes().size(); ++k) {
      const Graph::Node& node = graph_.nodes()[k];
      if (node.term.value == 0 || is_noisy(node.origin)) continue;
      if (graph_.resolved_bins(node) >= witnesses) continue;
      doubtful.push_back(k);
      const bool plain = node.origin.singleton && !node.origin.guessed;
      if (!plain) distrusted_.insert(node.origin.bin);
      worthwhile = worthwhile || !plain || peels_[k] > 1;
    }
    if (!worthwhile || peels_left_ == 0) return false;
    for (const std::size_t k : doubtful) graph_.take_back(k);
    peels_.clear();
    return true;
  }

  [[nodiscard]] peeling::Peeled sure_terms() const {
    peeling::Peeled peeled{Spectrum(graph_.groups().front().group().n())};
    for (std::size_t i = 0; i < graph_.bins(); ++i) peeled.unresolved += !graph_.is_resolved(i);
    for (const Graph::Node& node : graph_.nodes()) {
      if (peeled.unresolved == 0 ||
          graph_.resolved_bins(node) >= witnesses_needed(node, peeled.unresolved)) {
        peeled.spectrum.add(node.term.features, node.term.value);
      }
    }
    peeled.spectrum.sort();
    return peeled;
  }

  /// A term is vouched for by the bins that it has helped to clear. Terms that nest and cancel, as
  /// in trees, can mimic another term in several; such mimics also show as contradictions.
  [[nodiscard]] std::size_t witnesses_needed(const Graph::Node& node,
                                             std::int64_t unresolved) const {
    constexpr std::size_t beyond_mimics = 4;
    constexpr std::int64_t bins_to_one_unresolved = 4;  // with fewer, the design is overloaded
    const std::size_t groups = node.bins.size();
    const Origin& origin = node.origin;
    // Where few bins are left, a term that has cleared only some of its own is likely their cause.
    const bool overloaded =
        groups == 1 || std::cmp_greater(bins_to_one_unresolved * unresolved, graph_.bins());
    const bool may_be_chance = !origin.proven && node.term.features.size() < convincing_hits;
    const bool may_be_mimic = !origin.singleton && !overloaded;
    if (cautious_ || (!is_noisy(origin) && (may_be_chance || may_be_mimic))) {
      return std::max(std::clamp<std::size_t>(groups, 2, beyond_mimics), groups / 2 + 1);
    }
    return origin.proven && (is_noisy(origin) || (origin.singleton && overloaded)) ? 1 : 2;
  }

  [[nodiscard]] bool is_noisy(Origin origin) const { return graph_.bin(origin.bin).is_noisy(); }

  const peeling::DecoderOptions& options_;
  Decoding decoding_;
  Graph& graph_ = decoding_.graph;
  Agenda agenda_{graph_.bins(), solvers.size()};
  std::size_t peels_left_ = most_peels_per_bin * graph_.bins();
  std::size_t costly_left_ = patience + costly_tries_per_bin * graph_.bins();
  std::array<int, solvers.size()> failures_{};  // in a row
  std::size_t tries_ = 0;
  std::size_t refitted_ = 0;          // the terms at the last refit
  std::vector<int> peels_;            // by node, in this pass
  std::set<std::size_t> distrusted_;  // bins that may only be read as singletons
  bool may_guess_ = true;
  bool cautious_ = options_.cautious;  // or a bin without noise has contradicted what was known
};

}  // namespace detail::smt

MOBIUS_ENTRY peeling::Peeled peeling::peel(std::span<Bins> groups, const DecoderOptions& options) {
  detail::require_between("the number of groups", std::ssize(groups), 1, limits::features);
  detail::require_between("capacity", options.capacity, 1, detail::smt::most_multiton_terms);
  detail::require_between("min_degree", options.min_degree, 0, limits::features + 1);
  for (const Bins& bins : groups) {
    if (bins.group().n() != groups.front().group().n()) {
      throw std::invalid_argument("mobius: all groups must have the same number of features");
    }
  }
  return detail::smt::PeelingDecoder(groups, options).run();
}

}  // namespace mobius
