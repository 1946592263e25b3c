// The query layer: its time for each mask, and the gain from threads.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <limits>
#include <string>
#include <thread>

#include <mobius/query/oracle.hpp>

#include "support/scratch.hpp"

namespace {

using mobius::Mask;
using mobius::Options;
using mobius::detail::mix;

template <class Work>
double best_seconds(Work work) {
  double best = std::numeric_limits<double>::infinity();
  for (int i = 0; i < 3; ++i) {
    const auto start = std::chrono::steady_clock::now();
    work();
    best = std::min(
        best, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count());
  }
  return best;
}

/// Asks for `count` distinct masks in one round.
template <class F>
void ask(F f, std::size_t n, std::size_t count, const Options& options) {
  mobius::detail::Oracle oracle(mobius::detail::refer_to(f), n, options);
  std::vector<double> out(count);
  const auto source = [](std::size_t i, Mask& mask) {
    mask.assign_words([i](std::size_t w) { return i + w; });
  };
  oracle.ask(count, source, out);
  mobius::Result result;
  oracle.finish(result);
}

double cheap(const Mask& mask) {
  return static_cast<double>(mask.words()[0]) / 3;
}

void cheap_batch(std::span<const Mask> masks, std::span<double> out) {
  std::transform(masks.begin(), masks.end(), out.begin(), cheap);
}

void print_overhead(std::size_t n, std::size_t count) {
  const support::Scratch scratch;
  const Options journaled{.journal = scratch / "journal"};
  const auto print = [count](auto work) {
    std::printf(" %.0f |", 1e9 * best_seconds(work) / static_cast<double>(count));
  };
  const auto print_writing = [&](auto f) {
    print([&] {
      std::filesystem::remove(journaled.journal);
      ask(f, n, count, journaled);
    });
  };
  std::printf("| %zu | %zu |", n, count);
  print([&] { ask(cheap, n, count, {}); });
  print([&] { ask(cheap_batch, n, count, {}); });
  print_writing(cheap);
  print_writing(cheap_batch);
  print([&] { ask(cheap, n, count, journaled); });
  std::printf("\n");
}

template <class F>
void print_speedup(const char* name, F f, std::size_t count, int threads) {
  const double one = best_seconds([&] { ask(f, 100, count, {}); });
  const double many = best_seconds([&] { ask(f, 100, count, {.threads = threads}); });
  std::printf("| %s | %d | %.2f |\n", name, threads, one / many);
}

}  // namespace

int main() {
  std::printf(
      "| n | masks | scalar f, ns | batch f | scalar f, journal | batch f, journal | replay |\n"
      "|--:|--:|--:|--:|--:|--:|--:|\n");
  print_overhead(100, 10'000);
  print_overhead(100, 100'000);
  print_overhead(100, 1'000'000);
  print_overhead(10'000, 20'000);

  std::printf("\n| f | threads | speed-up |\n|---|--:|--:|\n");
  const auto computes = [](const Mask& mask) {
    std::uint64_t state = mask.words()[0];
    for (int i = 0; i < 50'000; ++i) state = mix(state);
    return static_cast<double>(state);
  };
  const auto waits = [](const Mask&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
    return 0;
  };
  print_speedup("computes for about 0.1 ms", computes, 4000, 2);
  print_speedup("waits for 2 ms", waits, 500, 16);
}
