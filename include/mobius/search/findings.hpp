// The state of a search: every answer, the terms found, and the residual f - (terms) on each mask.
//
// Each term has an anchor, the answer to the mask that holds exactly its features, and takes the
// value that leaves no residual there. So a wrong term does no lasting harm: once the terms inside
// it are found, its anchor brings its value back to 0. A term that came without an anchor gets one
// if a hunt ends on it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/hash_index.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/query/oracle.hpp>
#include <mobius/search/estimate.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/mask_table.hpp>

namespace mobius::detail::searching {

struct FoundTerm {
  Features features{};  ///< ascending
  Estimate estimate{};
  std::size_t anchor = 0;
  bool alive = false;  ///< false once its value has returned to 0
};

/// In half precision, the largest answer is given this many times the error of the smallest.
inline constexpr double half_error_range = 64;

class Findings {
 public:
  explicit Findings(Oracle& oracle) : oracle_(&oracle), masks_(oracle.n()) {}

  [[nodiscard]] const Oracle& oracle() const { return *oracle_; }
  [[nodiscard]] std::size_t n() const { return oracle_->n(); }
  [[nodiscard]] const MaskTable& masks() const { return masks_; }

  /// Answers are numbered in the order of their requests.
  [[nodiscard]] std::size_t size() const { return answers_.size(); }
  [[nodiscard]] bool answered(std::size_t id) const { return id < size(); }
  [[nodiscard]] bool answered(std::span<const std::size_t> ids) const {
    return every(ids, [&](std::size_t id) { return answered(id); });
  }
  [[nodiscard]] std::size_t waiting() const { return requests_.size(); }
  [[nodiscard]] double answer(std::size_t id) const { return answers_[id].value; }
  [[nodiscard]] std::size_t mask_size(std::size_t id) const { return answers_[id].size; }
  [[nodiscard]] const Estimate& residual(std::size_t id) const { return residuals_[id]; }

  /// Whether rounds have been so small that it is worth some queries to make them larger. The aim
  /// is at most 200 rounds, and one more for every 25 queries.
  [[nodiscard]] bool hurried() const { return rounds_ > 100 + size() / 30; }

  /// The size that the next rounds need in order to stay within that aim, if there are this many.
  [[nodiscard]] double width_for(double rounds) const {
    constexpr double granted = 165;  // these two leave room for the checks, and for mishaps
    constexpr double width = 27;
    const double spare =
        granted + static_cast<double>(size()) / width - static_cast<double>(rounds_);
    return width * std::max(1 - spare / rounds, 0.0);
  }

  /// An answer is open while the terms found do not reproduce it.
  [[nodiscard]] bool open(std::size_t id) const { return (open_[id / 64] & bit_at(id)) != 0; }
  [[nodiscard]] std::span<const std::uint64_t> open_words() const { return open_; }

  /// An open answer is worth a hunt if it is off by more than the margin, in units of its
  /// tolerance. Terms that have sunk into the rounding add up, and leave no single one to find.
  [[nodiscard]] bool missed(std::size_t id) const { return answers_[id].missed; }
  [[nodiscard]] std::size_t missed_count() const { return missed_count_; }

  /// Dead terms keep their places, so that positions are stable.
  [[nodiscard]] std::span<const FoundTerm> terms() const { return terms_; }
  [[nodiscard]] std::size_t term_count() const { return alive_; }
  /// Grows whenever a term is added, changed or dropped.
  [[nodiscard]] std::size_t changes() const { return changes_; }
  [[nodiscard]] bool is_anchor(std::size_t id) const {
    return answers_[id].term != none && terms_[answers_[id].term].alive;
  }

  /// The rounding error allowed in one answer, and in a sum of answers.
  [[nodiscard]] double tolerance() const { return tolerance_; }
  [[nodiscard]] double tolerance(const Estimate& estimate) const {
    // One answer's tolerance is at least 14 standard deviations of its error. Half of that is safe.
    return tolerance_ * std::clamp(estimate.amplification() / 2, 1.0, most_widening);
  }

