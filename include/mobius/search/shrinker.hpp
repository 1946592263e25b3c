// Runs many hunts in step, and keeps them supplied with open masks that hold few missing terms.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/search/candidates.hpp>
#include <mobius/search/findings.hpp>
#include <mobius/search/hunt.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/priors.hpp>

namespace mobius::detail::searching {

class Shrinker {
 public:
  Shrinker(Findings& findings, Priors& priors, Random& random)
      : findings_(&findings),
        priors_(&priors),
        random_(&random),
        candidates_(findings, priors),
        density_(std::min(0.25, 2 / static_cast<double>(findings.n() + 1))) {}

  /// The density at which most random masks have a residual.
  [[nodiscard]] double density() const { return density_; }

  [[nodiscard]] bool probes_ran_dry() const { return density_ >= highest_density(); }

  /// Hunts in step cannot learn from each other, so their number grows only with the run: it
  /// takes about 100 rounds, and then one for every 48 queries.
  [[nodiscard]] std::size_t width() const {
    const std::size_t size = findings_->size();
    constexpr std::size_t least = 4;
    constexpr std::size_t usual = 48;
    return std::max(std::min(least + size / 64, usual), size / 1024);
  }

  [[nodiscard]] Hunt::Grounds grounds() { return {findings_, priors_, &candidates_}; }

  void set_density(double density) { density_ = std::min(density, 0.99); }

  void abandon_hunts() {
    hunts_.clear();
    probes_.clear();
  }

  /// Requests the next masks of the hunts that are under way.
  void continue_hunts() {
    std::vector<Hunt> running = std::exchange(hunts_, {});
    for (Hunt& hunt : running) hunt.read();
    // Small ones first, since the terms that they accept may end the others.
    std::vector<std::uint64_t> order;
    order.reserve(running.size());
    for (std::size_t h = 0; h < running.size(); ++h)
      order.push_back(sort_key(findings_->mask_size(running[h].id()), h));
    std::sort(order.begin(), order.end());
    for (const std::uint64_t entry : order) {
      Hunt& hunt = running[item_of(entry)];
      if (!duplicates_a_hunt(hunt.id()) && hunt.advance()) hunts_.push_back(std::move(hunt));
    }
  }

  /// Requests one round. It requests nothing only if no answer is open and probes have run dry.
  void advance() {
    do {
      read_probes();
      continue_hunts();
      start_hunts();
      probe();
    } while (findings_->waiting() == 0 && (findings_->missed_count() > 0 || !probes_.empty()));
  }

  /// Once probes have run dry, keeps scarce rounds wide with denser ones.
  void fill_round() {
    if (!probes_ran_dry() || !findings_->hurried()) return;
    Mask mask(findings_->n());
    for (std::size_t k = findings_->waiting(); k < width(); ++k) {
      const double middling = 0.35 + 0.4 * random_->uniform();
      random_->fill(mask, priors_->tree_like() ? middling : priors_->density_to_hold(middling));
      findings_->request(mask);
    }
  }

 private:
  /// From there on, the checks serve as probes.
  [[nodiscard]] double highest_density() const {
    constexpr double for_trees = 0.35;
    return priors_->tree_like() ? for_trees : std::max(0.5, priors_->density_to_hold(0.25));
  }

  void enqueue(std::size_t id) {
    queue_.push_back(sort_key(findings_->mask_size(id), id));
    std::push_heap(queue_.begin(), queue_.end(), std::greater<>());
  }

  Hunt hunt_from(std::size_t id) { return {grounds(), id, *random_}; }

  /// Whether a running hunt is after a term that this mask holds as well.
  [[nodiscard]] bool duplicates_a_hunt(std::size_t id) const {
    const Estimate& residual = findings_->residual(id);
    // Where rounding leaves a residual few digits, different terms often agree in them.
    constexpr double least_resolution = 1024;
    const double slack =
        std::min(2 * findings_->tolerance(residual), std::abs(residual.value) / least_resolution);
    return some(hunts_, [&](const Hunt& hunt) {
      const double gap = std::abs(findings_->residual(hunt.id()).value) - std::abs(residual.value);
      return (std::abs(gap) <= slack && priors_->distinctive(residual.value)) ||
             (findings_->masks().containing(hunt.features(), id / 64) & bit_at(id)) != 0;
    });
  }

  /// From the smallest open masks. Those far larger than a probe can wait: they hold many terms.
  void start_hunts() {
    for (const std::size_t id : findings_->take_missed()) enqueue(id);
    const auto n = static_cast<double>(findings_->n());
    constexpr double leeway = 1.5;
    const double largest = probes_ran_dry() ? n : leeway * density_ * n + 3;
    std::vector<std::size_t> visited;
    while (!queue_.empty() && hunts_.size() < width() && visited.size() < 8 * width() &&
           static_cast<double>(size_of(queue_.front())) <= largest) {
      const std::size_t id = item_of(queue_.front());
      while (!queue_.empty() && item_of(queue_.front()) == id) {
        std::pop_heap(queue_.begin(), queue_.end(), std::greater<>());
        queue_.pop_back();
      }
      if (!findings_->missed(id)) continue;
      if (!duplicates_a_hunt(id)) {
        Hunt hunt = hunt_from(id);
        if (hunt.advance()) hunts_.push_back(std::move(hunt));
      }
      if (findings_->missed(id)) visited.push_back(id);
    }
    for (const std::size_t id : visited) enqueue(id);
  }

  void probe() {
    Mask mask(findings_->n());
    while (!probes_ran_dry() && hunts_.size() + probes_.size() < width()) {
      random_->fill(mask, density_);
      probes_.push_back(findings_->request(mask));
    }
  }

  /// Moves the density towards the wanted share, faster while every probe comes back empty.
  void read_probes() {
    if (probes_.empty()) return;
    constexpr double wanted = 0.7;  // of the probes are open: above 1/2, as those get used twice
    double surplus = 0;
    bool any_open = false;
    for (const std::size_t id : probes_) {
      surplus += (findings_->missed(id) ? 1 : 0) - wanted;
      any_open = any_open || findings_->missed(id);
    }
    dry_probes_ = any_open ? 0 : dry_probes_ + probes_.size();
    const double gain = dry_probes_ >= 8 ? 1.0 : 0.4;
    const double odds =
        density_ / (1 - density_) * std::exp(-gain * surplus / static_cast<double>(width()));
    density_ = std::max(odds / (1 + odds), 0.5 / static_cast<double>(findings_->n() + 2));
    probes_.clear();
  }

  Findings* findings_;
  Priors* priors_;
  Random* random_;
  Candidates candidates_;
  std::vector<Hunt> hunts_;
  std::vector<std::uint64_t>
      queue_;  // a heap of the open answers by mask size, and some stale ones
  std::vector<std::size_t> probes_;
  double density_;
  std::size_t dry_probes_ = 0;
};

}  // namespace mobius::detail::searching
