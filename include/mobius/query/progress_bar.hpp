#pragma once

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>

#include <mobius/core/options.hpp>

namespace mobius {
namespace detail {

inline std::string minutes_and_seconds(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::min(seconds, 1e9));
  return std::to_string(whole / 60) + (whole % 60 < 10 ? ":0" : ":") + std::to_string(whole % 60);
}

/// One line of the bar. A method may finish below its budget, so the time left is an upper bound.
inline std::string progress_line(const Progress& progress, double queries_per_second) {
  constexpr std::int64_t width = 20;
  const std::int64_t filled = width * progress.queries / std::max<std::int64_t>(progress.budget, 1);
  std::string line = "[";
  for (std::int64_t cell = 0; cell < width; ++cell) line += cell < filled ? '#' : '.';
  line += "] " + std::to_string(progress.queries) + "/" + std::to_string(progress.budget) + "  ";
  if (queries_per_second > 0) {
    const bool slow = queries_per_second < 1;
    const auto rate = static_cast<std::int64_t>(queries_per_second * (slow ? 3600 : 1));
    const auto left = static_cast<double>(progress.budget - progress.queries);
    line += std::to_string(rate) + (slow ? "/h" : "/s") + "  at most " +
            minutes_and_seconds(left / queries_per_second) + " left  ";
  }
  return line.append(progress.phase);
}

class ProgressBar {
 public:
  Action operator()(const Progress& progress) {
    if (!terminal_) return Action::proceed;
    const Clock::time_point now = Clock::now();
    if (progress.finished) {
      start_.reset();
      draw("");
      return Action::proceed;
    }
    // The rate counts from the first paid answer, since replayed ones took no time.
    if (!start_ || start_->queries == 0) start_ = {now, progress.queries};
    if (now - drawn_ >= redraw_interval) {
      const double seconds = std::chrono::duration<double>(now - start_->time).count();
      const auto answered = static_cast<double>(progress.queries - start_->queries);
      draw(progress_line(progress, seconds > 0 ? answered / seconds : 0));
      drawn_ = now;
    }
    return Action::proceed;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr std::chrono::milliseconds redraw_interval{100};
  struct Start {
    Clock::time_point time;
    std::int64_t queries;
  };

  static void draw(const std::string& line) {
    static_cast<void>(std::fputs(("\r" + line + "\x1b[K").c_str(), stderr));
  }

  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  std::optional<Start> start_;
  Clock::time_point drawn_;
};

}  // namespace detail

/// For Options::progress: a bar on stderr, with the rate and the time left. It prints nothing when
/// stderr is not a terminal.
inline std::function<Action(const Progress&)> progress_bar() {
  return detail::ProgressBar();
}

}  // namespace mobius
