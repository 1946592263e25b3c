// Lets Ctrl-C end a run with the best result so far. A second Ctrl-C ends the program.
#pragma once

#include <csignal>
#include <functional>

#include <mobius/query/progress_bar.hpp>

namespace example {

inline volatile std::sig_atomic_t& interrupted() {
  static volatile std::sig_atomic_t flag = 0;
  return flag;
}

/// For Options::progress.
inline std::function<mobius::Action(const mobius::Progress&)> bar_until_interrupt() {
  static_cast<void>(std::signal(SIGINT, [](int) {
    interrupted() = 1;
    static_cast<void>(std::signal(SIGINT, SIG_DFL));
  }));
  return [bar = mobius::progress_bar()](const mobius::Progress& progress) {
    bar(progress);
    return interrupted() != 0 ? mobius::Action::stop : mobius::Action::proceed;
  };
}

}  // namespace example
