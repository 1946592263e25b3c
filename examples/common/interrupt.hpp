// Lets Ctrl-C end a run with the best result so far, and likewise SIGTERM and SIGUSR1, which mpirun
// and job schedulers send. A second signal of the same kind ends the program.
#pragma once

#include <csignal>
#include <functional>

#include <mobius/query/progress_bar.hpp>

namespace example {

inline volatile std::sig_atomic_t& interrupted() {
  static volatile std::sig_atomic_t flag = 0;
  return flag;
}

inline void catch_interrupts() {
  for (const int kind : {SIGINT, SIGTERM, SIGUSR1}) {
    static_cast<void>(std::signal(kind, [](int caught) {
      interrupted() = 1;
      static_cast<void>(std::signal(caught, SIG_DFL));
    }));
  }
}

/// For Options::progress.
inline std::function<mobius::Action(const mobius::Progress&)> bar_until_interrupt() {
  catch_interrupts();
  return [bar = mobius::progress_bar()](const mobius::Progress& progress) {
    bar(progress);
    return interrupted() != 0 ? mobius::Action::stop : mobius::Action::proceed;
  };
}

}  // namespace example