  [[nodiscard]] bool is_zero(const Estimate& estimate) const {
    const double size = std::abs(estimate.value);
    return size <= tolerance_ ||
           (size <= most_widening * tolerance_ && size <= tolerance(estimate));
  }

  /// The number of the mask's answer, if it has one.
  [[nodiscard]] std::optional<std::size_t> find(const Mask& mask) const {
    const auto id = keys_.find(fingerprint(mask.words()));
    return id && answered(*id) ? id : std::nullopt;
  }

  /// The number that the mask's answer has, or will have after the next `flush`.
  std::size_t request(const Mask& mask) {
    const auto [id, is_new] = keys_.insert(fingerprint(mask.words()));
    if (is_new) requests_.push_back(mask);
    return id;
  }
  std::size_t request(std::span<const int> features) { return request(mask_of(n(), features)); }

  /// Asks for the first `most` requests in one round. False if some went without an answer, which
  /// ends the search.
  bool flush(std::size_t most) {
    const std::span<const Mask> masks = std::span(requests_).first(std::min(most, waiting()));
    const std::vector<double> values = oracle_->ask(masks);
    ++rounds_;
    const std::size_t first = size();
    masks_.append(masks.first(values.size()));
    open_.resize(masks_.words());
    for (std::size_t i = 0; i < values.size(); ++i) {
      answers_.push_back({.value = values[i], .size = masks[i].count()});
      residuals_.push_back(Estimate::of_answer(values[i], first + i, size_of_error(values[i])));
    }
    for (const FoundTerm& term : terms_) {
      if (!term.alive) continue;
      masks_.for_each_containing(term.features, first,
                                 [&](std::size_t id) { residuals_[id].subtract(term.estimate); });
    }
    for (std::size_t id = first; id < size(); ++id) review(id);
    const bool complete = values.size() == waiting();
    requests_.clear();
    return complete;
  }

  /// Makes the residual of an answer a term. `features` are those of its mask.
  void accept(std::size_t id, Features features) {
    if (answers_[id].term == none) {
      std::sort(features.begin(), features.end());
      answers_[id].term = place_of(std::move(features));
      terms_[answers_[id].term].anchor = id;
    }
    solve(terms_[answers_[id].term]);
    solve_disturbed();
  }

  /// Adds a term whose value is known without rounding, and which so needs no anchor.
  void add_exact(Features features, double value) {
    FoundTerm& term = terms_[place_of(std::move(features))];
    const Estimate step{.value = value};
    const bool alive = !negligible(difference(step, term.estimate.negated()));
    change(term, alive ? step : term.estimate.negated(), alive);
    solve_disturbed();
  }

  /// Drops the terms that the new tolerance counts as rounding, and judges every answer anew.
  void set_tolerance(double tolerance, double margin = 1) {
    tolerance_ = tolerance;
    margin_ = margin;
    overlooked_ = 0;
    for (FoundTerm& term : terms_) {
      if (term.alive && negligible(term.estimate)) change(term, term.estimate.negated(), false);
    }
    for (std::size_t id = 0; id < size(); ++id) review(id);
    solve_disturbed();
  }

  /// The tolerance that the answers need, which exceeds one answer's where errors add up.
  [[nodiscard]] double tolerance_used() const {
    double largest = tolerance_;
    for (std::size_t id = 0; id < size(); ++id) {
      if (!missed(id)) largest = std::max(largest, std::abs(residuals_[id].value));
    }
    return largest;
  }

  /// From now on, no residual up to this size is missed, until the tolerance changes.
  void overlook(double size) { overlooked_ = size; }

  /// The answers that have come to be missed since the last call. Some may no longer be.
  std::vector<std::size_t> take_missed() { return std::exchange(newly_missed_, {}); }

  [[nodiscard]] Spectrum spectrum() const {
    Spectrum found(n());
    for (const FoundTerm& term : terms_) {
      if (term.alive) found.add(term.features, term.estimate.value);
    }
    return found;
  }

