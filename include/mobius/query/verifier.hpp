// The verifier chooses the checks, counts them, and alone decides whether a result is exact.
//
// A method keeps one for its whole run. When it has a candidate that reproduces every answer:
//
//     const Trial trial = verifier.test(candidate, tolerance);
//     if (trial.surprised) { /* learn from trial.answers, and try again */ }
//     return verifier.conclude(method, candidate, {tolerance, reproduces_all}, r2);
//
// A candidate meets fixed masks, then masks aimed at its weak spots (aim.hpp), and last random
// masks of every size alike, which give the miss rate. Each surprise shows how long an error of
// this f can stay hidden, so later candidates must stay clean several times as long.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <ranges>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/random.hpp>
#include <mobius/core/result.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/query/aim.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/oracle.hpp>
#include <mobius/query/precision.hpp>

namespace mobius::detail {

/// What a method has established about its spectrum.
struct Claim {
  double tolerance = 0;
  bool reproduces_all = false;  ///< every answer that the method has seen, within the tolerance
};

struct Trial {
  Samples answers;         ///< to the checks, in the order asked
  bool surprised = false;  ///< the candidate missed one of them
};

/// Sets the status of a result that has its tolerance. `miss_rate` is absent unless it reproduces
/// every answer and has passed its checks.
inline void pronounce(Result& result, std::optional<double> miss_rate, const Precision& precision,
                      double noise) {
  const bool blunt = precision.rivals_spread(result.tolerance);
  const bool exact = miss_rate && !blunt && noise <= result.tolerance;
  result.status = exact ? Status::exact : Status::approximate;
  result.miss_rate = exact ? *miss_rate : 1;
  if (!blunt) return;
  result.advice = precision.looks_rounded() && !precision.given()
                      ? "f is rounded so coarsely that terms may hide in the rounding. Compute it "
                        "in higher precision."
                      : "The tolerance rivals the spread of f and may hide terms. Lower it.";
}

/// The share of masks that `clean` random checks all miss with the chance given to the run's
/// `attempt`-th candidate. Those chances sum to 5%, so the bound holds however many are tried.
inline double bound_miss_rate(std::int64_t clean, std::int64_t attempt) {
  const auto k = static_cast<double>(attempt);
  const double chance = attempt <= 1 ? 0.04 : 0.01 / (k * (k - 1));
  return clean <= 0 ? 1 : -std::expm1(std::log(chance) / static_cast<double>(clean));
}

class Verifier {
 public:
  explicit Verifier(Oracle& oracle) : oracle_(&oracle) {}

  /// Asks checks until the candidate misses one, has passed them all, or the run ends.
  Trial test(Spectrum candidate, double tolerance) {
    propose(std::move(candidate), tolerance);
    Trial trial{Samples(oracle_->n())};
    for (std::vector<Mask> masks = draw(); !masks.empty(); masks = draw()) {
      oracle_->set_phase("checking");
      const std::vector<double> values = oracle_->ask(masks);
      masks.resize(values.size());
      const std::vector<double> predictions = evaluate(*candidate_, masks);
      for (std::size_t i = 0; i < masks.size(); ++i) trial.answers.add(masks[i], values[i]);
      trial.surprised = !review(masks.size(), [&](std::size_t i) {
        return std::abs(values[i] - predictions[i]) <= tolerance;
      });
    }
    return trial;
  }

  /// In place of `test`, for a design of one round. `checks` came from draw_checks, and played no
  /// part in finding the candidate.
  void test_held_out(Spectrum candidate, double tolerance, std::span<const Mask> checks) {
    const std::vector<double> predictions = evaluate(candidate, checks);
    withdraw();
    std::int64_t clean = 0;
    for (std::size_t i = 0; i < checks.size(); ++i) {
      const std::optional<double> value = oracle_->known(checks[i]);
      if (value && std::abs(*value - predictions[i]) > tolerance) return;
      clean += value ? 1 : 0;
    }
    candidate_ = std::move(candidate);
    streak_.random = least_random_checks(oracle_->n(), clean);
    streak_.fixed = clean - streak_.random;
    needed_ = 0;
    ++attempts_;
  }

  /// The steps of `test`, for a method that asks for itself and has its own idea of a match:
  /// `propose`, and then `draw` and `review` in turn until no mask is drawn.
  void propose(Spectrum candidate, double tolerance) {
    withdraw();
    candidate_ = std::move(candidate);
    if (!oracle_->options().checks) aim_ = Aim(*candidate_, tolerance);
    list_fixed();
    set_goals();
  }

  /// The next round of checks. Rounds double, so that a common error wastes few.
  std::vector<Mask> draw() {
    constexpr std::int64_t least_round = 32;
    if (!candidate_) return {};
    const std::int64_t room = std::min(oracle_->remaining(), oracle_->unasked());
    const std::int64_t most = std::min(room, std::max(checks(), least_round));
    // On a short budget the random checks, which the miss rate needs, go before the others.
    const std::int64_t spare = room - (least_random() - streak_.random);
    const std::int64_t aimed = std::min(spare, wanted_ - wanted_random() - streak_.aimed);
    if (!fixed_.empty() && spare > 0) {
      stage_ = &Streak::fixed;
      const auto first = fixed_.end() - std::min({most, spare, std::ssize(fixed_)});
      std::vector<Mask> masks(first, fixed_.end());
      fixed_.erase(first, fixed_.end());
      return masks;
    }
    if (aimed > 0) {
      stage_ = &Streak::aimed;
      return draw_unasked(*oracle_, std::min(most, aimed), [&](Mask& mask) {
        // Every fourth is not aimed, so that there is always a mask left to draw.
        random_.below(4) == 0 ? draw_any_size(mask, random_) : aim_.draw(mask, random_);
      });
    }
    stage_ = &Streak::random;
    const std::int64_t count =
        std::min(most, std::max(wanted_random() - streak_.random, least() - checks()));
    if (count > 0 && streak_.random == 0) ++attempts_;
    return draw_unasked(*oracle_, count, [&](Mask& mask) { draw_any_size(mask, random_); });
  }

