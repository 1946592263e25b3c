// The dense transform at plain -O2, beside the textbook loops at -O3 -march=native.
// Figures are CPU nanoseconds an element, the best of five short runs, or of fifteen in the first
// table.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <vector>

#include <benchmark/benchmark.h>

#include <mobius/kernel/dense.hpp>

#include "kernel/textbook.hpp"

namespace {

constexpr std::size_t line = mobius::detail::cache_line;

struct BestRun : benchmark::BenchmarkReporter {
  double nanoseconds = std::numeric_limits<double>::infinity();

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override {
    for (const Run& run : runs) {
      if (run.run_type != Run::RT_Iteration) continue;
      nanoseconds = std::min(nanoseconds, run.GetAdjustedCPUTime());
    }
  }
};

double best_nanoseconds(const std::function<void()>& work) {
  const auto loop = [&](benchmark::State& state) {
    while (state.KeepRunning()) work();
  };
  benchmark::RegisterBenchmark("work", loop)->MinTime(0.005)->Repetitions(5);
  BestRun best;
  benchmark::RunSpecifiedBenchmarks(&best);
  benchmark::ClearRegisteredBenchmarks();
  return best.nanoseconds;
}

/// Times `transform` on a table that starts `offset` bytes past a cache line. The table holds
/// zeros, which repeated transforms cannot overflow; additions take as long on any normal number.
template <class T>
double time_table(std::size_t size, std::size_t offset,
                  const std::function<void(std::span<T>)>& transform) {
  std::vector<T> buffer(size + 2 * line);
  void* aligned = buffer.data();
  std::size_t room = line;
  std::align(line, 1, aligned, room);
  const std::span<T> table(static_cast<T*>(aligned) + offset / sizeof(T), size);
  return best_nanoseconds([&] { transform(table); }) / static_cast<double>(size);
}

/// Where glibc's malloc puts a large std::vector.
constexpr std::size_t usual_offset = 16;

template <class T>
double time_ours(std::size_t size, std::size_t offset = usual_offset, std::size_t copies = 1) {
  return time_table<T>(size, offset, [=](auto table) { mobius::dense_forward(table, copies); });
}

template <class T>
double time_textbook(std::size_t size, std::size_t copies = 1) {
  return time_table<T>(size, 0, [=](auto table) { textbook_forward(table, copies); });
}

/// The whole table is timed in turns, so that a slow spell of the machine spoils no entry.
void print_sizes() {
  constexpr int least_bits = 8;
  constexpr int most_bits = 24;
  constexpr double untimed = std::numeric_limits<double>::infinity();
  std::vector<double> textbook(most_bits + 1, untimed);
  std::vector ours(most_bits + 1, std::vector(line / sizeof(double), untimed));  // by alignment
  for (int turn = 0; turn < 3; ++turn) {
    for (int b = least_bits; b <= most_bits; ++b) {
      const std::size_t size = std::size_t{1} << b;
      textbook[b] = std::min(textbook[b], time_textbook<double>(size));
      for (std::size_t i = 0; i < ours[b].size(); ++i) {
        ours[b][i] = std::min(ours[b][i], time_ours<double>(size, i * sizeof(double)));
      }
    }
  }
  std::puts("| b | textbook, aligned | aligned | worst of 8 alignments | speed-up at the worst |");
  std::puts("|---:|---:|---:|---:|---:|");
  for (int b = least_bits; b <= most_bits; ++b) {
    const double worst = *std::max_element(ours[b].begin(), ours[b].end());
    std::printf("| %d | %.3f | %.3f | %.3f | %.1f× |\n", b, textbook[b], ours[b][0], worst,
                textbook[b] / worst);
  }
}

void print_header(const char* first_column) {
  std::printf("\n| %s | b = 8 | 12 | 16 | 20 |\n|---|---:|---:|---:|---:|\n", first_column);
}

template <class T>
void print_row(const char* name, const std::function<double(int)>& time_at) {
  std::printf("| %s |", name);
  for (const int b : {8, 12, 16, 20}) {
    const double ours = time_at(b);
    std::printf(" %.3f (%.1f×) |", ours, time_textbook<T>(std::size_t{1} << b) / ours);
  }
  std::puts("");
}

template <class T>
void print_type(const char* name) {
  print_row<T>(name, [](int b) { return time_ours<T>(std::size_t{1} << b); });
}

template <int Bytes>
void print_path(const char* name) {
  using Schedule = mobius::detail::Schedule<mobius::detail::Difference, Bytes, double>;
  if (Bytes > mobius::detail::widest_vector()) return;
  print_row<double>(name, [](int b) {
    return time_table<double>(std::size_t{1} << b, usual_offset,
                              [b](auto table) { Schedule::run(table.data(), b, 1); });
  });
}

void print_copies() {
  std::puts("\n| copies, at b = 9 | textbook | mobius | speed-up |\n|---:|---:|---:|---:|");
  for (const std::size_t copies : {3U, 21U, 101U, 250U, 1001U}) {
    const double textbook = time_textbook<double>(copies << 9, copies);
    const double ours = time_ours<double>(copies << 9, usual_offset, copies);
    std::printf("| %zu | %.3f | %.3f | %.1f× |\n", copies, textbook, ours, textbook / ours);
  }
}

}  // namespace

int main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  print_sizes();

  print_header("element");
  print_type<double>("double");
  print_type<float>("float");
  print_type<std::uint64_t>("64-bit integer");
  print_type<std::uint32_t>("32-bit integer");
  print_type<std::uint16_t>("16-bit integer");
  print_type<std::uint8_t>("8-bit integer");

  print_header("path");
#ifdef MOBIUS_HAS_WIDE_VECTORS
  print_path<64>("AVX-512");
  print_path<32>("AVX2");
#endif
#ifdef MOBIUS_HAS_VECTORS
  print_path<16>("128-bit");
#endif
  print_path<mobius::detail::no_vectors>("plain loops");

  print_copies();
}