 private:
  static constexpr double most_widening = 0x1p20;  // of the tolerance; far more than sums need
  static constexpr std::size_t none = ~std::size_t{0};
  struct Answer {
    double value = 0;
    std::size_t size = 0;
    std::size_t term = none;  // the one that it anchors
    bool missed = false;
  };

  /// Half precision is too coarse to give small answers the error of the largest.
  [[nodiscard]] double size_of_error(double value) const {
    const Precision& precision = oracle_->precision();
    if (value == 0 || !precision.fits_half() || oracle_->options().tolerance) return 1;
    return std::max(1.0, half_error_range * std::abs(value) / precision.magnitude());
  }

  /// Stricter than the test for an open answer, so that dropping a term never opens its anchor.
  [[nodiscard]] bool negligible(const Estimate& estimate) const {
    return std::abs(estimate.value) <= 0.9 * tolerance(estimate);
  }

  /// The position of the term with these ascending features, which is made if there is none.
  std::size_t place_of(Features features) {
    const std::uint64_t hash = hash_features(features);
    const auto same = [&](std::size_t place) { return terms_[place].features == features; };
    if (const auto place = places_.find(hash, same)) return *place;
    places_.insert(hash, terms_.size());
    terms_.push_back({.features = std::move(features)});
    return terms_.size() - 1;
  }

  void review(std::size_t id) {
    const bool now_open = !is_zero(residuals_[id]);
    if (now_open != open(id)) {
      open_[id / 64] ^= bit_at(id);
      if (now_open && is_anchor(id)) disturbed_.push_back(id);
    }
    const double size = std::abs(residuals_[id].value);
    const bool now_missed = now_open && size > overlooked_ &&
                            (margin_ == 1 || size > margin_ * tolerance(residuals_[id]));
    if (std::exchange(answers_[id].missed, now_missed) == now_missed) return;
    missed_count_ = now_missed ? missed_count_ + 1 : missed_count_ - 1;
    if (now_missed && !is_anchor(id)) newly_missed_.push_back(id);
  }

  void change(FoundTerm& term, Estimate step, bool alive) {
    alive_ = alive_ - (term.alive ? 1 : 0) + (alive ? 1 : 0);
    term.alive = alive;
    ++changes_;
    term.estimate.subtract(step.negated());
    require_no_overflow(term.estimate.value);
    masks_.for_each_containing(term.features, 0, [&](std::size_t id) {
      residuals_[id].subtract(step);
      review(id);
    });
  }

  void solve(FoundTerm& term) {
    Estimate solved = term.estimate;
    solved.subtract(residuals_[term.anchor].negated());
    const bool alive = !negligible(solved);
    change(term, alive ? residuals_[term.anchor] : term.estimate.negated(), alive);
  }

  /// Smallest first, because a term disturbs only the anchors that contain it.
  void solve_disturbed() {
    while (!disturbed_.empty()) {
      const auto smallest = std::min_element(
          disturbed_.begin(), disturbed_.end(),
          [&](std::size_t a, std::size_t b) { return mask_size(a) < mask_size(b); });
      const std::size_t id = std::exchange(*smallest, disturbed_.back());
      disturbed_.pop_back();
      if (open(id)) solve(terms_[answers_[id].term]);
    }
  }

  Oracle* oracle_;
  double tolerance_ = 0;
  double margin_ = 1;
  double overlooked_ = 0;
  std::size_t rounds_ = 0;
  FingerprintSet keys_;
  std::vector<Mask> requests_;
  MaskTable masks_;
  std::vector<Answer> answers_;
  std::vector<Estimate> residuals_;
  std::vector<std::uint64_t> open_;
  std::size_t missed_count_ = 0;
  std::vector<std::size_t> newly_missed_;
  std::vector<std::size_t> disturbed_;  // open anchors
  std::vector<FoundTerm> terms_;
  HashIndex places_;
  std::size_t alive_ = 0;
  std::size_t changes_ = 0;
};

}  // namespace mobius::detail::searching
