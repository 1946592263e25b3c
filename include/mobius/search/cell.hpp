// Finds the twenty or so terms that are missing inside one window, all at once: sorts them into
// bins if the survey has not, refines the bins, judges their proposals, and hunts for what is left.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include <mobius/search/bins.hpp>
#include <mobius/search/hunt.hpp>
#include <mobius/search/lattice.hpp>
#include <mobius/search/loops.hpp>
#include <mobius/search/proposals.hpp>
#include <mobius/search/refinement.hpp>
#include <mobius/search/separation.hpp>

namespace mobius::detail::searching {

/// Its parts point to its bins, so it must stay where it is made.
class Cell {
 public:
  /// `bins` has the window, and may have tests and bins from the survey.
  Cell(Scales scales, Hunt::Grounds grounds, const Population& population, Bins bins)
      : scales_(scales),
        grounds_(grounds),
        population_(population),
        bins_(std::move(bins)),
        window_id_(findings().request(bins_.window)) {
    if (!bins_.bins.empty()) begin_refining();
  }

  /// At the end: whether its terms explain the answer to the window.
  [[nodiscard]] bool succeeded() const { return succeeded_; }

  /// Requests a round, or returns true at the end.
  bool advance() {
    while (stage_ != Stage::done) {
      if (!step()) return false;
    }
    return true;
  }

 private:
  enum class Stage : std::uint8_t { starting, separating, refining, proposing, hunting, done };

  static constexpr int most_attempts = 2;
  static constexpr int most_leftovers = 3;  // hunts from the window, one after another

  [[nodiscard]] Findings& findings() const { return *scales_.findings; }

  /// Returns false if it waits for answers.
  bool step() {
    if (stage_ == Stage::starting) return start_afresh();
    if (stage_ == Stage::hunting) return hunt();
    if (stage_ == Stage::separating && separation_) {
      if (!separation_->advance()) return false;
      begin_refining();
    } else if (stage_ == Stage::refining && refinement_) {
      if (!bins_add_up()) return end_attempt(false);
      if (!refinement_->advance()) return false;
      if (refinement_->beliefs().size() != bins_.bins.size()) return end_attempt(false);
      proposals_.emplace(findings(), bins_, refinement_->beliefs(), population_);
      stage_ = Stage::proposing;
    } else if (proposals_) {
      if (!findings().answered(window_id_) || !proposals_->advance()) return false;
      if (proposals_->worthless()) return end_attempt(false);
      grounds_.priors->update();
      leads_.assign(proposals_->leads().begin(), proposals_->leads().end());
      stage_ = Stage::hunting;
    }
    return true;
  }

  /// False if the window holds terms that the bins do not, or another cell took some of theirs.
  [[nodiscard]] bool bins_add_up() const {
    if (!findings().answered(window_id_)) return true;
    Estimate rest = findings().residual(window_id_);
    for (const Bin& bin : bins_.bins) rest.subtract(bin.total);
    return findings().is_zero(rest);
  }

  bool start_afresh() {
    if (!population_.cancelling && !findings().answered(window_id_)) return false;
    bins_.tests.clear();
    bins_.bins.clear();
    if (population_.cancelling) {
      separation_.emplace(findings(), *scales_.random, bins_, population_);
      stage_ = Stage::separating;
      return true;
    }
    if (findings().open(window_id_)) bins_.add(0, findings().residual(window_id_));
    begin_refining();
    return true;
  }

  void begin_refining() {
    refinement_.emplace(scales_, bins_, population_);
    stage_ = Stage::refining;
  }

  /// Shrinks the leads, and then the window while it has a residual.
  bool hunt() {
    if (!findings().answered(leads_)) return false;
    for (const std::size_t id : std::exchange(leads_, {})) {
      if (findings().open(id)) hunts_.emplace_back(grounds_, id, *scales_.random);
    }
    drop_if(hunts_, [](Hunt& hunt) { return !hunt.advance(); });
    if (!hunts_.empty()) return false;
    if (!findings().open(window_id_)) return end_attempt(true);
    if (++leftovers_ > most_leftovers) return end_attempt(false);
    leads_.push_back(window_id_);
    return true;
  }

  bool end_attempt(bool succeeded) {
    succeeded_ = succeeded;
    population_.cancelling = population_.unit > 0;  // or else weighing would not have failed
    stage_ = succeeded || ++attempts_ == most_attempts ? Stage::done : Stage::starting;
    return true;
  }

  Scales scales_;
  Hunt::Grounds grounds_;
  Population population_;
  Bins bins_;
  std::size_t window_id_;
  Stage stage_ = Stage::starting;
  int attempts_ = 0;
  int leftovers_ = 0;
  bool succeeded_ = false;
  std::optional<Separation> separation_;
  std::optional<Refinement> refinement_;
  std::optional<Proposals> proposals_;
  std::vector<std::size_t> leads_;
  std::vector<Hunt> hunts_;
};

}  // namespace mobius::detail::searching
