#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/faithfulness.hpp>
#include <mobius/core/limits.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/result.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/fit/shorten.hpp>

namespace mobius {
namespace detail::fitting {

inline Rules first_order(double constant, std::span<const double> values) {
  Rules rules{{{}, constant}};
  for (std::size_t i = 0; i < values.size(); ++i) rules.push_back({{present(i)}, values[i]});
  return rules;
}

}  // namespace detail::fitting

MOBIUS_ENTRY FaithfulnessCurve faithfulness_curve(const Spectrum& spectrum, std::int64_t max_terms,
                                                  const Options& options) {
  detail::require_between("max_terms", max_terms, 1, detail::fitting::Shortener::most_terms);
  detail::validate(options);
  detail::Random random(options.seed);
  detail::fitting::Shortener shortener(spectrum, {spectrum.n(), options.weighting}, random);
  FaithfulnessCurve curve;
  const auto size = static_cast<std::int64_t>(spectrum.size());
  const std::int64_t last = std::clamp<std::int64_t>(size, 1, max_terms);
  for (std::int64_t terms = 1; curve.points.empty() || curve.points.back().terms < last;
       terms = std::min(last, terms + std::max<std::int64_t>(1, terms / 6))) {
    const double missed =
        terms >= size ? 0
                      : shortener.share_missed(shortener.best(static_cast<std::size_t>(terms), 1));
    curve.points.push_back({terms, 1 - missed});
  }
  curve.shapley_r2 = 1 - shortener.share_missed(detail::fitting::first_order(
                             spectrum.coefficient({}), shapley(spectrum)));
  // Under either weighting each feature is present half of the time.
  const std::vector<double> effects = banzhaf(spectrum);
  double constant = shortener.mean();
  for (const double effect : effects) constant -= effect / 2;
  curve.banzhaf_r2 = 1 - shortener.share_missed(detail::fitting::first_order(constant, effects));
  return curve;
}

MOBIUS_ENTRY FaithfulnessCurve faithfulness_curve(const Result& result, std::int64_t max_terms,
                                                  const Options& options) {
  FaithfulnessCurve curve = faithfulness_curve(result.spectrum, max_terms, options);
  for (FaithfulnessCurve::Point& point : curve.points) {
    point.r2 = detail::fitting::r2_after(result.r2, 1 - point.r2);
  }
  for (double* r2 : {&curve.shapley_r2, &curve.banzhaf_r2}) {
    *r2 = detail::fitting::r2_after(result.r2, 1 - *r2);
  }
  return curve;
}

}  // namespace mobius
