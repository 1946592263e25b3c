// A transform in two halves: `plan` lists the masks, to be evaluated anywhere, and `decode` takes
// their values. A plan holds all that decoding needs, so no method has to choose its masks again.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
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
  Options options{};  ///< only budget, seed, weighting, tolerance and checks
  std::vector<Mask> masks{};
  /// Of Peeling. Null where that asks for all 2^n masks, and in files of version 1.
  std::shared_ptr<const detail::smt::Design> design{};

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
  result.options.checks = options.checks;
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
  if constexpr (std::same_as<M, Peeling>) {
    result.design = detail::smt::choose_design(n, method, result.options);
  }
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
        "mobius: the plan's masks are not those of its method, so it was changed "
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

/// The plan's masks come first, in its order. No order depends on that of the samples.
inline Samples in_order_of(const Plan& plan, const Samples& samples) {
  FingerprintSet planned;
  for (const Mask& mask : plan) planned.insert(fingerprint(mask.words()));
  std::vector<std::tuple<std::size_t, std::uint64_t, double, std::size_t>> order;
  for (std::size_t i = 0; i < samples.size(); ++i) {
    const Fingerprint key = fingerprint(samples.masks()[i].words());
    order.emplace_back(planned.find(key).value_or(plan.size()), key.low, samples.values()[i], i);
  }
  std::sort(order.begin(), order.end());
  Samples ordered(plan.n);
  for (const auto& [position, key, value, i] : order) ordered.add(samples.masks()[i], value);
  return ordered;
}

inline Result decode_design(const Plan& plan, const Peeling& method, const Lookup& lookup,
                            std::span<const Mask> answered) {
  // A few lost checks only raise the miss rate.
  constexpr std::int64_t most_lost = least_checks / 8;
  const std::int64_t missing = std::ssize(plan) - std::ssize(answered);
  Options options = plan.options;
  if (missing > 0 && !options.checks) options.checks = least_checks - most_lost;
  Oracle oracle(refer_to(lookup), plan.n, options);
  return oracle.conduct([&] {
    oracle.ask(answered);
    return smt::decode_plan(oracle, method, plan.design.get(), plan.masks);
  });
}

/// Fit takes over where missing answers leave the plan's own method with nothing.
inline Result decode_answered(const Plan& plan, const Samples& samples, const Lookup& lookup,
                              std::span<const Mask> answered) {
  const Peeling* const hints = std::get_if<Peeling>(&plan.method);
  const Fit* const method = std::get_if<Fit>(&plan.method);
  const bool complete = answered.size() == plan.size();
  const bool whole_table = plan.n <= limits::dense_features && plan.size() == 1U << plan.n;
  if (hints != nullptr && (plan.design || !whole_table || hints->noise > 0)) {
    Result result = decode_design(plan, *hints, lookup, answered);
    if (complete || result.status == Status::exact || result.r2 > 0) return result;
  } else if (method == nullptr && complete) {
    // No budget, so no room to probe for noise: a lookup would repeat its answers.
    Result result = transform(lookup, plan.n, Dense{}, {.tolerance = plan.options.tolerance});
    if (hints != nullptr) result.method = Method::peeling;
    return result;
  }
  Result result =
      decode_fit(in_order_of(plan, samples), method != nullptr ? *method : Fit{}, plan.options);
  result.rounds = 1;
  return result;
}

inline std::string describe_missing(const Plan& plan, const Lookup& lookup, std::size_t missing) {
  const auto first = std::ranges::find_if(plan, [&](const Mask& m) { return !lookup.has(m); });
  return "The samples lack " + std::to_string(missing) + " of the plan's " +
         std::to_string(plan.size()) + " masks; the first missing is number " +
         std::to_string(first - plan.begin()) + ", " + to_string(*first) + ".";
}

}  // namespace detail

/// Matches the samples to the plan by mask, in any order. Repeats are averaged. Samples that the
/// plan did not ask for serve as further checks. If some are missing, `advice` says how many.
template <std::same_as<Plan> P = Plan>  // a template, so that only its callers compile every method
Result decode(const P& plan, const Samples& samples) {
  if (samples.n() != plan.n) {
    throw std::invalid_argument("mobius: the samples have " + std::to_string(samples.n()) +
                                " features, but the plan has " + std::to_string(plan.n));
  }
  const detail::Lookup lookup(samples);
  std::vector<Mask> answered;
  std::ranges::copy_if(plan, std::back_inserter(answered),
                       [&](const Mask& mask) { return lookup.has(mask); });
  if (answered.empty()) {
    throw std::invalid_argument(
        "mobius: the samples have none of the plan's masks; give those of this plan, or call "
        "fit(samples)");
  }
  const std::size_t missing = plan.size() - answered.size();
  Result result = detail::decode_answered(plan, samples, lookup, answered);
  if (lookup.noise() > 0) result.noise = lookup.noise();
  if (result.status == Status::exact && (samples.size() > answered.size() || missing > 0)) {
    const std::vector<double> predictions = evaluate(result.spectrum, samples.masks());
    if (detail::largest_error(samples.values(), predictions) > result.tolerance) {
      result.status = Status::approximate;
      result.miss_rate = 1;
      result.r2 = detail::r_squared(samples.values(), predictions);
      result.advice = "Repeated or further samples contradict the spectrum. Try fit(samples).";
    }
  }
  if (missing > 0) {
    result.advice = detail::describe_missing(plan, lookup, missing);
    if (result.status != Status::exact) {
      result.advice += " Terms may be missing or wrong until those are evaluated.";
    }
  }
  return result;
}

}  // namespace mobius
