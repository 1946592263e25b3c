// How many rows of the demo's model one core explains in a second, the model's own time aside.
//
// Each row is explained once to record the model's answers. The timed runs ask the same masks in
// the same order, and read those answers back.
#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <ctime>
#include <stdexcept>
#include <vector>

#include <mobius/mobius.hpp>

#include "demo/model.hpp"

namespace {

/// `explain(f, n)` returns a Result.
template <class Explain>
void print_row(const char* name, const demo::Model& model, const Explain& explain) {
  const std::size_t n = model.names.size();
  const auto rows = static_cast<double>(model.rows.size());
  double seconds = 0;
  double slowest = 0;
  double queries = 0;
  double terms = 0;
  int exact = 0;
  for (std::size_t row = 0; row < model.rows.size(); ++row) {
    const auto f = model.masked(row);
    std::vector<double> answers;
    const mobius::Result recorded =
        explain([&](const mobius::Mask& mask) { return answers.emplace_back(f(mask)); }, n);

    std::size_t next = 0;
    const std::clock_t start = std::clock();
    const mobius::Result result =
        explain([&](const mobius::Mask&) { return answers.at(next++); }, n);
    const std::vector<double> shapley = mobius::shapley(result.spectrum);
    const double elapsed = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    if (result != recorded || shapley.size() != n) throw std::logic_error("the replay differs");

    seconds += elapsed;
    slowest = std::max(slowest, elapsed);
    queries += static_cast<double>(result.queries);
    terms += static_cast<double>(result.spectrum.size());
    exact += result.status == mobius::Status::exact ? 1 : 0;
  }
  std::printf("| %s | %d of %zu | %.0f | %.0f | %.0f | %.1f |\n", name, exact, model.rows.size(),
              terms / rows, queries / rows, rows / seconds, 1e3 * slowest);
}

}  // namespace

int main() {
  const demo::Model model = demo::load_model();
  std::puts("| call | exact | mean terms | mean queries | rows a second | slowest row, ms |");
  std::puts("|---|---:|---:|---:|---:|---:|");
  print_row("`transform(f, n, Search{})`", model,
            [](auto f, std::size_t n) { return mobius::transform(f, n, mobius::Search{}); });
  print_row("`transform(f, n)`", model,
            [](auto f, std::size_t n) { return mobius::transform(f, n); });
}
