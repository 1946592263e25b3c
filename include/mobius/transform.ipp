// Search goes first, since its opening rounds tell in a few dozen queries whether f is sparse. It
// goes on while it can expect to finish. Otherwise Dense takes over if all 2^n masks are affordable
// and f is not noisy, and else Fit. Both start from the answers that Search paid for.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include <mobius/query/check.hpp>

namespace mobius::detail {

/// Without a budget, an f that is not sparse gets no more queries than Fit would take.
inline bool can_ask_everything(const Oracle& oracle) {
  const std::int64_t allowed =
      oracle.options().budget ? oracle.remaining() : std::min(oracle.remaining(), fit_bound);
  return oracle.n() <= limits::dense_features && oracle.unasked() <= allowed;
}

/// Whether so few features change f that half of `budget` covers all of their sets, going by the
/// features that were asked alone. Such an f is sparse, however much those few interact.
inline bool few_features_matter(const Oracle& oracle, std::int64_t budget) {
  constexpr std::size_t most_n = 256;  // beyond it, a dozen singles cannot show that they are few
  if (oracle.n() > most_n) return false;
  Mask mask(oracle.n());
  const std::optional<double> none = oracle.known(mask);
  double asked = 0;
  double influential = 0;
  for (std::size_t i = 0; i < oracle.n(); mask.reset(i++)) {
    const std::optional<double> alone = oracle.known(mask.set(i));
    asked += alone ? 1 : 0;
    influential += alone && alone != none ? 1 : 0;
  }
  const double features = static_cast<double>(oracle.n()) * influential / std::max(asked, 1.0);
  return 2 * std::exp2(features) <= static_cast<double>(budget - least_checks);
}

/// How long Search may go on although f looks dense, which a sparse f can do at first.
inline std::int64_t queries_for_doubt(const Oracle& oracle) {
  // Where all 2^n masks fit the budget, doubt costs no query, only rounds.
  if (can_ask_everything(oracle)) return (oracle.queries() + oracle.unasked()) / 2;
  const std::int64_t budget = oracle.options().budget.value_or(3 * fit_bound);
  if (few_features_matter(oracle, budget)) return budget / 2;
  // Otherwise only a budget beyond Fit's steepest gains pays for doubt.
  constexpr std::int64_t steepest_gains = 2048;
  return (budget - steepest_gains) / 8;
}

/// Search's own forecast counts only the terms that it can see so far. Where small terms come
/// thick and fast, as in tree models, larger ones follow. A small budget is then better given to
/// Fit early, which also finds such functions exactly if they are small enough.
inline std::int64_t expected_remaining(const Oracle& oracle, const SearchReport& report) {
  // Tree ensembles take at least 6 times their early forecast. Past this budget a lost query costs
  // Fit ever less, so the caution fades.
  constexpr std::int64_t most_caution = 6;
  constexpr std::int64_t small_budget = 1024;
  const bool small_terms_abound = 10 * report.terms >= report.queries;
  const bool early = 4 * report.queries < oracle.budget();
  if (!small_terms_abound || !early) return report.least_remaining;
  if (few_features_matter(oracle, oracle.budget())) return report.least_remaining;
  const std::int64_t caution =
      std::clamp<std::int64_t>(most_caution * small_budget / oracle.budget(), 1, most_caution);
  return least_checks + caution * (report.least_remaining - least_checks);
}

/// A vote or a threshold has terms past counting, but a search sees only a few at a time, and
/// always expects to finish soon. It then spends far more than its terms can account for, or finds
/// far more terms than it ever sighted, while many answers stay unexplained.
inline bool has_stalled(const Oracle& oracle, const SearchReport& report) {
  // A little above what terms cost that are found one by one, and in bins when their values repeat.
  constexpr std::int64_t queries_a_term = 16;
  constexpr std::int64_t queries_a_sighting = 64;
  // A few sightings are no forecast, so they never justify more than a third of the budget.
  constexpr std::int64_t many_sightings = 32;
  const std::int64_t first_term = 64 + 2 * static_cast<std::int64_t>(oracle.n());
  std::int64_t for_sighted = first_term + queries_a_sighting * report.most_sighted;
  if (report.most_sighted < many_sightings)
    for_sighted = std::min(for_sighted, oracle.budget() / 3);
  const std::int64_t justified =
      std::max({first_term + queries_a_term * report.terms, for_sighted, oracle.budget() / 8});
  // Tree models end with under three times the terms ever sighted.
  const bool endless =
      report.terms > 4 * report.most_sighted && 3 * report.queries > oracle.budget();
  return (report.queries > justified || endless) && 32 * report.unexplained > report.queries;
}

inline bool worth_searching_on(const Oracle& oracle, const SearchReport& report) {
  constexpr std::int64_t opening_queries = 50;  // before these, the forecast is a guess from n
  if (report.noisy) return false;
  if (report.checking) return true;
  if (report.dense) return report.queries < queries_for_doubt(oracle);
  if (report.queries < opening_queries || can_ask_everything(oracle)) return true;
  if (has_stalled(oracle, report)) return false;
  const std::int64_t kept_for_fit = oracle.options().budget ? 0 : fit_bound;
  // Not `remaining`: the forecast can overshoot, and a journal's unused answers already serve Fit.
  return expected_remaining(oracle, report) <= oracle.budget() - oracle.queries() - kept_for_fit;
}

/// Noise gives nearly every set a term, so only then are answers spent on looking for it.
inline bool shows_noise(Oracle& oracle, const Result& dense) {
  if (2 * dense.spectrum.size() <= std::size_t{1} << oracle.n()) return false;
  repeat_the_ends(oracle);
  return oracle.noise() > oracle.precision().loose();
}

/// Terms that match every answer so far may yet miss the next check, by as much as f's `spread`.
inline Result with_errors_of_one_miss(Result result, double spread) {
  const std::size_t n = result.spectrum.n();
  const double error = spread / static_cast<double>(result.checks + 1);
  result.shapley_error.assign(n, error);
  result.banzhaf_error.assign(n, error);
  result.pair_error.assign(n <= most_paired_features ? count_pairs(n) : 0, error);
  return result;
}

MOBIUS_ENTRY Result run(Oracle& oracle, const Automatic& /*method*/) {
  // Search needs its checks and some queries besides; below that, it cannot gain.
  const std::int64_t least_for_search =
      std::min(oracle.options().checks.value_or(least_checks), least_checks) + 32;
  oracle.keep_samples();
  oracle.bound_by(default_bound);
  if (std::min(oracle.remaining(), oracle.unasked()) >= least_for_search) {
    Result result = search(
        oracle, [&](const SearchReport& report) { return worth_searching_on(oracle, report); });
    if (result.status == Status::exact || oracle.queries() == 0) return result;
    // Terms that have passed checks beat any fit, also if the budget allowed too few of those.
    if (result.checks > 0)
      return with_errors_of_one_miss(std::move(result), oracle.precision().spread());
  }
  if (can_ask_everything(oracle) && oracle.noise() <= oracle.precision().loose()) {
    Result result = ask_whole_table(oracle);
    if (!oracle.stop_requested() && !shows_noise(oracle, result)) return result;
  }
  return run(oracle, Fit{});
}

}  // namespace mobius::detail
