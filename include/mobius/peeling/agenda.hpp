// Which bin the peeling decoder looks at next. Each bin waits at one level of effort, the cheapest
// level with work goes first, and a bin that changes starts again from the cheapest. So most bins
// are solved only when they have become easy.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace mobius::detail::smt {

enum class Effort : std::uint8_t {
  single,   ///< is it empty, or one term?
  few,      ///< subset sums of up to 4 values; under noise, a longer search for one term
  several,  ///< up to 6 values
  guess,    ///< peel terms that are likely but not certain
  many,     ///< up to 8 values
  pursuit,
  none,
};

class Agenda {
 public:
  struct Task {
    std::size_t bin;
    Effort effort;
  };

  explicit Agenda(std::size_t bins)
      : waits_at_(bins, Effort::none), costly_left_(patience + costly_per_bin * bins) {}

  [[nodiscard]] bool is_waiting(std::size_t bin) const { return waits_at_[bin] != Effort::none; }

  void schedule(std::size_t bin, Effort effort) {
    if (waits_at_[bin] == effort) return;
    waits_at_[bin] = effort;
    queues_[static_cast<std::size_t>(effort)].bins.push_back(bin);
  }

  std::optional<Task> next() {
    for (std::size_t level = 0; level < queues_.size(); ++level) {
      Queue& queue = queues_[level];
      const auto effort = static_cast<Effort>(level);
      while (queue.next < queue.bins.size()) {
        const std::size_t bin = queue.bins[queue.next++];
        if (waits_at_[bin] != effort) continue;
        waits_at_[bin] = Effort::none;
        if (effort < Effort::many) return Task{bin, effort};
        if (queue.failures >= patience || costly_left_ == 0) continue;
        --costly_left_;
        return Task{bin, effort};
      }
    }
    return std::nullopt;
  }

  void record(Effort effort, bool succeeded) {
    int& failures = queues_[static_cast<std::size_t>(effort)].failures;
    failures = succeeded ? 0 : failures + 1;
  }

 private:
  // A costly effort that fails this often in a row is given up: the design is overloaded.
  static constexpr int patience = 128;
  // Nor may they go on for ever with a few successes. Runs that succeed need one or two a bin.
  static constexpr std::size_t costly_per_bin = 8;

  struct Queue {
    std::vector<std::size_t> bins;  // those that now wait at another effort are stale
    std::size_t next = 0;
    int failures = 0;  // in a row
  };

  std::array<Queue, static_cast<std::size_t>(Effort::none)> queues_{};
  std::vector<Effort> waits_at_;
  std::size_t costly_left_;
};

}  // namespace mobius::detail::smt
