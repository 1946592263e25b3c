// The rounds of a fit: ask, learn, and end early if the rules turn out to be f itself.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/fit/choice.hpp>
#include <mobius/fit/design.hpp>
#include <mobius/fit/learner.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/oracle.hpp>
#include <mobius/query/verifier.hpp>

namespace mobius::detail::fitting {

class Survey {
 public:
  /// Refers to its arguments, and starts from the answers that the oracle has kept.
  Survey(Oracle& oracle, Random& random)
      : oracle_(&oracle),
        random_(&random),
        answers_(oracle.n()),
        population_(oracle.n(), oracle.options().weighting),
        learner_(answers_, population_, random.bits()),
        verifier_(oracle) {
    // A search chose its masks. Those that came with their complements are an earlier fit's.
    Answers given(oracle.n());
    given.add(oracle.samples(), false);
    const Positions partners = partners_of(given.masks());
    const Samples samples = oracle.samples();
    const auto is_paired = [&](std::size_t i) {
      const std::size_t row = *given.find(samples.masks()[i].words());
      return partners[row] != row;
    };
    Positions order = positions_where(samples.size(), std::not_fn(is_paired));
    random.shuffle(order);
    searched_ = order.size();
    std::ranges::copy(positions_where(samples.size(), is_paired), std::back_inserter(order));
    for (const std::size_t i : order)
      answers_.add(samples.masks()[i].words(), samples.values()[i], is_paired(i));
  }
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  [[nodiscard]] const Answers& answers() const { return answers_; }
  [[nodiscard]] const Learner& learner() const { return learner_; }
  [[nodiscard]] const Verifier& verifier() const { return verifier_; }
  /// Whether every mask has its answer and no noise, so that nothing is left to estimate.
  [[nodiscard]] bool knows_everything() const {
    return answers_.complete() && answers_.noise() <= tolerance();
  }

  /// Asks in a few rounds. Each goes to the sizes where the models did worst before it.
  void run() {
    if (oracle_->unasked() <= oracle_->remaining()) ask(affordable());
    const std::size_t total = answers_.size() + affordable();
    chooses_ = pays_to_choose(oracle_->n(), total);
    // Every stage needs random rows of its own, unless there are next to none.
    const std::size_t searched = std::min(searched_, total - total / 8);
    for (std::size_t stage : stages(total - searched, chooses_)) {
      stage += searched;
      ask(stage == total ? affordable() : stage - std::min(stage, answers_.size()));
      probe_noise();
      if (knows_everything()) return;
      learn(stage == total ? answers_.size() : std::min(stage, answers_.size()),
            affordable() == 0 && stage == total);
      if (learner_.evidence().data().size() == answers_.size() && check()) return;
    }
  }

 private:
  [[nodiscard]] double tolerance() const { return oracle_->precision().tolerance(); }

  [[nodiscard]] std::size_t affordable() const {
    return static_cast<std::size_t>(std::min(oracle_->remaining(), oracle_->unasked()));
  }

  void keep(std::span<const Mask> masks, const std::vector<double>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) answers_.add(masks[i].words(), values[i], true);
  }

  void ask(std::size_t count) {
    count = std::min(count, affordable());
    if (count == 0) return;
    Round round(*oracle_, answers_, *random_);
    if (chooses_ && learner_.process() != nullptr) {
      const Process& process = *learner_.process();
      // A third serve Shapley values, and a seventh stay random, to test it where it is sure.
      choose_masks(round, count / 3, {oracle_->n(), Weighting::shapley}, process, *random_);
      choose_masks(round, count - count / 7, population_, process, *random_);
      learner_.note_chosen_masks();
    }
    const Array deviations =
        learner_.evidence().data().size() == 0
            ? Array::Zero(oracle_->n() / 2 + 1)
            : learner_.evidence().strata().odd_deviations(learner_.shapley_stack().misses);
    const std::vector<Mask> masks = std::move(round).draw(count, population_, deviations);
    oracle_->set_phase("sampling");
    keep(masks, oracle_->ask(masks));
  }

  /// Asks two masks again, unless that was done; and if they differ, enough to measure the noise.
  void probe_noise() {
    constexpr std::int64_t least_budget = 64;
    if (std::exchange(probed_, true) || oracle_->budget() < least_budget) return;
    const auto repeat = [&](std::size_t first, std::size_t last) {
      std::vector<Mask> masks;
      for (std::size_t i = first;
           i < std::min(last, answers_.size()) && std::ssize(masks) < oracle_->remaining(); ++i) {
        const auto row = answers_.masks()[answers_.size() - 1 - i];
        masks.emplace_back(oracle_->n()).assign_words([&](std::size_t w) { return row[w]; });
      }
      keep(masks, oracle_->ask_again(masks));
    };
    if (answers_.repeats() == 0) repeat(0, 2);
    const auto enough =
        static_cast<std::size_t>(std::min<std::int64_t>(64, oracle_->budget() / 32));
    if (answers_.noise() > tolerance()) repeat(answers_.repeats(), enough);
  }

  void learn(std::size_t count, bool last) {
    if (count <= learner_.evidence().data().size()) return;
    oracle_->set_phase("fitting");
    const bool noisy = answers_.noise() > tolerance();
    learner_.learn(count, {tolerance(), noisy, !noisy}, last);
  }

  /// Tests the rules for as long as they match every answer. Returns whether they passed.
  bool check() {
    while (learner_.reproduces() && verifier_.due() <= oracle_->remaining()) {
      const Trial trial = verifier_.test(learner_.exact_spectrum(), tolerance());
      answers_.add(trial.answers, false);
      learn(answers_.size(), affordable() == 0);
      if (!trial.surprised) return true;
    }
    return false;
  }

  Oracle* oracle_;
  Random* random_;
  Answers answers_;
  Population population_;
  Learner learner_;
  Verifier verifier_;
  std::size_t searched_ = 0;
  bool chooses_ = false;
  bool probed_ = false;
};

}  // namespace mobius::detail::fitting
