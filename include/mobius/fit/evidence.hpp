// The answers as the models see them: in units of their spread, and weighted as a sample of all
// masks.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <iterator>
#include <optional>
#include <vector>

#include <mobius/fit/answers.hpp>
#include <mobius/fit/models/rules/rules.hpp>
#include <mobius/fit/models/stack.hpp>
#include <mobius/fit/population.hpp>
#include <mobius/fit/values/strata.hpp>

namespace mobius::detail::fitting {

/// f = origin + unit · y. The models see y, so no scale or offset harms their sums.
struct Units {
  double origin = 0;
  double unit = 0;
};

/// What the answers are good for.
struct Trust {
  double tolerance = 0;
  bool noisy = false;          ///< even the ends are only measurements
  bool certain = false;        ///< each answer is f's value
  bool random_by_size = true;  ///< the sampled masks were random, given their sizes
};

class Evidence {
 public:
  /// Refers to its arguments.
  Evidence(const Answers& answers, const Population& population)
      : answers_(&answers), population_(&population) {}

  [[nodiscard]] const Answers& answers() const { return *answers_; }
  [[nodiscard]] const Population& population() const { return *population_; }
  [[nodiscard]] const Units& units() const { return units_; }
  [[nodiscard]] const Trust& trust() const { return trust_; }
  /// The rows read so far.
  [[nodiscard]] const Observations& data() const { return data_; }
  [[nodiscard]] const Strata& strata() const { return *strata_; }
  /// The weight of each row in the population.
  [[nodiscard]] const Array& row_weights() const { return row_weights_; }

  /// Reads the first `count` rows. Returns how many of them are as they were: none, if the answers
  /// outgrew their units.
  std::size_t read(std::size_t count, const Trust& trust) {
    trust_ = trust;
    const auto values = answers_->values().head(count);
    const double reach = (values - values[0]).abs().maxCoeff();
    constexpr double most_growth = 1e3;
    const std::size_t seen = reach <= most_growth * units_.unit ? data_.size() : 0;
    if (seen == 0) units_ = {values[0], reach};
    data_ = {answers_->masks().slice(0, count),
             (values - units_.origin) / (reach > 0 ? units_.unit : 1)};

    Positions sampled = data_.inner_rows();
    const auto chosen = [&](std::size_t row) { return !answers_->is_random(row); };
    // Masks that a search chose are a poor sample, but better than none.
    if (std::ranges::count_if(sampled, std::not_fn(chosen)) >= 16) std::erase_if(sampled, chosen);
    strata_.emplace(data_.masks, sampled, trust_.certain);
    row_weights_ = strata_->weights(population_->size_shares());
    if (population_->follows_data() || !(row_weights_.sum() > 0)) row_weights_.setOnes();
    row_weights_ /= row_weights_.sum();
    return seen;
  }

  /// The rules in f's units, without the terms that are no larger than `tolerance`.
  [[nodiscard]] Spectrum in_units(Rules rules, double tolerance) const {
    for (Rule& rule : rules) rule.value *= units_.unit;
    rules.push_back({{}, units_.origin});
    Spectrum spectrum = to_spectrum(rules, data_.n());
    std::vector<Term> small;
    std::ranges::copy_if(spectrum, std::back_inserter(small),
                         [&](const Term& term) { return std::abs(term.value) <= tolerance; });
    for (const Term& term : small) spectrum.add(term.features, -term.value);
    spectrum.sort();
    return spectrum;
  }

  [[nodiscard]] MaskTable random_rows() const {
    return data_.masks.subset(
        positions_where(data_.size(), [&](std::size_t a) { return answers_->is_random(a); }));
  }

  /// The least difference that is no rounding.
  [[nodiscard]] double resolution() const {
    constexpr double finest = 2e-13;  // what least squares resolves
    return std::max(finest * data_.values.abs().maxCoeff(),
                    units_.unit > 0 ? trust_.tolerance / units_.unit : 0);
  }

  /// The variance of the noise in an average row. A few repeats can overstate it several times.
  [[nodiscard]] double least_noise() const {
    if (!trust_.noisy || units_.unit == 0) return 0;
    const auto repeats = real(answers_->repeats());
    return square(answers_->noise() / units_.unit) * (1 - answers_->share_merged()) * repeats /
           (repeats + 16);
  }

  /// Gives the mean squared error over the population, but for a constant.
  [[nodiscard]] Score population_score() const {
    return [this](const Array& misses) -> Array {
      return row_weights_.sqrt() * (misses - (row_weights_ * misses).sum());
    };
  }

  /// Gives the variance that errors leave in the Shapley values.
  [[nodiscard]] Score shapley_score() const {
    const auto n = real(data_.n());
    const Array sizes =
        tabulate(data_.size(), [&](std::size_t a) { return real(strata_->sizes()[a]); });
    const Array weights =
        strata_->weights(strata_->unknown()) * (n / (sizes * (n - sizes)).max(1)).sqrt();
    return [this, weights](const Array& misses) {
      return strata_->joined(weights * strata_->centred(misses), -1);
    };
  }

 private:
  const Answers* answers_;
  const Population* population_;
  Trust trust_;
  Units units_;
  Observations data_;
  std::optional<Strata> strata_;
  Array row_weights_;
};

}  // namespace mobius::detail::fitting
