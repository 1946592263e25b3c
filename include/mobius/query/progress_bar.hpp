#pragma once

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <mobius/core/options.hpp>

namespace mobius {
namespace detail {

inline std::string minutes_and_seconds(double seconds) {
  const auto whole = static_cast<std::int64_t>(std::min(seconds, 1e9));
  return std::to_string(whole / 60) + (whole % 60 < 10 ? ":0" : ":") + std::to_string(whole % 60);
}

/// One line of at most `columns` characters. The cells give way first, and then the parts on the
/// right. A method may finish below its budget, so the time left is an upper bound.
inline std::string progress_line(const Progress& progress, double queries_per_second,
                                 std::size_t columns) {
  std::vector<std::string> parts{std::to_string(progress.queries) + "/" +
                                 std::to_string(progress.budget)};
  if (queries_per_second > 0) {
    const bool slow = queries_per_second < 1;
    const auto rate = static_cast<std::int64_t>(queries_per_second * (slow ? 3600 : 1));
    const auto left = static_cast<double>(progress.budget - progress.queries);
    parts.push_back(std::to_string(rate) + (slow ? "/h" : "/s"));
    parts.push_back("at most " + minutes_and_seconds(left / queries_per_second) + " left");
  }
  parts.emplace_back(progress.phase);
  std::string text;
  for (const std::string& part : parts) {
    const std::string longer = text.empty() ? part : std::string(text).append("  ").append(part);
    if (longer.size() > columns) break;
    text = longer;
  }

  constexpr std::size_t most_cells = 20;
  constexpr std::size_t least_cells = 5;  // fewer show too little
  constexpr std::size_t frame = 3;        // two brackets and a space
  if (text.size() + frame + least_cells > columns) return text;
  const std::size_t cells = std::min(most_cells, columns - text.size() - frame);
  std::string bar(cells * static_cast<std::size_t>(progress.queries) /
                      static_cast<std::size_t>(std::max<std::int64_t>(progress.budget, 1)),
                  '#');
  bar.resize(cells, '.');
  return "[" + bar + "] " + text;
}

/// Without the last column, since some terminals wrap as soon as it is written.
inline std::size_t usable_columns(int terminal) {
  constexpr std::size_t customary = 80;
  ::winsize size{};
  const bool known = ::ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
  return (known ? size.ws_col : customary) - 1;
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
      draw(progress_line(progress, seconds > 0 ? answered / seconds : 0,
                         usable_columns(STDERR_FILENO)));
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

  /// Spaces cover the line before, since not every terminal knows the escape that clears it.
  void draw(std::string line) {
    const std::size_t covered = std::min(shown_, usable_columns(STDERR_FILENO));
    shown_ = line.size();
    line.resize(std::max(shown_, covered), ' ');
    static_cast<void>(std::fprintf(stderr, "\r%s%s", line.c_str(), shown_ == 0 ? "\r" : ""));
  }

  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
  std::optional<Start> start_;
  Clock::time_point drawn_;
  std::size_t shown_ = 0;  // characters
};

}  // namespace detail

/// For Options::progress: a bar on stderr, with the rate and the time left. It prints nothing when
/// stderr is not a terminal.
inline std::function<Action(const Progress&)> progress_bar() {
  return detail::ProgressBar();
}

}  // namespace mobius
