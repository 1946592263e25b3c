// Learns f in stages, with three models that suit different functions. Each stage's answers test
// the models before they learn from them, and a model that falls far behind is dropped.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/fit/evidence.hpp>
#include <mobius/fit/models/network/network.hpp>
#include <mobius/fit/models/process/process.hpp>
#include <mobius/fit/models/rules/credibility.hpp>
#include <mobius/fit/models/rules/rule_model.hpp>
#include <mobius/fit/models/stack.hpp>

namespace mobius::detail::fitting {

class Learner {
 public:
  /// Refers to its arguments.
  Learner(const Answers& answers, const Population& population, std::uint64_t seed)
      : evidence_(answers, population), seed_(seed) {}
  Learner(const Learner&) = delete;
  Learner& operator=(const Learner&) = delete;

  [[nodiscard]] const Evidence& evidence() const { return evidence_; }
  [[nodiscard]] const RuleModel& rules() const { return rules_; }
  [[nodiscard]] const Process* process() const { return process_ ? &*process_ : nullptr; }

  /// Whether the rules match every row within the tolerance, and that is no accident.
  [[nodiscard]] bool reproduces() const { return reproduces_; }
  /// The first row that came after the rules last changed.
  [[nodiscard]] std::size_t settled_from() const { return settled_from_; }
  [[nodiscard]] Spectrum exact_spectrum() const {
    return evidence_.in_units(rules_.rules(), evidence_.trust().tolerance);
  }

  /// The sum of the models that is closest to f on the population.
  [[nodiscard]] Stack faithful_stack() const {
    return stack_for(evidence_.population_score(),
                     data().n() > few_features ? lost_in_distilling : 0);
  }
  /// The one that leaves the least variance in Shapley values.
  [[nodiscard]] Stack shapley_stack() const { return stack_for(evidence_.shapley_score(), 0); }

  /// Says that some masks were chosen by the process.
  void note_chosen_masks() { has_chosen_ = true; }
  [[nodiscard]] bool has_chosen_masks() const { return has_chosen_; }

  /// Learns the first `count` rows. `last` says that no more will come.
  void learn(std::size_t count, const Trust& trust, bool last) {
    const std::size_t seen = evidence_.read(count, trust);
    if (seen == 0) start_over();
    const Observations fresh{data().masks.slice(seen, count), data().values.tail(count - seen)};
    for (Record& record : records_) record.tested = record.model->predict(fresh.masks);
    const std::vector<Record> earlier = std::exchange(records_, {});

    learn_rules(seen, earlier, last);
    if (reproduces_ || rules_reach_noise() || !start_smooth_models()) return;
    teach(*network_, earlier, last);
    if (process_) learn_process(fresh, earlier, last);
    if (count >= least_to_judge && !last) drop_laggards(seen > 0);
  }

 private:
  /// Fewer rows do not show which model will win.
  static constexpr std::size_t least_to_judge = 500;
  // Ratios of two models' errors.
  static constexpr double clear_lead = 1.25;
  static constexpr double close_lag = 1.5;
  static constexpr double hopeless_lag = 2.5;
  /// With more than a few features, terms seldom come nearer to a model than this share of its
  /// variance.
  static constexpr double lost_in_distilling = 0.015;
  static constexpr std::size_t few_features = 17;
  /// Absences multiply out, and rules that would give more terms are no sparse spectrum.
  static constexpr double most_exact_terms = 1 << 18;

  [[nodiscard]] const Observations& data() const { return evidence_.data(); }

  void start_over() {
    records_.clear();
    rules_ = {};
    rules_dropped_ = false;
    network_.reset();
    process_.reset();
  }

  void teach(Model& model, const std::vector<Record>& earlier, bool last) {
    const auto old = std::ranges::find(earlier, &model, &Record::model);
    records_.push_back(
        {&model, model.learn(data(), last), old == earlier.end() ? Array() : old->tested});
  }

  void learn_rules(std::size_t seen, const std::vector<Record>& earlier, bool last) {
    if (rules_dropped_) return;
    const auto rules_match = [&] {
      return !evidence_.trust().noisy &&
             (rules_.predict(data().masks) - data().values).abs().maxCoeff() <=
                 evidence_.resolution();
    };
    const std::size_t count = data().size();
    const bool foresaw = seen > 0 && rules_match();
    if (!foresaw) settled_from_ = count;
    rules_.set_least_variance(
        std::max(square(evidence_.resolution() / 2), evidence_.least_noise()));
    rules_.set_settled(foresaw);
    teach(rules_, earlier, last);

    const Rules& rules = rules_.rules();
    const MaskTable random_masks = evidence_.random_rows();
    const bool credible = (foresaw && (reproduces_ || count >= seen + count / 10)) ||
                          (rules_match() && rules_compress(rules, data(), random_masks));
    reproduces_ = credible && count_terms(rules) <= most_exact_terms &&
                  untested_power(rules, random_masks) <= 0.005 * variance_of(data().values);
  }

