// Which bin to solve next. Each bin waits for one solver, the cheapest solver with work goes first,
// and a bin that changes starts again from the first. So most bins are solved once they are easy.
#pragma once

#include <cstddef>
#include <optional>
#include <queue>
#include <utility>
#include <vector>

namespace mobius::detail::smt {

class Agenda {
 public:
  Agenda(std::size_t bins, std::size_t solvers) : queues_(solvers), waits_for_(bins, solvers) {}

  /// Past the last solver, the bin rests until it is scheduled again.
  void schedule(std::size_t bin, std::size_t solver) {
    if (std::exchange(waits_for_[bin], solver) == solver || solver == queues_.size()) return;
    queues_[solver].push(bin);
  }

  /// A bin and its solver. Unless it is scheduled anew, the bin then waits for the next solver.
  std::optional<std::pair<std::size_t, std::size_t>> next() {
    for (std::size_t solver = 0; solver < queues_.size(); ++solver) {
      for (std::queue<std::size_t>& queue = queues_[solver]; !queue.empty();) {
        const std::size_t bin = queue.front();
        queue.pop();
        if (waits_for_[bin] != solver) continue;
        schedule(bin, solver + 1);
        return std::pair(bin, solver);
      }
    }
    return std::nullopt;
  }

  void rest(std::size_t bin) { schedule(bin, queues_.size()); }

 private:
  std::vector<std::queue<std::size_t>> queues_;  // bins that now wait elsewhere are stale
  std::vector<std::size_t> waits_for_;           // by bin
};

}  // namespace mobius::detail::smt