  /// Takes in the first `answered` masks that were drawn. False if the candidate missed one.
  bool review(std::size_t answered, const std::function<bool(std::size_t)>& matches) {
    std::size_t clean = 0;
    while (clean < answered && matches(clean)) ++clean;
    streak_.*stage_ += static_cast<std::int64_t>(clean);
    if (stage_ != &Streak::fixed) drawn_ += static_cast<std::int64_t>(answered);
    if (clean == answered) return true;
    longest_gap_ = std::max(longest_gap_, streak_.drawn());
    withdraw();
    return false;
  }

  /// Forgets the candidate, and what it has passed.
  void withdraw() {
    candidate_.reset();
    streak_ = {};
    fixed_.clear();
  }

  [[nodiscard]] bool has_candidate() const { return candidate_.has_value(); }

  /// The checks that the candidate has passed.
  [[nodiscard]] std::int64_t checks() const { return streak_.fixed + streak_.drawn(); }

  /// The fewest checks that an exact result still takes.
  [[nodiscard]] std::int64_t due() const {
    return std::max({least() - checks(), needed_ - streak_.drawn(), std::int64_t{0}});
  }

  /// A method's result. `transform` adds the facts of the run: queries, rounds, noise and the stop.
  [[nodiscard]] Result conclude(Method method, Spectrum spectrum, Claim claim, double r2) const {
    const bool tested = claim.reproduces_all && candidate_ == spectrum;
    std::optional<double> miss_rate;
    if (tested && due() == 0 && fixed_.empty()) {
      miss_rate = bound_miss_rate(streak_.random, attempts_);
    }
    if (claim.reproduces_all && oracle_->unasked() == 0 && !oracle_->stop_requested())
      miss_rate = 0;
    spectrum.sort();
    Result result{.spectrum = std::move(spectrum),
                  .r2 = r2,
                  .method = method,
                  .tolerance = claim.tolerance,
                  .checks = tested ? checks() : 0};
    if (tested && !miss_rate) {
      result.advice =
          "The terms reproduce every answer, but the run ended before the checks could show that "
          "none is missing. Allow more queries, or set Options::checks to settle for fewer.";
    }
    pronounce(result, miss_rate, oracle_->precision(), oracle_->noise());
    return result;
  }

 private:
  /// The clean checks of the candidate, by how they were chosen.
  struct Streak {
    std::int64_t fixed = 0;
    std::int64_t aimed = 0;
    std::int64_t random = 0;

    [[nodiscard]] std::int64_t drawn() const { return aimed + random; }
  };

  [[nodiscard]] std::int64_t least() const {
    return oracle_->options().checks.value_or(least_checks);
  }
  [[nodiscard]] std::int64_t least_random() const {
    return oracle_->options().checks.value_or(least_checks - nearly_full_checks);
  }
  [[nodiscard]] std::int64_t wanted_random() const { return std::max(least_random(), wanted_ / 4); }

  /// Of the fixed masks, those that are not known yet. They are asked from the back.
  void list_fixed() {
    if (oracle_->options().checks) return;
    const std::size_t n = oracle_->n();
    FingerprintSet listed;
    const auto list = [&](const Mask& mask) {
      if (!oracle_->has(mask) && listed.insert(fingerprint(mask.words())).second) {
        fixed_.push_back(mask);
      }
    };
    Mask mask(n);
    for (const Leaf& leaf : aim_.leaves() | std::views::reverse) {
      mask.fill(true);
      leaf.impose(mask);
      list(mask);
    }
    Random same_each_time(oracle_->options().seed, stream + 1);
    for (std::size_t k = 0; k < std::min<std::size_t>(n, nearly_full_checks); ++k) {
      draw_nearly_full(k, mask, same_each_time);
      list(mask);
    }
    list(Mask(n));
    list(Mask::full(n));
  }

  void set_goals() {
    wanted_ = needed_ = least_random();
    if (oracle_->options().checks) return;
    constexpr double patience = 5;  // an error as rare as the rarest so far then passes once in 150
    const double history = patience * static_cast<double>(longest_gap_);
    const auto base = static_cast<double>(least_random());
    const auto before = static_cast<double>(drawn_);
    needed_ = std::llround(std::max({base, history, aim_.least_total() - before}));
    wanted_ = std::llround(
        std::max({base + aim_.streak(), aim_.total() - before, static_cast<double>(needed_)}));
  }

  static constexpr std::uint64_t stream = 0x7e57;

  Oracle* oracle_;
  Random random_{oracle_->options().seed, stream};

  std::optional<Spectrum> candidate_;
  Aim aim_;
  std::vector<Mask> fixed_;
  Streak streak_;
  std::int64_t Streak::* stage_ = &Streak::fixed;  // of the masks drawn last
  std::int64_t needed_ = 0;                        // drawn checks, without which it is not exact
  std::int64_t wanted_ = 0;                        // the same, if the budget allows

  std::int64_t drawn_ = 0;        // aimed and random checks, over all candidates
  std::int64_t longest_gap_ = 0;  // the longest streak of those that a surprise has ended
  std::int64_t attempts_ = 0;     // candidates that met random checks
};

}  // namespace mobius::detail
