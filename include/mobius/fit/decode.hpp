// The result of a plan for Fit, from its answers alone, however its masks were chosen.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <mobius/core/evaluate.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/fit/fit.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/precision.hpp>
#include <mobius/query/verifier.hpp>

namespace mobius::detail {

/// Where the last samples become as strong a test as `checks` masks of every size alike; 0 if they
/// never do. Half of those have under a quarter or over three quarters of the features.
inline std::size_t first_check(const Samples& samples, std::int64_t checks) {
  std::int64_t outer = 0;
  std::size_t first = samples.size();
  while (first > 0 && (2 * outer < checks || std::cmp_less(samples.size() - first, checks))) {
    const std::size_t size = samples.masks()[--first].count();
    outer += 4 * size < samples.n() || 4 * size > 3 * samples.n() ? 1 : 0;
  }
  return first;
}

/// Exact if the samples before the checks give terms that reproduce all of them.
inline Result decode_fit(const Samples& samples, const Fit& method, const Options& options) {
  Precision precision(options.tolerance);
  for (const double value : samples.values()) precision.observe(value);
  const auto reproduces = [&](const Result& result) {
    return largest_error(samples.values(), evaluate(result.spectrum, samples.masks())) <=
           precision.tolerance();
  };
  Result whole = fit(samples, method, options);
  const std::int64_t checks = options.checks.value_or(least_checks);
  const std::size_t first = first_check(samples, checks);
  if (whole.status == Status::exact || first == 0 || !reproduces(whole)) return whole;

  Samples before(samples.n());
  for (std::size_t i = 0; i < first; ++i) before.add(samples.masks()[i], samples.values()[i]);
  Result result{.spectrum = fit(before, method, options).spectrum,
                .r2 = 1,
                .queries = whole.queries,
                .method = Method::fit,
                .tolerance = precision.tolerance(),
                .checks = static_cast<std::int64_t>(samples.size() - first),
                .constant = whole.constant};
  if (!reproduces(result)) return whole;
  pronounce(result, bound_miss_rate(checks, 1), precision, whole.noise);
  return result;
}

}  // namespace mobius::detail
