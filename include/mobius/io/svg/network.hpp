// What the sentence, graph and patch plots draw: a value on each feature, and links among them.
#pragma once

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include <mobius/core/spectrum.hpp>
#include <mobius/explain/interactions.hpp>
#include <mobius/explain/select.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/io/display.hpp>
#include <mobius/io/svg/canvas.hpp>

namespace mobius::detail {

struct Network {
  std::vector<Term> nodes;  ///< one for each feature
  std::vector<Term> links;  ///< the strongest terms of two or more features
  std::string node_meaning;
  std::string link_meaning;
  double node_scale = largest_magnitude(nodes);
  double link_scale = largest_magnitude(links);

  [[nodiscard]] double thickness(const Term& link) const {
    return 1 + 4 * (std::abs(link.value) / link_scale);
  }

  /// Draws two lines below y, and returns the height of the picture.
  double draw_key(Canvas& canvas, double y) const {
    canvas.colour_key(y + 16, node_scale, node_meaning);
    if (links.empty()) return y + 36;
    canvas.note(y + 33, "Links: the " + std::to_string(links.size()) + " strongest " +
                            link_meaning + ", up to ±" + number_text(link_scale, 3) +
                            ". Red raises, blue lowers.");
    return y + 52;
  }
};

/// Shapley values on the features, and Möbius terms among them.
inline Network network_of(const Spectrum& spectrum, const DisplayOptions& options) {
  validate(options, spectrum.n());
  return {as_terms(shapley(spectrum)), strongest(spectrum, options.count, 2), "Shapley value",
          "Möbius terms"};
}

/// The index's first order on the features, and its higher orders among them.
inline Network network_of(const Interactions& values, const DisplayOptions& options) {
  validate(options, values.n());
  std::vector<double> singles(values.n());
  for (const Interaction& entry : values) {
    if (entry.features.size() == 1)
      singles[static_cast<std::size_t>(entry.features[0])] = entry.value;
  }
  const bool terms = values.index() == Index::moebius;
  const std::string index(to_string(values.index()));
  return {as_terms(singles), strongest(values, options.count, 2),
          terms ? "effect on its own" : index + " of one feature",
          terms ? "Möbius terms" : index + " values"};
}

template <class Source>
concept NetworkSource = requires(const Source& source) { network_of(source, DisplayOptions{}); };

/// Joins features at their places: two by a curve, more by spokes from a dot. Both lean towards
/// `bend` from the middle, so that links along one line stay apart.
inline void draw_link(Canvas& canvas, const Term& link, const std::vector<Point>& places,
                      Point bend, double thickness) {
  const auto place = [&](int feature) { return places[static_cast<std::size_t>(feature)]; };
  std::string steps;
  if (link.features.size() == 2) {
    steps = "M" + pixels(place(link.features[0])) + "Q" + pixels(bend) + " " +
            pixels(place(link.features[1]));
  } else {
    for (const int i : link.features) steps += "M" + pixels(place(i)) + "L" + pixels(bend);
  }
  canvas.path(steps, "#fff", thickness + 1.5, "opacity='0.7'");
  canvas.path(steps, colour(link.value), thickness, "opacity='0.85' stroke-linecap='round'");
  for (const int i : link.features) canvas.disc(place(i), 1.5 + thickness / 2, colour(link.value));
  if (link.features.size() > 2)
    canvas.disc(bend, 3 + thickness / 2, colour(link.value), "stroke='#fff'");
}

inline Point middle_of(const Term& link, const std::vector<Point>& places) {
  const auto count = static_cast<double>(link.features.size());
  Point middle;
  for (const int i : link.features) {
    middle.x += places[static_cast<std::size_t>(i)].x / count;
    middle.y += places[static_cast<std::size_t>(i)].y / count;
  }
  return middle;
}

}  // namespace mobius::detail
