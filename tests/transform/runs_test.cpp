// What the query layer promises, through every method.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <filesystem>
#include <map>
#include <numeric>
#include <stdexcept>
#include <thread>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/mobius.hpp>

#include "support/compare.hpp"
#include "support/methods.hpp"
#include "support/scratch.hpp"
#include "support/synthetic.hpp"

using mobius::Mask;
using mobius::Options;
using mobius::Result;

namespace {

struct EveryMethod {
  static constexpr std::size_t n = 11;
  static constexpr int most_journal_probes = 5;
  mobius::Spectrum truth = support::low_degree(n, 12, 2, 1);
  std::vector<support::NamedMethod> methods =
      support::all_methods(n, {.sparsity = 12, .max_degree = 2});
  support::Scratch scratch;

  /// Sparse or not, since methods take different paths for the two.
  [[nodiscard]] support::Function function(bool sparse) const {
    return [this, sparse](const Mask& m) { return sparse ? truth(m) : std::tanh(truth(m)); };
  }

  static Options options_for(const support::NamedMethod& method) {
    if (method.name == "Dense" || method.name == "Peeling") return {};
    return {.budget = 500};
  }
};

Result without_replays(Result result) {
  result.replayed = 0;
  return result;
}

}  // namespace

TEST_CASE_METHOD(EveryMethod, "Calls equal queries and stay in budget, or no call is made") {
  const std::int64_t budget = GENERATE(1, 2, 3, 17, 100, 400, 2047, 2048);
  const support::Function f = function(GENERATE(true, false));
  constexpr int most_noise_probes = 16;
  for (const support::NamedMethod& method : methods) {
    CAPTURE(method.name, budget);
    std::map<std::uint64_t, int> asked;
    std::int64_t calls = 0;
    const auto counted = [&](const Mask& mask) {
      return ++calls, ++asked[mask.words()[0]], f(mask);
    };
    try {
      const Result result = method.run(counted, n, {.budget = budget});
      CHECK(result.queries == calls);
      CHECK(calls <= budget);
      CHECK(calls - std::ssize(asked) <= most_noise_probes);
      CHECK(std::isfinite(result.r2));
    } catch (const std::invalid_argument& error) {
      CHECK(calls == 0);
      CHECK_THAT(error.what(), Catch::Matchers::ContainsSubstring("at least"));
    }
  }
}

TEST_CASE_METHOD(EveryMethod, "Threads and batch sizes change no bit of the result") {
  const support::Function f = function(GENERATE(true, false));
  for (const support::NamedMethod& method : methods) {
    CAPTURE(method.name);
    Options options = options_for(method);
    const Result alone = method.run(f, n, options);
    options.threads = 8;
    CHECK(method.run(f, n, options) == alone);
  }
  const auto batch = [&](std::span<const Mask> masks, std::span<double> out) {
    std::transform(masks.begin(), masks.end(), out.begin(), f);
  };
  CHECK(mobius::transform(batch, n, {.budget = 500, .max_batch = 1}) ==
        mobius::transform(batch, n, {.budget = 500, .threads = 3, .max_batch = 1000}));
}

TEST_CASE_METHOD(EveryMethod, "A stop at any moment returns at once with a usable result") {
  const std::int64_t stop_at = GENERATE(0, 1, 5, 40, 200);
  const support::Function f = function(GENERATE(true, false));
  for (const support::NamedMethod& method : methods) {
    CAPTURE(method.name, stop_at);
    Options options = options_for(method);
    options.progress = [&](const mobius::Progress& progress) {
      return progress.queries >= stop_at ? mobius::Action::stop : mobius::Action::proceed;
    };
    const Result result = method.run(f, n, options);
    CHECK(result.status == mobius::Status::approximate);
    CHECK(result.stop == mobius::Stop::requested);
    CHECK(result.queries <= std::max<std::int64_t>(stop_at, 1));
    CHECK(result.spectrum.n() == n);
    CHECK(std::isfinite(result.r2));
  }
}

TEST_CASE_METHOD(EveryMethod, "A NaN is an error with every method") {
  const auto f = [&](const Mask& mask) { return mask.count() == n ? std::nan("") : truth(mask); };
  for (const support::NamedMethod& method : methods) {
    CAPTURE(method.name);
    CHECK_THROWS_AS(method.run(f, n, options_for(method)), mobius::AnswerError);
  }
}

TEST_CASE_METHOD(EveryMethod, "After an exception on the last call but one, a rerun pays for two") {
  const support::Function f = function(GENERATE(true, false));
  for (const support::NamedMethod& method : methods) {
    CAPTURE(method.name);
    Options options = options_for(method);
    const Result whole = method.run(f, n, options);
    options.journal = scratch / method.name;
    std::int64_t calls = 0;
    const auto failing = [&](const Mask& mask) {
      return ++calls == whole.queries - 1 ? throw std::domain_error("out of credit") : f(mask);
    };
    CHECK_THROWS_AS(method.run(failing, n, options), std::domain_error);
    calls = 0;
    CHECK(without_replays(method.run(failing, n, options)) == whole);
    CHECK(calls <= 2 + most_journal_probes);
  }
}

TEST_CASE("A larger budget reuses the answers of a smaller one") {
  const mobius::Spectrum truth = support::low_degree(30, 60, 3, 1);
  const bool sparse = GENERATE(true, false);
  const auto f = [&](const Mask& m) { return sparse ? truth(m) : std::tanh(truth(m)); };
  for (const support::NamedMethod& method :
       {support::plain(), support::named("Search", mobius::Search{}),
        support::named("Fit", mobius::Fit{})}) {
    CAPTURE(method.name, sparse);
    const support::Scratch scratch;
    const Result first = method.run(f, 30, {.budget = 400, .journal = scratch / "answers"});
    const Result second = method.run(f, 30, {.budget = 600, .journal = scratch / "answers"});
    const bool fitted = second.method == mobius::Method::fit;
    CHECK(second.replayed >= first.queries - (fitted ? 0 : mobius::least_checks));
  }
}

