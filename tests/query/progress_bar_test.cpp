#include <mobius/query/progress_bar.hpp>

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <stdexcept>
#include <string>

#include <catch2/catch_test_macros.hpp>

#include <mobius/dense/dense.hpp>

namespace {

/// All that `action` writes to stderr, when that is a terminal of so many columns.
template <class Action>
std::string terminal_output(unsigned short columns, Action action) {
  const int screen = ::posix_openpt(O_RDWR | O_NOCTTY);
  if (screen < 0 || ::grantpt(screen) != 0 || ::unlockpt(screen) != 0) SKIP("no pseudo-terminal");
  const int terminal = ::open(::ptsname(screen), O_WRONLY | O_NOCTTY);
  const ::winsize size{24, columns, 0, 0};
  REQUIRE(::ioctl(terminal, TIOCSWINSZ, &size) == 0);
  const int usual = ::dup(STDERR_FILENO);
  ::dup2(terminal, STDERR_FILENO);
  action();
  ::dup2(usual, STDERR_FILENO);
  ::close(usual);
  ::close(terminal);
  std::string output;
  std::array<char, 256> block{};
  for (::ssize_t got = 0; (got = ::read(screen, block.data(), block.size())) > 0;) {
    output.append(block.data(), static_cast<std::size_t>(got));
  }
  ::close(screen);
  return output;
}

}  // namespace

TEST_CASE("The progress bar shows the rate and the time left, as far as they fit") {
  using mobius::detail::progress_line;
  const mobius::Progress progress{250, 1000, "asking"};
  CHECK(progress_line(progress, 10, 79) ==
        "[#####...............] 250/1000  10/s  at most 1:15 left  asking");
  CHECK(progress_line(progress, 10, 52) == "[##......] 250/1000  10/s  at most 1:15 left  asking");
  CHECK(progress_line(progress, 10, 15) == "250/1000  10/s");
  CHECK(progress_line({0, 10, "asking"}, 0.5, 79).find("1800/h") != std::string::npos);
  for (std::size_t columns = 0; columns < 80; ++columns) {
    CHECK(progress_line(progress, 10, columns).size() <= columns);
  }
}

TEST_CASE("The bar needs no escapes, never wraps, and is gone after an exception") {
  constexpr std::size_t columns = 30;
  const auto f = [](const mobius::Mask& m) { return m[2] ? throw std::domain_error("") : 1.0; };
  const std::string output = terminal_output(columns, [&] {
    CHECK_THROWS_AS(mobius::transform(f, 4, mobius::Dense{}, {.progress = mobius::progress_bar()}),
                    std::domain_error);
  });
  CHECK(output.find("/16") != std::string::npos);
  std::string line(columns, ' ');
  std::size_t cursor = 0;
  for (const char c : output) {
    REQUIRE((c == '\r' || (c >= ' ' && cursor + 1 < columns)));
    if (c != '\r') line[cursor] = c;
    cursor = c == '\r' ? 0 : cursor + 1;
  }
  CHECK(line == std::string(columns, ' '));
  CHECK(cursor == 0);
}
