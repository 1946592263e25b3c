// A bar for each of the strongest terms.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <mobius/explain/select.hpp>
#include <mobius/io/display.hpp>
#include <mobius/io/svg/canvas.hpp>

namespace mobius {
namespace detail {

inline Svg draw_bars(const std::vector<Term>& shown, const Margins& margins, std::size_t total,
                     const DisplayOptions& options) {
  constexpr double label_ems = 36;
  constexpr double plot_width = 200;
  constexpr double row = 22;
  const double scale = largest_magnitude(shown);
  // An interval far wider than every bar is cut, so that the bars stay visible.
  const auto reach = [&](std::size_t i, double side) {
    return std::clamp(shown[i].value / scale + side * margins[i].value_or(0) / scale, -2.0, 2.0);
  };
  std::vector<std::string> labels;
  double label_width = 0;
  double value_width = 0;
  double low = 0;
  double high = 0;
  for (std::size_t i = 0; i < shown.size(); ++i) {
    const Term& term = shown[i];
    labels.push_back(term_label(term.features, options, label_ems));
    label_width = std::max(label_width, text_width(labels.back()));
    value_width = std::max(value_width, text_width(signed_text(term.value, 3), 12));
    low = std::min(low, reach(i, -1));
    high = std::max(high, reach(i, 1));
  }
  const double left = Canvas::margin + label_width + 10;
  const double right = left + plot_width + 8 + value_width;
  const auto x_of = [&](double v) {
    return left + plot_width * (v - low) / std::max(high - low, 1.0);
  };

  Canvas canvas;
  const double top = canvas.title(options.title);
  double y = top + row / 2;
  for (std::size_t i = 0; i < shown.size(); ++i, y += row) {
    const Term& term = shown[i];
    const double end = x_of(term.value / scale);
    canvas.with_tooltip(term_tooltip(term, options), [&] {
      if (i % 2 == 0) canvas.box({8, y - row / 2}, {right, row}, "#f6f6f6");
      canvas.text({left - 10, y}, labels[i], {.anchor = "end"});
      canvas.box({std::min(end, x_of(0)), y - 7}, {std::abs(end - x_of(0)), 14},
                 colour(term.value));
      canvas.text({right, y}, signed_text(term.value, 3), {.size = 12, .anchor = "end"});
    });
    if (margins[i] > 0) {
      canvas.path("M" + pixels({x_of(reach(i, -1)), y - 4}) + "v8m0 -4H" +
                      pixels(x_of(reach(i, 1))) + "m0 -4v8",
                  "#222", 1);
    }
  }
  canvas.line({x_of(0), top}, {x_of(0), y - row / 2}, "#999");
  std::string footer = total == 0 ? "No terms. " : "";
  if (total > shown.size()) {
    footer =
        "The strongest " + std::to_string(shown.size()) + " of " + std::to_string(total) + ". ";
  }
  if (has_any(margins)) footer += "Whiskers are 90% intervals.";
  if (!footer.empty()) canvas.note(y + 2, footer);
  return canvas.finish(right + Canvas::margin, y + Canvas::margin);
}

}  // namespace detail

/// The strongest terms of a spectrum, of interactions, or of a selection.
template <TermRange Terms>
Svg bar_chart(const Terms& terms, const DisplayOptions& options = {}) {
  const std::vector<Term> shown = detail::terms_to_show(terms, options);
  return detail::draw_bars(shown, detail::margins_of(terms, shown, options),
                           detail::count_without_constant(terms), options);
}

/// The same for one value a feature, such as shapley(spectrum).
inline Svg bar_chart(std::span<const double> values, const DisplayOptions& options = {}) {
  detail::validate(options, values.size());
  return bar_chart(as_terms(values), options);
}

}  // namespace mobius
