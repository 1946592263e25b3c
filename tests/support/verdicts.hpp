// How often `exact` was deserved, over many functions with known spectra.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <string_view>
#include <vector>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/result.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/query/check.hpp>

#include "support/models.hpp"

namespace support {

inline double largest_shapley(const mobius::Spectrum& spectrum) {
  return mobius::detail::largest_error(mobius::shapley(spectrum),
                                       std::vector<double>(spectrum.n()));
}

struct Verdicts {
  int runs = 0;
  int exact = 0;
  int differ = 0;       ///< of the exact ones: from f, on any mask
  int off = 0;          ///< with a Shapley value off by over 1% of the largest
  int understated = 0;  ///< wrong on more masks than their miss rate says
  double worst = 0;     ///< Shapley error, over the largest value
  double queries = 0;   ///< of the exact ones

  /// For models whose terms are far above 1e-9, and whose rounding is far below.
  void add(const Model& model, const mobius::Result& result) {
    ++runs;
    if (result.status != mobius::Status::exact) return;
    ++exact;
    queries += static_cast<double>(result.queries);
    const mobius::Spectrum truth = model.spectrum();
    mobius::Spectrum error = truth;
    for (const mobius::Term& term : result.spectrum) error.add(term.features, -term.value);
    const auto is_real = [](double difference) { return std::abs(difference) > 1e-9; };
    if (std::ranges::none_of(error, is_real, &mobius::Term::value)) return;
    ++differ;
    const double shapley_error = largest_shapley(error) / largest_shapley(truth);
    off += shapley_error > 0.01 ? 1 : 0;
    worst = std::max(worst, shapley_error);

    Random random(0, 105);
    std::vector<mobius::Mask> masks(50'000, mobius::Mask(truth.n()));
    for (mobius::Mask& mask : masks) mobius::detail::draw_any_size(mask, random);
    const auto wrong = std::ranges::count_if(mobius::evaluate(error, masks), is_real);
    understated +=
        static_cast<double>(wrong) / static_cast<double>(masks.size()) > result.miss_rate ? 1 : 0;
  }

  void add(const Verdicts& other) {
    runs += other.runs;
    exact += other.exact;
    differ += other.differ;
    off += other.off;
    understated += other.understated;
    worst = std::max(worst, other.worst);
    queries += other.queries;
  }

  /// At most 5% differ, 3 in 1,000 are off and none by over 3%, and the miss rate is a 95% bound.
  [[nodiscard]] bool meet_targets() const {
    return 20 * differ <= exact && 1000 * off <= 3 * exact && worst <= 0.03 &&
           20 * understated <= exact;
  }

  static void print_header() {
    std::puts(
        "\n| Functions | Runs | Exact | Of those, differ from f | Shapley value off by 1% | Worst "
        "| "
        "Past the miss rate | Queries |\n|---|--:|--:|--:|--:|--:|--:|--:|");
  }

  void print(std::string_view name) const {
    std::printf("| %.*s | %d | %d | %d | %d | %.2f%% | %d | %.0f |\n",
                static_cast<int>(name.size()), name.data(), runs, exact, differ, off, 100 * worst,
                understated, queries / std::max(exact, 1));
  }
};

}  // namespace support
