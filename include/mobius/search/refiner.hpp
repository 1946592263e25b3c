// The fast way to terms that are unrelated to each other: survey them, cut the bins into cells of
// about twenty, and solve each cell once the cells inside its window are done.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <mobius/search/cell.hpp>
#include <mobius/search/survey.hpp>

namespace mobius::detail::searching {

class Refiner {
 public:
  Refiner(Hunt::Grounds grounds, Random& random, double degree, std::size_t most_terms)
      : grounds_(grounds),
        random_(&random),
        survey_(*grounds.findings, random, degree, most_terms),
        terms_before_(grounds.findings->terms().size()),
        habits_(grounds.findings->n()) {}

  /// Whether the survey found more terms than the search may keep.
  [[nodiscard]] bool overflowed() const { return survey_.overflowed(); }

  /// The terms that the survey has seen and no cell has found yet.
  [[nodiscard]] double missing_terms() const {
    const double share = plans_.empty() ? 0
                                        : static_cast<double>(succeeded_ + failed_) /
                                              static_cast<double>(plans_.size());
    return survey_.expected_terms() * (1 - share);
  }

  /// Requests a round, or returns true at the end.
  bool advance() {
    if (!surveyed_) {
      if (!survey_.advance()) return false;
      surveyed_ = true;
      if (overflowed()) return true;
      plan();
    }
    const std::span<const FoundTerm> terms = grounds_.findings->terms();
    for (; learnt_ < terms.size(); ++learnt_) habits_.learn(terms[learnt_].features);
    const double width = grounds_.findings->width_for(rounds_ahead());
    for (std::size_t c = 0; c < running_.size() || start_cell();) {
      const std::size_t cells = running_.size() + ready_.size() - started_;
      width_ = width / static_cast<double>(std::min(cells, most_running));
      if (!running_[c].cell->advance()) {
        ++c;
        continue;
      }
      ++(running_[c].cell->succeeded() ? succeeded_ : failed_);
      for (const std::size_t above : plans_[running_[c].plan].above) {
        if (--plans_[above].waits_for == 0) ready_.push_back(above);
      }
      running_.erase(running_.begin() + static_cast<std::ptrdiff_t>(c));
    }
    // A cell that fails has met terms that cancel. They would defeat the cells above it as well.
    return running_.empty() || failed_ > 0;
  }

 private:
  static constexpr std::size_t most_running = 64;  // bounds the memory; rounds are large enough

  struct Plan {
    std::uint64_t window = 0;  // a label
    std::size_t first = 0;     // of the survey's entries
    std::size_t last = 0;
    std::size_t waits_for = 0;
    std::vector<std::size_t> above{};
    std::size_t height = 1;  // the longest chain of cells that wait for each other, from this one
  };

  struct Running {
    std::size_t plan = 0;
    std::unique_ptr<Cell> cell{};
  };

  void plan() {
    const std::span<const Survey::Entry> entries = survey_.entries();
    // About what one subset sum can take, since the cuts leave cells three quarters full.
    const Population& population = survey_.population();
    const double cell_size = population.unit > 0 && !population.cancelling ? 27 : 22;
    std::vector<double> loads = survey_.loads();
    for (double& load : loads) load /= cell_size;
    cut(loads, 0, entries.size(), 0);
    std::vector<std::size_t> plan_of_entry;
    for (std::size_t p = 0; p < plans_.size(); ++p) plan_of_entry.resize(plans_[p].last, p);
    for (std::size_t p = 0; p < plans_.size(); ++p) {
      const auto depend = [&](std::size_t entry) {
        std::vector<std::size_t>& above = plans_[plan_of_entry[entry]].above;
        if (entry >= plans_[p].first || (!above.empty() && above.back() == p)) return;
        above.push_back(p);
        ++plans_[p].waits_for;
      };
      survey_.for_each_below(plans_[p].window, 0, entries.size(), depend);
      if (plans_[p].waits_for == 0) ready_.push_back(p);
    }
    for (std::size_t p = plans_.size(); p-- > 0;) {
      for (const std::size_t above : plans_[p].above)
        plans_[p].height = std::max(plans_[p].height, plans_[above].height + 1);
    }
  }

  /// Cuts a range of entries that agree on the tests before t.
  void cut(std::span<const double> loads, std::size_t first, std::size_t last, std::size_t t) {
    const std::span<const double> range = loads.subspan(first, last - first);
    if (range.size() > 1 && std::accumulate(range.begin(), range.end(), 0.0) > 1.001) {
      const std::size_t middle = survey_.first_hit(first, last, t);
      cut(loads, first, middle, t + 1);
      cut(loads, middle, last, t + 1);
    } else if (first < last) {
      Plan& plan = plans_.emplace_back(Plan{.first = first, .last = last});
      for (std::size_t j = first; j < last; ++j) plan.window |= survey_.entries()[j].label;
    }
  }

  /// Along the longest chain of cells that is left.
  [[nodiscard]] double rounds_ahead() const {
    std::size_t height = 1;
    for (const Running& cell : running_) height = std::max(height, plans_[cell.plan].height);
    const double rounds_a_cell = survey_.population().cancelling ? 90 : 45;
    return rounds_a_cell * static_cast<double>(height);
  }

  /// The survey's view, corrected by the latest terms that cells have found.
  [[nodiscard]] Population population() const {
    constexpr std::size_t remembered = 64;
    constexpr double trust = 3;  // the survey's degree counts as this many terms
    Population population = survey_.population();
    const std::span<const FoundTerm> terms = grounds_.findings->terms();
    const std::size_t count = std::min(remembered, terms.size() - terms_before_);
    double sum = trust * population.degree;
    for (const FoundTerm& term : terms.last(count))
      sum += static_cast<double>(term.features.size());
    population.degree = sum / (trust + static_cast<double>(count));
    population.related = grounds_.priors->singles() > 0;
    return population;
  }

  bool start_cell() {
    if (started_ == ready_.size() || running_.size() == most_running) return false;
    const std::size_t p = ready_[started_++];
    const Population population = this->population();
    Bins bins{.window = survey_.mask_of_label(plans_[p].window)};
    if (!population.cancelling) {
      bins.tests.assign(survey_.tests().begin(), survey_.tests().end());
      for (std::size_t j = plans_[p].first; j < plans_[p].last; ++j) {
        std::uint64_t label = 0;
        for (std::size_t t = 0; t < bins.tests.size(); ++t) {
          label |= (survey_.entries()[j].label & Survey::bit_of_test(t)) != 0 ? bit_at(t) : 0;
        }
        bins.add(label, survey_.entries()[j].total);
      }
    }
    const Scales scales{grounds_.findings, random_, &sums_, &habits_, &width_, population.unit};
    running_.push_back({p, std::make_unique<Cell>(scales, grounds_, population, std::move(bins))});
    return true;
  }

  Hunt::Grounds grounds_;
  Random* random_;
  Survey survey_;
  std::size_t terms_before_;
  bool surveyed_ = false;
  SubsetSums sums_;
  Habits habits_;
  std::size_t learnt_ = 0;  // terms
  double width_ = 0;
  std::vector<Plan> plans_;
  std::vector<std::size_t> ready_;  // plans, in the order in which they became so
  std::size_t started_ = 0;
  std::vector<Running> running_;
  std::size_t succeeded_ = 0;
  std::size_t failed_ = 0;
};

}  // namespace mobius::detail::searching