  /// A small design with repeats is too small to compare models on, but its noise shows whether the
  /// rules leave anything to gain.
  [[nodiscard]] bool rules_reach_noise() const {
    const double freedom = real(data().size()) - real(rules_.rules().size());
    if (rules_dropped_ || evidence_.answers().repeats() < data().size() || freedom <= 0)
      return false;
    const double unexplained =
        (rules_.predict(data().masks) - data().values).square().sum() / freedom;
    return unexplained <= evidence_.least_noise() * (1 + 3 * std::sqrt(2 / freedom));
  }

  bool start_smooth_models() {
    constexpr std::size_t least_rows = 12;
    const Observations inner = data().subset(data().inner_rows());
    if (inner.n() > most_smooth_features || inner.size() < least_rows || !inner.varies())
      return false;
    if (!network_) {
      network_.emplace(seed_);
      process_.emplace(inner.n());
    }
    return true;
  }

  void learn_process(const Observations& fresh, const std::vector<Record>& earlier, bool last) {
    process_->set_wants_rules(!rules_dropped_ && lags(rules_).minCoeff() < close_lag);
    if (!has_chosen_) return teach(*process_, earlier, last);
    // The fresh masks were chosen where it was least sure. So they test its variances, but are no
    // fair test of its forecasts beside those of the others.
    process_->calibrate(fresh);
    teach(*process_, {}, last);
    if (last) ease_ = ease_of_the_rest();
  }

  /// Chosen masks are harder than those that are left, so misses on them overstate the error.
  /// Returns the factor that brings the process's own misses to what it expects there.
  [[nodiscard]] double ease_of_the_rest() const {
    constexpr std::size_t probes = 2048;
    Random random(seed_, data().size());
    const MaskTable drawn = evidence_.population().represent(probes, random);
    const MaskTable masks = drawn.subset(positions_where(
        drawn.size(), [&](std::size_t a) { return !evidence_.answers().find(drawn[a]); }));
    const double missed =
        evidence_.population_score()(data().values - records_.back().left_out).square().sum();
    return masks.size() > 0 && missed > 0 ? std::sqrt(process_->variances(masks).mean() / missed)
                                          : 1;
  }

  [[nodiscard]] Stack stack_for(const Score& score, double floor) const {
    Stack best = stack(records_, data().values, score, floor);
    const double mean = (evidence_.row_weights() * best.misses).sum();
    best.misses = mean + ease_ * (best.misses - mean);
    return best;
  }

  /// The model's error over that of the best one, by each of the two scores.
  [[nodiscard]] Eigen::Array2d lags(const Model& model, bool flattered = false) const {
    const auto lag = [&](const Score& score) {
      double own = 0;
      double least = std::numeric_limits<double>::infinity();
      for (const Record& record : records_) {
        const bool plain = flattered && record.model == &model;
        const double error =
            score(plain ? data().values - record.left_out : record.misses(data().values, score))
                .square()
                .sum();
        if (record.model == &model) own = error;
        least = std::min(least, error);
      }
      return own > 0 ? own / least : 1;
    };
    return {lag(evidence_.population_score()), lag(evidence_.shapley_score())};
  }

  /// The network gains on it with every answer, and its cost grows with their cube. So with many
  /// answers it must lead, and with few it must not be far behind even by its own account.
  [[nodiscard]] bool process_pays() const {
    constexpr std::size_t many_rows = 1500;
    if (data().size() < many_rows) return lags(*process_, true).minCoeff() < clear_lead;
    return (lags(*network_) / lags(*process_)).maxCoeff() > clear_lead;
  }

  void drop_laggards(bool tested) {
    rules_dropped_ = rules_dropped_ || lags(rules_).minCoeff() > hopeless_lag;
    if (!process_ || has_chosen_ || !tested || process_pays()) return;
    std::erase_if(records_, [&](const Record& record) { return record.model == &*process_; });
    process_.reset();
  }

  Evidence evidence_;
  std::uint64_t seed_;
  RuleModel rules_;
  std::optional<Network> network_;
  std::optional<Process> process_;
  std::vector<Record> records_;
  bool rules_dropped_ = false;
  bool reproduces_ = false;
  std::size_t settled_from_ = 0;
  bool has_chosen_ = false;
  double ease_ = 1;
};

}  // namespace mobius::detail::fitting
