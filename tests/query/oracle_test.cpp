#include <mobius/query/oracle.hpp>

#include <atomic>
#include <cmath>
#include <latch>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>
#include <thread>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_exception.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/dense/dense.hpp>

#include "support/synthetic.hpp"

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::MessageMatches;
using mobius::Dense;
using mobius::Mask;
using mobius::Options;
using mobius::detail::Oracle;
using mobius::detail::refer_to;

namespace {

double first_word(const Mask& mask) {
  return static_cast<double>(mask.words()[0]);
}

}  // namespace

TEST_CASE("A mask is paid for once, within a round and across rounds") {
  int calls = 0;
  const auto f = [&](const Mask& mask) { return ++calls, first_word(mask); };
  Oracle oracle(refer_to(f), 6, {});
  const std::vector<Mask> masks = support::uniform_masks(6, 2000, 1);
  const std::vector<double> answers = oracle.ask(masks);
  REQUIRE(answers.size() == masks.size());
  for (std::size_t i = 0; i < masks.size(); ++i) REQUIRE(answers[i] == first_word(masks[i]));
  CHECK(oracle.ask(masks) == answers);
  mobius::Result result;
  oracle.finish(result);
  CHECK(calls == 64);
  CHECK(result.queries == 64);
  CHECK(result.rounds == 1);
  CHECK(oracle.unasked() == 0);
}

TEST_CASE("A round ends at the budget, with the same answers for any threads and batch size") {
  const std::int64_t threads = GENERATE(1, 8);
  const std::int64_t max_batch = GENERATE(1, 7, 1000);
  std::atomic<int> calls = 0;
  std::atomic<bool> oversized = false;
  const auto f = [&](std::span<const Mask> masks, std::span<double> out) {
    calls += static_cast<int>(masks.size());
    if (std::ssize(masks) > max_batch) oversized = true;
    std::transform(masks.begin(), masks.end(), out.begin(), first_word);
  };
  Oracle oracle(refer_to(f), 40, {.budget = 1234, .threads = threads, .max_batch = max_batch});
  oracle.keep_samples();
  const std::vector<Mask> masks = support::uniform_masks(40, 2000, 1);
  const std::vector<double> answers = oracle.ask(masks);
  CHECK(calls == 1234);
  CHECK(oracle.remaining() == 0);
  CHECK_FALSE(oversized);
  mobius::Samples expected(40);
  for (std::size_t i = 0; i < 1234; ++i) expected.add(masks[i], first_word(masks[i]));
  CHECK(oracle.samples() == expected);
  CHECK(std::ranges::equal(answers, expected.values()));
}

TEST_CASE("All the threads asked for are inside f at once, and serve every round") {
  constexpr int threads = 16;
  std::latch everyone(threads);
  std::mutex mutex;
  std::set<std::thread::id> seen;
  const auto f = [&](const Mask&) {
    std::unique_lock lock(mutex);
    const bool first_call = seen.insert(std::this_thread::get_id()).second;
    lock.unlock();
    if (first_call) everyone.arrive_and_wait();
    return 1;
  };
  Oracle oracle(refer_to(f), 50, {.threads = threads});
  for (std::uint64_t round = 0; round < 5; ++round) {
    oracle.ask(support::uniform_masks(50, 100, round));
  }
  CHECK(seen.size() == threads);
}

TEST_CASE("Move-only, stateful and plain functions all serve as f") {
  const mobius::Result counted = mobius::transform(
      [calls = std::make_unique<int>(0)](const Mask&) mutable { return ++*calls; }, 1, Dense{});
  CHECK(counted.spectrum.coefficient({0}) == 1);
  CHECK(mobius::transform(first_word, 3, Dense{}).spectrum.coefficient({2}) == 4);
  const auto generic = [](const auto& mask) { return mask[0]; };
  CHECK(mobius::transform(generic, 1, Dense{}).spectrum.coefficient({0}) == 1);
}

TEST_CASE("An answer that is not a number is an error that names the mask") {
  const Options options{.threads = GENERATE(1, 4)};
  const double bad = GENERATE(std::nan(""), HUGE_VAL, -HUGE_VAL);
  const auto f = [&](const Mask& mask) { return first_word(mask) == 9 ? bad : 1; };
  CHECK_THROWS_MATCHES(mobius::transform(f, 5, Dense{}, options), mobius::AnswerError,
                       MessageMatches(ContainsSubstring("{0, 3}")));
}

