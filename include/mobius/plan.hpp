// A transform in two halves: `plan` lists the masks, to be evaluated anywhere, and `decode` takes
// their values. Both run the method itself, so the result is the one that `transform` gives.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/dense/dense.hpp>
#include <mobius/fit/fit.hpp>
#include <mobius/peeling/peeling.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/entry.hpp>

namespace mobius {

/// A range of distinct masks, with what `decode` needs to know about them.
struct Plan {
  std::size_t n = 0;
  std::variant<Dense, Peeling, Fit> method{};
  Options options{};  ///< only budget, seed, weighting and tolerance
  std::vector<Mask> masks{};

  [[nodiscard]] std::size_t size() const { return masks.size(); }
  [[nodiscard]] auto begin() const { return masks.begin(); }
  [[nodiscard]] auto end() const { return masks.end(); }
  const Mask& operator[](std::size_t i) const { return masks.at(i); }
};

/// A method that can name all of its masks before it has any answer.
template <class M>
concept OneRoundMethod = std::same_as<M, Dense> || std::same_as<M, Peeling> || std::same_as<M, Fit>;

template <OneRoundMethod M>
Plan plan(std::size_t n, M method, const Options& options = {}) {
  Plan result{n, method, {options.budget, options.seed, options.weighting, options.tolerance}};
  const auto record = [&](const Mask& mask) {
    result.masks.push_back(mask);
    return 0;
  };
  detail::Oracle oracle(detail::refer_to(record), n, result.options);
  oracle.note_that_f_holds_masks();
  if constexpr (std::same_as<M, Fit>) {
    detail::require_room_for_masks(std::min(options.budget.value_or(0), oracle.unasked()), n);
    method.adaptive = false;
    result.method = method;
  }
  run(oracle, method);
  return result;
}

namespace detail {

/// Samples as a function. Repeats are averaged, in an order that does not depend on theirs.
class Lookup {
 public:
  explicit Lookup(const Samples& samples) {
    std::vector<std::pair<std::size_t, double>> entries;
    entries.reserve(samples.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const Fingerprint key = fingerprint(samples.masks()[i].words());
      entries.emplace_back(keys_.insert(key).first, samples.values()[i]);
    }
    if (entries.size() > keys_.size()) std::sort(entries.begin(), entries.end());
    double count = 0;
    for (const auto& [position, value] : entries) {
      if (position == means_.size()) {
        means_.push_back(value);
        count = 1;
      } else {
        const double step = value - means_.back();
        means_.back() += step / ++count;
        scatter_ = std::hypot(scatter_, step * std::sqrt(1 - 1 / count));  // Welford's update
      }
    }
    repeats_ = entries.size() - means_.size();
  }

  [[nodiscard]] bool has(const Mask& mask) const {
    return keys_.find(fingerprint(mask.words())).has_value();
  }

  double operator()(const Mask& mask) const {
    if (const auto position = keys_.find(fingerprint(mask.words()))) return means_[*position];
    throw std::invalid_argument(
        "mobius: the plan's masks are not those of its method and options, so it was changed "
        "after it was made; restore it, or give the samples to fit(samples)");
  }

  [[nodiscard]] double noise() const {
    return repeats_ == 0 ? 0 : scatter_ / std::sqrt(static_cast<double>(repeats_));
  }

 private:
  FingerprintSet keys_;
  std::vector<double> means_;
  double scatter_ = 0;
  std::size_t repeats_ = 0;
};

inline void require_answers(const Plan& plan, const Lookup& lookup) {
  const auto lacks = [&](const Mask& mask) { return !lookup.has(mask); };
  const auto first = std::find_if(plan.begin(), plan.end(), lacks);
  if (first == plan.end()) return;
  throw std::invalid_argument(
      "mobius: the samples lack " + std::to_string(std::count_if(first, plan.end(), lacks)) +
      " of the plan's " + std::to_string(plan.size()) + " masks; the first is number " +
      std::to_string(first - plan.begin()) + ", " + to_string(*first) +
      "; evaluate them, or give the samples to fit(samples)");
}

}  // namespace detail

/// Matches the samples to the plan by mask, in any order. Repeats are averaged. Samples that the
/// plan did not ask for serve as further checks.
template <std::same_as<Plan> P = Plan>  // a template, so that only its callers compile every method
Result decode(const P& plan, const Samples& samples) {
  if (samples.n() != plan.n) {
    throw std::invalid_argument("mobius: the samples have " + std::to_string(samples.n()) +
                                " features, but the plan has " + std::to_string(plan.n));
  }
  const detail::Lookup lookup(samples);
  detail::require_answers(plan, lookup);
  Result result = std::visit(
      [&](const auto& method) { return transform(lookup, plan.n, method, plan.options); },
      plan.method);
  if (lookup.noise() > 0) result.noise = lookup.noise();
  if (result.status == Status::exact && samples.size() > plan.size()) {
    const std::vector<double> predictions = evaluate(result.spectrum, samples.masks());
    if (detail::largest_error(samples.values(), predictions) > result.tolerance) {
      result.status = Status::approximate;
      result.r2 = detail::r_squared(samples.values(), predictions);
      result.advice = "Repeated or further samples contradict the spectrum. Try fit(samples).";
    }
  }
  return result;
}

}  // namespace mobius
