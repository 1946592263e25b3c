// Queries, rounds and own time of Search.
//
//     search [data folder]
//
// With a data folder it also takes the files in its spectra/.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include <mobius/search/search.hpp>

#include "support/compare.hpp"
#include "support/data.hpp"
#include "support/synthetic.hpp"

namespace {

double cpu_seconds() {
  return static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
}

struct Run {
  mobius::Result result;
  double own_seconds = 0;
};

Run search(const mobius::Spectrum& truth, std::uint64_t seed, bool single_precision) {
  double inside_f = 0;
  const auto f = [&](std::span<const mobius::Mask> masks, std::span<double> out) {
    const double start = cpu_seconds();
    support::batched(truth)(masks, out);
    for (double& value : out) {
      if (single_precision) value = static_cast<double>(static_cast<float>(value));
    }
    inside_f += cpu_seconds() - start;
  };
  const double start = cpu_seconds();
  Run run{mobius::transform(f, truth.n(), mobius::Search{}, {.seed = seed})};
  run.own_seconds = cpu_seconds() - start - inside_f;
  return run;
}

void print_exact_header() {
  std::puts(
      "\n| Function | n | K | Exact | Queries | Queries a term | Most rounds | Own µs a query |");
  std::puts("|---|--:|--:|--:|--:|--:|--:|--:|");
}

void print_exact(const std::string& name, const mobius::Spectrum& truth, unsigned seeds) {
  unsigned exact = 0;
  double queries = 0;
  double rounds = 0;
  double seconds = 0;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    const Run run = search(truth, seed, false);
    const bool right = support::compare(run.result.spectrum, truth).within(1e-8);
    exact += run.result.status == mobius::Status::exact && right ? 1 : 0;
    queries += static_cast<double>(run.result.queries);
    rounds = std::max(rounds, static_cast<double>(run.result.rounds));
    seconds += run.own_seconds;
  }
  std::printf("| %s | %zu | %zu | %u of %u | %.0f | %.1f | %.0f | %.0f |\n", name.c_str(),
              truth.n(), truth.size(), exact, seeds, queries / seeds,
              queries / seeds / static_cast<double>(truth.size()), rounds, 1e6 * seconds / queries);
}

void print_single_precision(const std::filesystem::path& folder) {
  std::puts("\n| In single precision | K | Terms | Queries | 1 - R² |\n|---|--:|--:|--:|--:|");
  for (const std::filesystem::path& path : support::files(folder, ".terms", "tree-")) {
    const mobius::Spectrum truth = support::read_terms(path);
    const mobius::Result result = search(truth, 0, true).result;
    const std::vector<mobius::Mask> masks = support::uniform_masks(truth.n(), 2000, 1);
    const double r2 = mobius::detail::r_squared(mobius::evaluate(truth, masks),
                                                mobius::evaluate(result.spectrum, masks));
    std::printf("| %s | %zu | %zu | %.0f | %.0e |\n", path.stem().c_str(), truth.size(),
                result.spectrum.size(), static_cast<double>(result.queries), 1 - r2);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) {
    const std::filesystem::path folder = std::filesystem::path(argv[1]) / "spectra";
    print_exact_header();
    for (const std::filesystem::path& path : support::files(folder, ".terms")) {
      print_exact(path.stem().string(), support::read_terms(path), 3);
    }
    print_single_precision(folder);
  }
  print_exact_header();
  for (const std::size_t terms : {500U, 5'000U, 50'000U}) {
    print_exact("degree 5", support::low_degree(1000, terms, 5, 1), 1);
  }
  for (const std::size_t n : {10'000U, 100'000U}) {
    print_exact("degree 3", support::low_degree(n, 500, 3, 1), 1);
  }
  for (const std::size_t trees : {20U, 200U, 2'000U}) {
    print_exact("random trees of depth 4", support::forest(100, trees, 4, 1), 1);
  }
}
