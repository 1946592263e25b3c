// One run of Search: decides who requests the next round, and what the result is.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/core/result.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/oracle.hpp>
#include <mobius/query/verifier.hpp>
#include <mobius/search/checks.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/gauge.hpp>
#include <mobius/search/opening.hpp>
#include <mobius/search/priors.hpp>
#include <mobius/search/report.hpp>
#include <mobius/search/rounding.hpp>
#include <mobius/search/salvage.hpp>
#include <mobius/search/strategy.hpp>

namespace mobius::detail::searching {

class Searcher {
 public:
  Searcher(Oracle& oracle, std::size_t most_terms)
      : oracle_(&oracle), findings_(oracle), strategy_(findings_, priors_, random_, most_terms) {}
  Searcher(const Searcher&) = delete;  // its parts point to each other
  Searcher(Searcher&&) = delete;
  Searcher& operator=(const Searcher&) = delete;
  Searcher& operator=(Searcher&&) = delete;
  ~Searcher() = default;

  Result run(const KeepGoing& keep_going) {
    forecasts_ = static_cast<bool>(keep_going);
    // Finishing takes the checks in any case, so this reserve costs no exactness.
    const std::int64_t reserve =
        oracle_->unasked() <= oracle_->remaining()
            ? 0
            : std::min({oracle_->remaining() / 2, verifier_.due(), least_checks});
    while (true) {
      request_round();
      if (strategy_.too_many_terms()) break;
      if (findings_.waiting() == 0) return finish();
      // Whoever takes over from a search that is watched has a journal's answers for its R².
      const bool spared = keep_going && oracle_->unused_earlier_answers() >= reserve;
      const std::int64_t allowed = oracle_->remaining() - (checking_ || spared ? 0 : reserve);
      const bool answered =
          findings_.flush(static_cast<std::size_t>(std::max<std::int64_t>(allowed, 0)));
      read_round();
      if (!answered) break;
      probe_noise();
      if (keep_going && !keep_going(report())) return give_up();
      if (oracle_->precision().rivals_spread(findings_.tolerance()) && rounding_.noisy()) break;
    }
    if (verifier_.has_candidate() && !rounding_.noisy()) return finish();
    std::vector<Mask> masks = draw_uniform(std::min(oracle_->remaining(), least_checks));
    oracle_->ask(masks);
    for (Mask& mask : masks) uniform_.push_back(std::move(mask));
    return give_up();
  }

 private:
  static constexpr std::size_t first_uniform = 8;

  void request_round() {
    checking_ = false;
    while (!opening_.finished() && findings_.waiting() == 0) {
      opening_.advance();
      if (findings_.waiting() == 0) read_round();  // with few features, its masks may all be known
    }
    while (gauge_.running() && findings_.waiting() == 0) {
      gauge_.advance();
      if (!gauge_.running()) strategy_.begin_at(opening_.first_open_density());
    }
    if (opening_.finished() && !gauge_.running()) {
      strategy_.advance(!rounding_.noisy());
      if (strategy_.too_many_terms()) return;
      checking_ = findings_.waiting() == 0;
      if (checking_) {
        checker_.advance();
      } else {
        strategy_.fill_round();
      }
    }
    oracle_->set_phase(checking_ ? "checking" : "searching");
    // A stop may come at any moment, and the R² needs masks that are held out.
    constexpr std::size_t most_uniform = 64;
    const std::size_t wanted = std::min(first_uniform + findings_.size() / 256, most_uniform);
    if (checking_ || uniform_.size() >= wanted) return;
    for (Mask& mask : draw_uniform(static_cast<std::int64_t>(wanted - uniform_.size()))) {
      findings_.request(mask);
      uniform_.push_back(std::move(mask));
    }
  }

  void read_round() {
    rounding_.update();
    checker_.read();
    if (!opening_.finished()) {
      opening_.read();
      if (opening_.finished()) strategy_.begin_at(opening_.first_open_density());
      if (opening_.finished() && forecasts_ && opening_.first_open_density() > 0) gauge_.begin();
    }
    priors_.update();
  }

  std::vector<Mask> draw_uniform(std::int64_t count) {
    return draw_unasked(*oracle_, count, [&](Mask& mask) { random_.fill(mask); });
  }

