// Features on a circle, joined by their interactions.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <string>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/io/display.hpp>
#include <mobius/io/svg/canvas.hpp>
#include <mobius/io/svg/network.hpp>

namespace mobius {
namespace detail {

/// The features of the links, and the `count` strongest.
inline std::vector<int> graph_features(const Network& network, std::int64_t count) {
  Mask shown(network.nodes.size());
  for (const Term& node : strongest(network.nodes, count)) {
    shown.set(static_cast<std::size_t>(node.features[0]));
  }
  for (const Term& link : network.links) {
    for (const int i : link.features) shown.set(static_cast<std::size_t>(i));
  }
  return shown.features();
}

inline Svg draw_graph(const Network& network, const DisplayOptions& options) {
  constexpr double label_ems = 16;
  constexpr double spacing = 20;  // of nodes along the circle
  constexpr double turn = 2 * std::numbers::pi;
  const std::vector<int> features = graph_features(network, options.count);
  const auto count = static_cast<double>(features.size());
  const double radius = std::max(130.0, spacing * count / turn);
  const auto angle_of = [&](std::size_t i) {
    return turn * ((static_cast<double>(i) + 0.5) / count - 0.25);
  };

  std::vector<std::string> labels;
  Point reach{radius, radius};
  for (std::size_t i = 0; i < features.size(); ++i) {
    labels.push_back(feature_label(features[i], options, label_ems));
    const double length = radius + spacing + text_width(labels.back());
    reach = {std::max(reach.x, length * std::abs(std::cos(angle_of(i)))),
             std::max(reach.y, length * std::abs(std::sin(angle_of(i))))};
  }
  Canvas canvas;
  const Point centre{Canvas::margin + reach.x, canvas.title(options.title) + reach.y};
  const auto towards = [&](std::size_t i, double distance) {
    return Point{centre.x + distance * std::cos(angle_of(i)),
                 centre.y + distance * std::sin(angle_of(i))};
  };
  std::vector<Point> places(network.nodes.size());
  for (std::size_t i = 0; i < features.size(); ++i) {
    places[static_cast<std::size_t>(features[i])] = towards(i, radius);
  }
  for (auto link = network.links.rbegin(); link != network.links.rend(); ++link) {
    const Point middle = middle_of(*link, places);
    const double pull = link->features.size() == 2 ? 0.5 : 0.2;
    const Point bend{std::lerp(middle.x, centre.x, pull), std::lerp(middle.y, centre.y, pull)};
    canvas.with_tooltip(term_tooltip(*link, options),
                        [&] { draw_link(canvas, *link, places, bend, network.thickness(*link)); });
  }
  for (std::size_t i = 0; i < features.size(); ++i) {
    const Term& node = network.nodes[static_cast<std::size_t>(features[i])];
    const double share = node.value / network.node_scale;
    const bool on_left = std::cos(angle_of(i)) < 0;
    canvas.with_tooltip(term_tooltip(node, options), [&] {
      canvas.disc(towards(i, radius), 4 + 6 * std::sqrt(std::abs(share)), tint(share),
                  "stroke='#555'");
      canvas.text(towards(i, radius + 15), labels[i],
                  {.anchor = on_left ? "end" : "start",
                   .degrees = angle_of(i) / turn * 360 + (on_left ? 180 : 0)});
    });
  }
  double y = centre.y + reach.y;
  if (features.size() < network.nodes.size()) {
    y += 16;
    canvas.note(y, std::to_string(features.size()) + " of " + std::to_string(network.nodes.size()) +
                       " features: the strongest, and those with a link.");
  }
  return canvas.finish(2 * centre.x, network.draw_key(canvas, y));
}

}  // namespace detail

/// A spectrum shows Shapley values and Möbius terms; interactions show their first order and their
/// higher orders. Terms of three or more features meet in a dot.
template <detail::NetworkSource Source>
Svg graph_plot(const Source& source, const DisplayOptions& options = {}) {
  return detail::draw_graph(detail::network_of(source, options), options);
}

}  // namespace mobius
