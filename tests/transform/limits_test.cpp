#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <functional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <mobius/mobius.hpp>

namespace {

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
constexpr bool sanitized = true;
#elif defined(__clang__)
constexpr bool sanitized = __has_feature(address_sanitizer) || __has_feature(thread_sanitizer);
#else
constexpr bool sanitized = false;
#endif

/// Whether `attempt`, in a process capped at 1 GiB, is refused with a message that has `word`.
bool refused_under_cap(const std::function<void()>& attempt, std::string_view word) {
  const pid_t child = fork();
  if (child == 0) {
    const rlimit cap{1U << 30, 1U << 30};
    if (setrlimit(RLIMIT_AS, &cap) != 0) _exit(2);
    try {
      attempt();
    } catch (const std::invalid_argument& error) {
      _exit(std::string_view(error.what()).find(word) == std::string_view::npos ? 3 : 0);
    } catch (...) {
      _exit(4);
    }
    _exit(1);
  }
  int status = -1;
  return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

TEST_CASE("Input past a limit is refused before it is allocated") {
  if (sanitized) SKIP("sanitizers need more address space than the cap");
  using mobius::Peeling;
  constexpr std::int64_t huge = std::int64_t{1} << 40;
  const auto f = [](const mobius::Mask&) -> double { throw std::logic_error("called"); };
  mobius::Spectrum deep(2000);
  deep.add(mobius::Mask::full(2000).features(), 1);
  const std::vector<std::function<void()>> attempts{
      [&] { mobius::transform(f, huge); },
      [&] { mobius::transform(f, huge, mobius::Search{}); },
      [&] { mobius::transform(f, 100, {.budget = huge}); },
      [&] { mobius::transform(f, 100, {.threads = huge}); },
      [&] { mobius::transform(f, 60, mobius::Dense{}); },
      [&] { mobius::transform(f, 100, Peeling{.sparsity = huge}); },
      [&] { mobius::transform(f, 1'000'000, Peeling{.sparsity = 1'000'000}); },
      [&] { mobius::transform(f, 100, mobius::Fit{.max_terms = huge}); },
      [&] { mobius::plan(40, mobius::Dense{}); },
      [&] { mobius::plan(26, mobius::Dense{}); },
      [&] { mobius::plan(100'000, Peeling{.sparsity = 100}); },
      [&] { mobius::plan(1000, mobius::Fit{}, {.budget = 500'000'000}); },
      [&] { mobius::interactions(deep, mobius::Index::sii, 4); },
  };
  for (std::size_t i = 0; i < attempts.size(); ++i) {
    CAPTURE(i);
    CHECK(refused_under_cap(attempts[i], "limit"));
  }
}
