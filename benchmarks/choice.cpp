// usage: choice [data folder]
//
// What the plain call costs beside the best method. On sparse functions: its queries beside those
// of Search, with a budget of twice that. On the others: the queries that it spends before Fit.
#include <cstdio>
#include <filesystem>
#include <string>

#include <mobius/mobius.hpp>

#include "support/data.hpp"
#include "support/synthetic.hpp"

namespace {

namespace fs = std::filesystem;

/// The queries before Fit begins. The run is stopped there.
template <class F>
std::string spent_before_fit(F&& f, std::size_t n, std::int64_t budget) {
  struct Began {
    std::int64_t queries;
  };
  const auto progress = [](const mobius::Progress& report) {
    if (report.phase == "sampling" || report.phase == "fitting") throw Began{report.queries};
    return mobius::Action::proceed;
  };
  try {
    mobius::transform(f, n, {.budget = budget, .progress = progress});
    return "exact";
  } catch (const Began& began) {
    return std::to_string(began.queries);
  }
}

void print_sparse(const std::string& name, const mobius::Spectrum& truth) {
  const auto f = support::batched(truth);
  const std::int64_t searched = mobius::transform(f, truth.n(), mobius::Search{}).queries;
  const mobius::Result plain = mobius::transform(f, truth.n(), {.budget = 2 * searched});
  std::printf("| %s | %s | %s | %s | %s |\n", name.c_str(), std::to_string(searched).c_str(),
              std::to_string(plain.queries).c_str(), std::string(to_string(plain.status)).c_str(),
              spent_before_fit(f, truth.n(), 1024).c_str());
}

template <class F>
void print_dense(const fs::path& path, const F& f, std::int64_t budget) {
  std::printf("| %s | %s | %s |\n", path.stem().c_str(), std::to_string(budget).c_str(),
              spent_before_fit(f, f.n(), budget).c_str());
}

}  // namespace

int main(int argc, char** argv) {
  std::printf(
      "| sparse function | Search | plain call | status | before Fit, of 1,024 |\n"
      "|---|--:|--:|---|--:|\n");
  print_sparse("40 terms on 6 of 12 features", [] {
    mobius::Spectrum truth(12);
    for (const auto& term : support::any_degree(6, 40, 1)) truth.add(term.features, term.value);
    return truth;
  }());
  print_sparse("200 terms of degree 3, n = 16", support::low_degree(16, 200, 3, 1));
  print_sparse("30 random trees, n = 12", support::forest(12, 30, 3, 1));
  print_sparse("30 random trees, n = 20", support::forest(20, 30, 4, 2));
  print_sparse("100 random trees, n = 60", support::forest(60, 100, 5, 3));
  print_sparse("10 terms of any degree, n = 100", support::any_degree(100, 10, 4));
  if (argc < 2) return 0;

  const fs::path data = argv[1];
  for (const fs::path& path : support::files(data / "spectra", ".terms")) {
    print_sparse(path.stem().string(), support::read_terms(path));
  }
  std::printf("\n| function | budget | before Fit |\n|---|--:|--:|\n");
  for (const fs::path& path : support::files(data / "tables", ".f64")) {
    print_dense(path, support::read_table(path), 512);
  }
  for (const fs::path& path : support::files(data / "networks", ".mlp")) {
    print_dense(path, support::read_network(path), 2048);
  }
}
