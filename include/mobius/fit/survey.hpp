// The rounds of a fit: ask, test, learn, and end early if the rules turn out to be f itself.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/fit/design.hpp>
#include <mobius/fit/learner.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/oracle.hpp>

namespace mobius::detail::fitting {

/// The positions of `count` samples in random order, so that every stage is a fair test.
inline std::vector<std::size_t> shuffled(std::size_t count, Random& random) {
  std::vector<std::size_t> order(count);
  std::iota(order.begin(), order.end(), std::size_t{0});
  random.shuffle(order);
  return order;
}

class Survey {
 public:
  /// Refers to its arguments, and starts from the answers that the oracle has kept.
  Survey(Oracle& oracle, Random& random)
      : oracle_(&oracle),
        random_(&random),
        answers_(oracle.n()),
        population_(oracle.n(), oracle.options().weighting),
        learner_(answers_, population_) {
    const Samples given = oracle.samples();
    const auto add = [&](std::size_t i) {
      answers_.add(given.masks()[i].words(), given.values()[i]);
    };
    // A search that reaches the end of the budget ends with random masks, which stay last as tests.
    const auto unspent = static_cast<std::size_t>(std::min(oracle.remaining(), least_checks));
    const std::size_t searched = given.size() - std::min(given.size() / 2, least_checks - unspent);
    for (const std::size_t i : shuffled(searched, random)) add(i);
    learner_.distrust_first(answers_.size());
    for (std::size_t i = searched; i < given.size(); ++i) add(i);
  }
  Survey(const Survey&) = delete;
  Survey& operator=(const Survey&) = delete;

  [[nodiscard]] const Learner& learner() const { return learner_; }
  /// Check masks that the rules matched before they learned from them.
  [[nodiscard]] std::int64_t checks() const { return checks_; }

  void run(bool adaptive) {
    if (oracle_->unasked() <= oracle_->remaining()) {
      ask_everything(adaptive);
      if (answers_.complete() && answers_.noise() <= tolerance()) return;
    } else if (!adaptive) {
      ask_round(static_cast<std::size_t>(oracle_->remaining()));
    }
    const std::size_t total = answers_.size() + affordable();
    if (total == 0) return;
    for (std::size_t stage : stages(total)) {
      const bool last = stage == total;
      if (stage > answers_.size()) ask_round(last ? affordable() : stage - answers_.size());
      if (!last) probe_noise(adaptive);
      learn(last ? answers_.size() : std::min(stage, answers_.size()));
      if (learner_.reproduces() && learner_.data().size() == answers_.size() && check()) return;
    }
  }

 private:
  /// One mask in this many has its density drawn as for the final check. Shapley values depend on
  /// masks of every size, and uniform sampling gives only the middle ones.
  static constexpr std::size_t all_sizes_period = 16;

  [[nodiscard]] double tolerance() const { return oracle_->precision().tolerance(); }

  [[nodiscard]] std::size_t affordable() const {
    return static_cast<std::size_t>(std::min(oracle_->remaining(), oracle_->unasked()));
  }

  void keep(std::span<const Mask> masks, const std::vector<double>& values) {
    for (std::size_t i = 0; i < values.size(); ++i) answers_.add(masks[i].words(), values[i]);
  }

  void ask_everything(bool adaptive) {
    std::vector<Mask> masks;
    Mask mask(oracle_->n());
    for (const std::uint64_t word : shuffled(std::size_t{1} << oracle_->n(), *random_)) {
      mask.assign_words([word](std::size_t) { return word; });
      if (!answers_.find(mask.words())) masks.push_back(mask);
    }
    oracle_->set_phase("sampling");
    keep(masks, oracle_->ask(masks));
    probe_noise(adaptive);
  }

  /// Fills the round up to `count` random masks, evenly mixed with some of all sizes.
  void add_drawn(Round& round, std::size_t count, std::size_t of_all_sizes) {
    Mask mask(oracle_->n());
    for (std::size_t k = 1; k <= of_all_sizes; ++k) {
      round.draw(k * count / of_all_sizes - 1, population_);
      random_->fill(mask, random_->uniform());
      if (round.masks().size() < count && round.add(mask)) {
        checks_asked_.push_back(answers_.size() + round.masks().size() - 1);
      }
    }
    round.draw(count, population_);
  }

