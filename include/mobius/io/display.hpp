// What the table and the plots share: their options, and the labels of terms.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/explain/select.hpp>
#include <mobius/io/text.hpp>

namespace mobius {

/// One for each feature, in UTF-8. Without names, features are x0, x1, ...
using FeatureNames = std::vector<std::string>;

struct DisplayOptions {
  FeatureNames names{};
  /// The most terms shown; the strongest are chosen.
  std::int64_t count = 12;
  std::string title{};
  /// Standard errors of single features, such as Result::shapley_error, shown as 90% intervals.
  std::vector<double> errors{};
  /// Features that the data could not tell, from Result::unmeasured. Their names are marked.
  std::vector<int> unmeasured{};
};

namespace detail {

/// Half of a normal 90% interval, in standard errors.
inline constexpr double interval_width = 1.645;

inline void require_one_each(const char* what, std::size_t given, std::size_t n) {
  if (given == 0 || given == n) return;
  throw std::invalid_argument("mobius: " + std::to_string(given) + " " + what + " were given for " +
                              std::to_string(n) + " features; give one for each, or none");
}

/// A selection of terms does not know its n, so each look-up is checked.
template <class T>
const T& entry_of(const std::vector<T>& entries, int feature) {
  if (feature < 0 || feature >= std::ssize(entries)) throw_bad_feature(feature, entries.size());
  return entries[static_cast<std::size_t>(feature)];
}

inline void validate(const DisplayOptions& options, std::size_t n) {
  require_one_each("names", options.names.size(), n);
  require_one_each("errors", options.errors.size(), n);
}

/// The strongest terms, after checking that the options fit them.
template <TermRange Terms>
std::vector<Term> terms_to_show(const Terms& terms, const DisplayOptions& options) {
  if constexpr (requires { terms.n(); }) validate(options, terms.n());
  return strongest(terms, options.count);
}

template <TermRange Terms>
std::size_t count_without_constant(const Terms& terms) {
  return static_cast<std::size_t>(std::count_if(
      terms.begin(), terms.end(), [](const auto& term) { return !term.features.empty(); }));
}

/// For each term shown, half of its 90% interval, where there is one.
using Margins = std::vector<std::optional<double>>;

/// From `options.errors` for single features, and else from the terms themselves if they have
/// errors.
template <TermRange Terms>
Margins margins_of(const Terms& terms, const std::vector<Term>& shown,
                   const DisplayOptions& options) {
  Margins margins;
  for (const Term& term : shown) {
    std::optional<double> error;
    if constexpr (requires { terms.error(term.features); }) error = terms.error(term.features);
    if (!options.errors.empty() && term.features.size() == 1)
      error = entry_of(options.errors, term.features[0]);
    if (error && !(*error >= 0))
      throw std::invalid_argument("mobius: a standard error is negative or NaN");
    margins.push_back(error ? std::optional(interval_width * *error) : std::nullopt);
  }
  return margins;
}

inline bool has_any(const Margins& margins) {
  return std::ranges::any_of(
      margins, [](const std::optional<double>& margin) { return margin.has_value(); });
}

inline std::string feature_label(int feature, const DisplayOptions& options, double ems) {
  std::string name = options.names.empty() ? "" : entry_of(options.names, feature);
  if (name.empty()) name = "x" + std::to_string(feature);
  const auto& unknown = options.unmeasured;
  const bool measured = std::find(unknown.begin(), unknown.end(), feature) == unknown.end();
  return shortened(measured ? name : name + " (unmeasured)", ems);
}

/// "a × b × c" within about `ems`: long names are shortened first, and then some are left out.
inline std::string term_label(std::span<const int> features, const DisplayOptions& options,
                              double ems) {
  constexpr double narrowest_name = 6;
  const auto join = [&](std::size_t count, double each) {
    std::string label;
    for (std::size_t i = 0; i < count; ++i) {
      label += (i == 0 ? "" : " × ") + feature_label(features[i], options, each);
    }
    const std::size_t rest = features.size() - count;
    return rest == 0 ? label : label + " × " + std::to_string(rest) + " more";
  };
  std::size_t count = std::min(features.size(), static_cast<std::size_t>(ems / 2));
  for (double each = ems;;) {
    std::string label = join(count, each);
    if (width_of(printable_characters(label)) <= ems) return label;
    if (each > narrowest_name) {
      each *= 0.9;
    } else if (count > 1) {
      --count;
    } else {
      return label;
    }
  }
}

inline std::string term_tooltip(const Term& term, const DisplayOptions& options) {
  constexpr double several_lines = 200;
  return term_label(term.features, options, several_lines) + ": " + signed_text(term.value, 6);
}

/// The scale of bars and colours; never 0.
inline double largest_magnitude(const std::vector<Term>& terms) {
  double largest = 0;
  for (const Term& term : terms) largest = std::max(largest, std::abs(term.value));
  return largest > 0 ? largest : 1;
}

}  // namespace detail
}  // namespace mobius