  /// Asks two masks again at the start, and two more whenever the run has grown eightfold.
  void probe_noise() {
    constexpr std::int64_t repeats = 2;
    // Not if the repeats would take the place of the last masks of all 2^n.
    const std::int64_t spare = oracle_->remaining() - oracle_->unasked();
    if (findings_.size() < next_noise_probe_ || (spare >= 0 && spare < repeats)) return;
    next_noise_probe_ = 8 * std::max<std::size_t>(findings_.size(), 128);
    std::vector<Mask> masks;
    for (std::size_t id = findings_.size(); id > 0 && std::ssize(masks) < repeats; --id) {
      masks.push_back(mask_of(findings_.n(), findings_.masks().features(id - 1)));
    }
    oracle_->ask_again(masks);
    rounding_.update();
    checker_.read();
  }

  SearchReport report() {
    most_sighted_ = std::max(most_sighted_, std::min(strategy_.missing_terms(), 1e15));
    constexpr double queries_per_term = 5;  // about what tree models take, the cheapest kind
    const bool checking = checking_ && findings_.missed_count() == 0;
    const double unfound = gauge_.terms() - static_cast<double>(findings_.term_count());
    const double missing = checking ? 0 : std::max(strategy_.missing_terms(), unfound);
    const double remaining = queries_per_term * missing + static_cast<double>(verifier_.due());
    return {.queries = oracle_->queries(),
            .terms = static_cast<std::int64_t>(findings_.term_count()),
            .noisy = rounding_.noisy(),
            .dense = opening_.looks_dense(),
            .least_remaining =
                std::min(oracle_->unasked(), static_cast<std::int64_t>(std::min(remaining, 1e18))),
            .checking = checking,
            .unexplained = static_cast<std::int64_t>(findings_.missed_count()),
            .most_sighted = static_cast<std::int64_t>(most_sighted_)};
  }

  Result finish() {
    if (findings_.missed_count() > 0 || rounding_.noisy()) return give_up();
    // The latest answers are the checks, or else all that there are.
    std::vector<double> values;
    std::vector<double> predictions;
    for (std::size_t id = findings_.size(); id-- > 0 && std::ssize(values) < least_checks;) {
      values.push_back(findings_.answer(id));
      predictions.push_back(findings_.answer(id) - findings_.residual(id).value);
    }
    const double tolerance = findings_.tolerance_used();
    return verifier_.conclude(Method::search, findings_.spectrum(), {tolerance, true},
                              r_squared(values, predictions, tolerance));
  }

  Result give_up() {
    std::vector<Mask> masks;
    std::vector<double> values;
    for (Mask& mask : uniform_) {
      if (const auto value = oracle_->known(mask)) {
        masks.push_back(std::move(mask));
        values.push_back(*value);
      }
    }
    const double tolerance = findings_.tolerance_used();
    Salvage best =
        salvage(findings_.spectrum(), masks, values, oracle_->precision().spread(), tolerance);
    Result result =
        verifier_.conclude(Method::search, std::move(best.spectrum), {tolerance}, best.r2);
    if (rounding_.noisy()) {
      result.advice = "f gives different answers for one mask, so no spectrum is exact. Use Fit.";
    } else if (strategy_.too_many_terms()) {
      result.stop = Stop::bound;
      result.advice = "f has more terms than Search::max_terms. Raise that, or use Fit.";
    } else if (result.advice.empty()) {
      result.advice =
          "The search ended before it had found every term. Allow more queries, or use Fit, which "
          "makes more of a small budget.";
    }
    return result;
  }

  Oracle* oracle_;
  Random random_{oracle_->options().seed, static_cast<std::uint64_t>(Method::search)};
  Findings findings_;
  Priors priors_{findings_};
  Rounding rounding_{findings_, priors_};
  Opening opening_{findings_, random_};
  Gauge gauge_{findings_, random_};
  Strategy strategy_;
  Verifier verifier_{*oracle_};
  Checker checker_{findings_, verifier_};
  std::vector<Mask> uniform_;
  std::size_t next_noise_probe_ = 0;
  double most_sighted_ = 0;
  bool checking_ = false;
  bool forecasts_ = false;  // someone reads the reports, so they are worth a few queries
};

}  // namespace mobius::detail::searching
