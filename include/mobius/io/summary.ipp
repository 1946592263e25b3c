#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <mobius/core/result.hpp>
#include <mobius/explain/interactions.hpp>
#include <mobius/explain/select.hpp>
#include <mobius/io/display.hpp>
#include <mobius/io/table.hpp>
#include <mobius/io/text.hpp>

namespace mobius {
namespace detail {

inline std::string counted(std::int64_t count, const char* one, const char* many) {
  return std::to_string(count) + " " + (count == 1 ? one : many);
}

/// With as many digits as it takes not to pass for 1.
inline std::string r2_text(double r2) {
  constexpr int enough_for_any_double = 17;
  int digits = 4;
  while (r2 < 1 && digits < enough_for_any_double && number_text(r2, digits) == "1") ++digits;
  return number_text(r2, digits);
}

inline std::string cost_line(const Result& result) {
  std::string line = counted(result.queries, "query", "queries");
  if (result.rounds > 0) line += " in " + counted(result.rounds, "round", "rounds");
  if (result.checks > 0) line += ", " + std::to_string(result.checks) + " of them checks";
  if (result.replayed > 0) line += ", " + std::to_string(result.replayed) + " from the journal";
  line += "; tolerance " + number_text(result.tolerance, 2);
  if (result.noise > 0) line += "; noise " + number_text(result.noise, 2);
  if (result.stop == Stop::budget) line += "; the budget was spent";
  if (result.stop == Stop::bound) line += "; stopped at the method's own bound";
  if (result.stop == Stop::requested) line += "; stopped on request";
  return line;
}

/// What `exact` rests on.
inline std::string certainty_line(const Result& result) {
  if (result.miss_rate == 0) return "Proved: the terms match f on every mask.";
  const std::string line = "Tested, not proved: the terms matched f on every mask asked";
  if (result.miss_rate >= 1) return line + ".";
  // Upwards, so that two digits of a bound are still a bound.
  const double unit = std::pow(10, std::floor(std::log10(result.miss_rate)) - 1);
  return line + ", and with 95% confidence miss at most " +
         number_text(100 * unit * std::ceil(result.miss_rate / unit), 3) + "% of all masks.";
}

inline std::string unmeasured_line(const Result& result, const DisplayOptions& options) {
  constexpr std::size_t most_listed = 10;
  constexpr double name_ems = 20;
  const DisplayOptions plain{.names = options.names};
  std::string line = "Unmeasured, since they never varied or only in step with another: ";
  const std::size_t listed = std::min(result.unmeasured.size(), most_listed);
  for (std::size_t i = 0; i < listed; ++i) {
    line += (i == 0 ? "" : ", ") + feature_label(result.unmeasured[i], plain, name_ems);
  }
  const std::size_t rest = result.unmeasured.size() - listed;
  return rest == 0 ? line : line + " and " + std::to_string(rest) + " more";
}

/// By their root mean square on uniform masks. The largest values of an estimate tend to belong to
/// terms of high degree that hardly any mask holds, and that cancel each other.
inline std::vector<Term> weightiest(const Spectrum& spectrum, std::int64_t count) {
  std::vector<Interaction> weights;
  weights.reserve(spectrum.size());
  for (const auto& [features, value] : spectrum) {
    weights.push_back({features, value * std::exp2(-0.5 * static_cast<double>(features.size()))});
  }
  std::vector<Term> terms = strongest(weights, count);
  for (Term& term : terms) term.value = spectrum.coefficient(term.features);
  return terms;
}

}  // namespace detail

MOBIUS_ENTRY std::string summary(const Result& result, DisplayOptions options) {
  constexpr double no_limit = 1e9;
  const Spectrum& spectrum = result.spectrum;
  detail::validate(options, spectrum.n());
  std::string text = options.title.empty() ? "" : detail::shortened(options.title, no_limit) + "\n";
  text += std::string(to_string(result.status)) + " (" + std::string(to_string(result.method)) +
          "): R² " + detail::r2_text(result.r2) + ", " +
          detail::counted(std::ssize(spectrum), "term", "terms") + " of " +
          detail::counted(static_cast<std::int64_t>(spectrum.n()), "feature", "features") + "\n" +
          detail::cost_line(result) + "\n";
  const bool exact = result.status == Status::exact;
  if (exact) text += detail::certainty_line(result) + "\n";
  if (result.constant) text += "f never changed. Check that it applies the mask.\n";
  if (!result.unmeasured.empty()) text += detail::unmeasured_line(result, options) + "\n";
  if (!result.advice.empty()) text += detail::shortened(result.advice, no_limit) + "\n";
  text += "With no features: " + detail::number_text(spectrum.coefficient({}), 6) + ".";
  if (detail::count_without_constant(spectrum) == 0 || options.count == 0) return text;
  options.title.clear();
  options.unmeasured = result.unmeasured;
  text += exact ? " The strongest terms:\n"
                : " The strongest terms, by their effect on random masks:\n";
  const std::vector<Term> shown =
      exact ? strongest(spectrum, options.count) : detail::weightiest(spectrum, options.count);
  text += detail::table_text(shown, detail::Margins(shown.size()),
                             detail::count_without_constant(spectrum), options);
  text.pop_back();
  return text;
}

}  // namespace mobius
