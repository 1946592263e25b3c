// The strongest terms as text for a terminal. Names come last, so their width upsets no column.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <mobius/core/spectrum.hpp>
#include <mobius/explain/select.hpp>
#include <mobius/io/display.hpp>
#include <mobius/io/text.hpp>

namespace mobius {
namespace detail {

/// `share` is from -1 to 1. The bar grows left or right of an axis, in half cells.
inline std::string text_bar(double share) {
  constexpr long cells = 8;
  const long halves = std::lround(std::abs(share) * 2 * cells);
  std::string bar;
  for (long i = -cells; i <= cells; ++i) {
    const long filled = (i < 0) == (share < 0) ? halves - 2 * (std::abs(i) - 1) : 0;
    if (i == 0) {
      bar += "│";
    } else if (filled == 1) {
      bar += i < 0 ? "▐" : "▌";
    } else {
      bar += filled > 1 ? "█" : " ";
    }
  }
  return bar;
}

inline void pad_left(std::vector<std::string>& column) {
  std::size_t width = 0;
  for (const std::string& cell : column) width = std::max(width, cell.size());
  for (std::string& cell : column) cell.insert(0, width - cell.size(), ' ');
}

inline std::string table_text(const std::vector<Term>& shown, const Margins& margins,
                              std::size_t total, const DisplayOptions& options) {
  constexpr double line_ems = 56;  // about 100 columns
  std::vector<std::string> values;
  std::vector<std::string> widths;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    values.push_back(signed_text(shown[i].value));
    widths.push_back(margins[i] ? number_text(*margins[i], 2) : "");
  }
  pad_left(values);
  pad_left(widths);
  const double scale = largest_magnitude(shown);
  std::string text = options.title.empty() ? "" : shortened(options.title, 2 * line_ems) + "\n";
  for (std::size_t i = 0; i < shown.size(); ++i) {
    text += "  " + values[i];
    if (has_any(margins)) {
      text += margins[i] ? " ± " + widths[i] : std::string(widths[i].size() + 3, ' ');
    }
    text += " " + text_bar(shown[i].value / scale) + " ";
    text += term_label(shown[i].features, options, line_ems) + "\n";
  }
  if (total == 0) text += "  no terms\n";
  if (total > shown.size()) text += "  and " + std::to_string(total - shown.size()) + " more\n";
  if (has_any(margins)) text += "  ± is a 90% interval\n";
  return text;
}

}  // namespace detail

/// A line for each of the strongest terms of a spectrum, of interactions, or of a selection.
template <TermRange Terms>
std::string table(const Terms& terms, const DisplayOptions& options = {}) {
  const std::vector<Term> shown = detail::terms_to_show(terms, options);
  return detail::table_text(shown, detail::margins_of(terms, shown, options),
                            detail::count_without_constant(terms), options);
}

/// The same for one value a feature, such as shapley(spectrum).
inline std::string table(std::span<const double> values, const DisplayOptions& options = {}) {
  detail::validate(options, values.size());
  return table(as_terms(values), options);
}

}  // namespace mobius