TEST_CASE("An answer left unwritten is noticed, also in a buffer that was used before") {
  const auto f = [](std::span<const Mask> masks, std::span<double> out) {
    for (std::size_t i = 0; i < masks.size(); ++i) {
      if (first_word(masks[i]) != 513) out[i] = 1;
    }
  };
  CHECK_THROWS_WITH(mobius::transform(f, 10, Dense{}),
                    ContainsSubstring("unwritten") && ContainsSubstring("{0, 9}"));
}

TEST_CASE("What f throws reaches the caller unchanged, from any thread") {
  struct Custom {};
  std::atomic<int> calls = 0;
  const auto f = [&](const Mask&) { return ++calls == 499 ? throw Custom() : 1.0; };
  CHECK_THROWS_AS(mobius::transform(f, 9, Dense{}, {.threads = GENERATE(1, 8)}), Custom);
}

TEST_CASE("Bad options are refused before any call") {
  const Options options =
      GENERATE(Options{.budget = 0}, Options{.budget = -1}, Options{.budget = 2'000'000'000},
               Options{.tolerance = -1}, Options{.tolerance = std::nan("")}, Options{.threads = 0},
               Options{.threads = 100'000}, Options{.max_batch = 0});
  const auto f = [](const Mask&) -> double { throw std::runtime_error("called"); };
  CHECK_THROWS_AS(mobius::transform(f, 3, Dense{}, options), std::invalid_argument);
}

TEST_CASE("Progress comes on the calling thread, and a stop keeps every answer that was paid for") {
  std::atomic<int> calls = 0;
  const auto f = [&](const Mask& mask) { return ++calls, first_word(mask); };
  std::vector<mobius::Progress> reports;
  std::set<std::thread::id> callers;
  const auto progress = [&](const mobius::Progress& report) {
    reports.push_back(report);
    callers.insert(std::this_thread::get_id());
    return report.queries >= 300 ? mobius::Action::stop : mobius::Action::proceed;
  };
  const mobius::Result result =
      mobius::transform(f, 16, Dense{}, {.threads = GENERATE(1, 4), .progress = progress});
  CHECK(result.stop == mobius::Stop::requested);
  CHECK(result.queries == calls);
  CHECK(calls < 1 << 16);
  CHECK(callers == std::set{std::this_thread::get_id()});
  CHECK(std::ranges::is_sorted(reports, {}, &mobius::Progress::queries));
  CHECK(reports.front().budget == 1 << 16);
  CHECK(reports.back().finished);
}

TEST_CASE("The calling thread hears of answers that others give after its own last one") {
  const std::thread::id caller = std::this_thread::get_id();
  std::latch both_began(2);
  std::latch first_report(1);
  std::atomic<int> done = 0;
  std::vector<int> heard;
  const auto task = [&](std::size_t) {
    both_began.arrive_and_wait();
    if (std::this_thread::get_id() != caller) first_report.wait();
    ++done;
  };
  mobius::detail::Workers(2).run(2, task, [&] {
    heard.push_back(done);
    if (heard.size() == 1) first_report.count_down();
    return true;
  });
  CHECK(heard == std::vector{1, 2});
}

TEST_CASE("Asking again measures the noise") {
  support::Random random(1);
  const auto f = [&](const Mask& mask) { return first_word(mask) + 0.5 * random.normal(); };
  Oracle oracle(refer_to(f), 30, {});
  const std::vector<Mask> masks = support::uniform_masks(30, 1000, 1);
  oracle.ask(masks);
  CHECK(oracle.noise() == 0);
  oracle.ask_again(masks);
  CHECK(oracle.queries() == 2000);
  CHECK(std::abs(oracle.noise() - 0.5) < 0.05);
}

TEST_CASE("Runs share no state") {
  const mobius::Spectrum truth = support::forest(10, 5, 4, 1);
  std::vector<mobius::Result> results(4);
  std::vector<std::thread> threads;
  threads.reserve(results.size());
  for (mobius::Result& result : results) {
    threads.emplace_back([&] { result = mobius::transform(truth, 10, Dense{}, {.threads = 2}); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const mobius::Result& result : results) CHECK(result.spectrum == truth);
}