TEST_CASE("Raising the budget costs at most the difference") {
  const std::size_t terms = GENERATE(100, 150);
  const mobius::Spectrum truth = support::low_degree(100, terms, 3, 1);
  std::int64_t calls = 0;
  const auto f = [&](const Mask& mask) { return ++calls, truth(mask); };
  for (const support::NamedMethod& method :
       {support::plain(), support::named("Search", mobius::Search{})}) {
    CAPTURE(method.name);
    const support::Scratch scratch;
    calls = 0;
    for (const std::int64_t budget : {700, 1400}) {
      const Result result = method.run(f, 100, {.budget = budget, .journal = scratch / "answers"});
      CHECK(calls <= budget);
      if (budget == 700) continue;
      CHECK(support::compare(result.spectrum, truth).within(1e-9));
      if (terms == 100) CHECK(result.status == mobius::Status::exact);
    }
  }
}

TEST_CASE_METHOD(EveryMethod, "A run at a raised budget resumes to the same bits too") {
  const support::Function f = function(false);
  const support::NamedMethod method = support::plain();
  method.run(f, n, {.budget = 300, .journal = scratch / "unbroken"});
  std::filesystem::copy_file(scratch / "unbroken", scratch / "broken");
  const Result whole = method.run(f, n, {.budget = 500, .journal = scratch / "unbroken"});
  int calls = 0;
  const auto failing = [&](const Mask& mask) {
    return ++calls == 100 ? throw std::domain_error("out of credit") : f(mask);
  };
  const Options options{.budget = 500, .journal = scratch / "broken"};
  CHECK_THROWS_AS(method.run(failing, n, options), std::domain_error);
  CHECK(without_replays(method.run(failing, n, options)) == without_replays(whole));
}

TEST_CASE("Columns that equal the baseline get exactly 0, and no query") {
  const std::vector<double> row{1, 0, 0, 2, 0, 0, 0, -1, 0, 0, 3, 0};
  int calls = 0;
  const auto sigmoid = [&](std::span<const double> x) {
    return ++calls, 1 / (1 + std::exp(-0.3 * std::accumulate(x.begin(), x.end(), 0.5)));
  };
  const auto f = mobius::baseline_masker(sigmoid, row, std::vector<double>(12));
  const auto opaque = [&](const Mask& mask) { return f(mask); };
  const std::vector<double> truth =
      mobius::shapley(mobius::transform(opaque, 12, mobius::Dense{}).spectrum);

  calls = 0;
  const Result result = mobius::transform(f, 12, {.budget = 32});
  const Result fitted = mobius::transform(std::cref(f), 12, mobius::Fit{}, {.budget = 12});
  CHECK(result.status == mobius::Status::exact);
  CHECK(result.queries <= 16 + 8);  // all masks of four features, and the probes for noise
  CHECK(calls == result.queries + fitted.queries);
  for (std::size_t i = 0; i < row.size(); ++i) {
    CHECK(std::abs(mobius::shapley(result.spectrum)[i] - truth[i]) < 1e-12);
    CHECK((mobius::shapley(fitted.spectrum)[i] == 0) == (row[i] == 0));
    if (row[i] == 0) CHECK(fitted.shapley_error.at(i) == 0);
  }
}

TEST_CASE_METHOD(EveryMethod, "200 runs killed at random moments resume to the same bits") {
  // The child counts completed answers where the parent can still read them after the kill.
  using Counter = std::atomic<std::int64_t>;
  void* page =
      mmap(nullptr, sizeof(Counter), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  REQUIRE(page != MAP_FAILED);
  Counter& completed = *new (page) Counter(0);
  const support::Function f = function(true);
  const auto counted = [&](const Mask& mask) { return ++completed, f(mask); };
  constexpr int kills_in_a_row = 8;
  support::Random random(1);

  for (std::size_t trial = 0; trial < 200 / kills_in_a_row; ++trial) {
    const support::NamedMethod& method = methods[trial % methods.size()];
    CAPTURE(method.name, trial);
    Options options = options_for(method);
    const Result whole = method.run(f, n, options);
    options.threads = trial % 2 == 0 ? 1 : 3;
    options.journal = scratch / std::to_string(trial);
    completed = 0;
    for (int kills = 0; kills < kills_in_a_row; ++kills) {
      const auto fuse = completed + static_cast<std::int64_t>(random.below(whole.queries / 8));
      const pid_t child = fork();
      REQUIRE(child >= 0);
      if (child == 0) {
        std::thread([&] {
          while (completed < fuse) std::this_thread::yield();
          kill(getpid(), SIGKILL);
        }).detach();
        const auto slow = [&](const Mask& mask) {
          std::this_thread::yield();  // lets the killer run, also on one core
          return counted(mask);
        };
        try {
          method.run(slow, n, options);
        } catch (...) {
          _exit(1);
        }
        kill(getpid(), SIGKILL);
      }
      int status = 0;
      REQUIRE(waitpid(child, &status, 0) == child);
      REQUIRE((WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
    }
    CHECK(without_replays(method.run(counted, n, options)) == whole);
    // A kill can cost each thread the one answer that it had in hand.
    CHECK(completed <= whole.queries + kills_in_a_row * (most_journal_probes + options.threads));
  }
  munmap(page, sizeof(Counter));
}