  void ask_round(std::size_t count) {
    count = std::min(count, affordable());
    if (count == 0) return;
    Round round(*oracle_, *random_);
    round.add(Mask(oracle_->n()));
    if (count > round.masks().size()) round.add(Mask::full(oracle_->n()));
    const std::size_t total = answers_.size() + count;
    const auto share = [&](double part) {
      return static_cast<std::size_t>(static_cast<double>(count) * part);
    };
    const auto n = static_cast<double>(oracle_->n());
    const bool can_choose =
        learner_.process() && total <= Posterior::most_factored && learner_.knows_its_error(total);
    const double least_drawn = Learner::least_rows_a_feature * n / static_cast<double>(total);
    const double drawn = can_choose ? std::max(least_drawn, 0.125) : 1;
    add_drawn(round, share(drawn), count / all_sizes_period);
    if (drawn < 1) {
      // Shapley values gain most from masks of their own where features are few.
      const std::size_t for_shapley = share((1 - drawn) * std::min(0.4, 7 / n));
      round.choose(std::min(count, round.masks().size() + for_shapley),
                   {oracle_->n(), Weighting::shapley}, *learner_.process());
      round.choose(count, population_, *learner_.process());
    }
    round.draw(count, population_);
    oracle_->set_phase("sampling");
    keep(round.masks(), oracle_->ask(round.masks()));
  }

  /// Asks two masks again, unless that was done; and if they differ, enough to measure the noise.
  void probe_noise(bool adaptive) {
    constexpr std::int64_t least_budget = 64;
    if (!adaptive || probed_ || oracle_->budget() < least_budget) return;
    probed_ = true;
    const auto repeat = [&](std::size_t first, std::size_t last) {
      std::vector<Mask> masks;
      for (std::size_t i = first;
           i < std::min(last, answers_.size()) && std::ssize(masks) < oracle_->remaining(); ++i) {
        const auto row = answers_.rows().masks[answers_.size() - 1 - i];
        masks.emplace_back(oracle_->n()).assign_words([&](std::size_t w) { return row[w]; });
      }
      keep(masks, oracle_->ask_again(masks));
    };
    if (answers_.repeats() == 0) repeat(0, 2);
    const auto enough =
        static_cast<std::size_t>(std::min<std::int64_t>(64, oracle_->budget() / 32));
    if (answers_.noise() > tolerance()) repeat(answers_.repeats(), enough);
  }

  void learn(std::size_t count) {
    const std::size_t first = learner_.data().size();
    if (count <= first) return;
    oracle_->set_phase("fitting");
    learner_.learn(count, tolerance());
    const auto in_stage = [&](std::size_t row) { return row >= first && row < count; };
    checks_ = learner_.foresaw()
                  ? checks_ + std::count_if(checks_asked_.begin(), checks_asked_.end(), in_stage)
                  : 0;
  }

  /// Asks for the check masks that are still missing, if the budget has room for all of them.
  bool check() {
    const std::int64_t missing = least_checks - checks_;
    if (missing <= 0) return true;
    if (missing > oracle_->remaining()) return false;
    const std::vector<Mask> masks = draw_checks(*oracle_, missing, *random_);
    const std::size_t first = answers_.size();
    oracle_->set_phase("checking");
    keep(masks, oracle_->ask(masks));
    for (std::size_t row = first; row < answers_.size(); ++row) checks_asked_.push_back(row);
    learn(answers_.size());
    return checks_ >= least_checks;
  }

  Oracle* oracle_;
  Random* random_;
  Answers answers_;
  Population population_;
  Learner learner_;
  std::vector<std::size_t> checks_asked_;  // the rows that were drawn as for the final check
  std::int64_t checks_ = 0;
  bool probed_ = false;
};

}  // namespace mobius::detail::fitting
