// An image with its patches coloured, and their interactions drawn across it.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mobius/explain/maskers/patches.hpp>
#include <mobius/io/display.hpp>
#include <mobius/io/svg/canvas.hpp>
#include <mobius/io/svg/network.hpp>

namespace mobius {

/// The bytes of an image file. Without any, the patches are drawn alone.
struct ImageFile {
  enum class Format : std::uint8_t { png, jpeg };
  std::string bytes{};
  Format format = Format::png;
};

namespace detail {

/// RFC 4648.
inline std::string base64(std::string_view bytes) {
  constexpr std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t first = 0; first < bytes.size(); first += 3) {
    const std::string_view part = bytes.substr(first, 3);
    std::uint32_t bits = 0;
    for (std::size_t i = 0; i < part.size(); ++i) {
      bits |= std::uint32_t{static_cast<unsigned char>(part[i])} << (16 - 8 * i);
    }
    for (std::size_t i = 0; i < 4; ++i)
      text += i <= part.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

/// In grey, so that its own colours are not read as values.
inline void draw_image(Canvas& canvas, const ImageFile& image, Point corner, Point size) {
  const bool png = image.format == ImageFile::Format::png;
  if (!image.bytes.starts_with(png ? "\x89PNG" : "\xFF\xD8\xFF")) {
    throw std::invalid_argument(std::string("mobius: the image's bytes are not those of a ") +
                                (png ? "PNG" : "JPEG") + " file");
  }
  canvas.raw(
      "<filter id='grey'><feColorMatrix type='saturate' values='0'/></filter>\n"
      "<image filter='url(#grey)' preserveAspectRatio='none' x='" +
      pixels(corner.x) + "' y='" + pixels(corner.y) + "' width='" + pixels(size.x) + "' height='" +
      pixels(size.y) + "' xlink:href='data:image/" + (png ? "png" : "jpeg") + ";base64," +
      base64(image.bytes) + "'/>\n");
}

/// Text that can be read on any image.
inline void draw_tag(Canvas& canvas, Point at, std::string_view text) {
  canvas.box({at.x, at.y - 7}, {text_width(text, 11) + 6, 14}, "#fff", "rx='3' opacity='0.75'");
  canvas.text({at.x + 3, at.y}, text, {.size = 11});
}

inline Svg draw_patches(const Network& network, const PatchGrid& grid, const ImageFile& image,
                        const DisplayOptions& options) {
  constexpr double longer_side = 448;
  constexpr double room_for_text = 54;
  validate(grid);
  if (std::cmp_not_equal(network.nodes.size(), grid.rows * grid.columns)) {
    throw std::invalid_argument("mobius: the grid has " + std::to_string(grid.rows * grid.columns) +
                                " patches for " + std::to_string(network.nodes.size()) +
                                " features");
  }
  const double zoom = longer_side / static_cast<double>(std::max(grid.height, grid.width));
  const Point size{zoom * static_cast<double>(grid.width), zoom * static_cast<double>(grid.height)};
  Canvas canvas;
  const Point origin{Canvas::margin, canvas.title(options.title)};
  if (!image.bytes.empty()) draw_image(canvas, image, origin, size);

  // The first pixel of a patch, as patch_masker cuts them.
  const auto edge = [zoom](std::int64_t patch, std::int64_t patches, std::int64_t length) {
    const std::int64_t pixel = (patch * length + patches - 1) / patches;
    return zoom * static_cast<double>(pixel);
  };
  std::vector<Point> centres;
  Canvas labels;  // drawn last, above the links
  for (const Term& node : network.nodes) {
    const std::int64_t row = node.features[0] / grid.columns;
    const std::int64_t column = node.features[0] % grid.columns;
    const Point from{edge(column, grid.columns, grid.width), edge(row, grid.rows, grid.height)};
    const Point cell{edge(column + 1, grid.columns, grid.width) - from.x,
                     edge(row + 1, grid.rows, grid.height) - from.y};
    const Point corner{origin.x + from.x, origin.y + from.y};
    centres.push_back({corner.x + cell.x / 2, corner.y + cell.y / 2});
    canvas.with_tooltip(term_tooltip(node, options), [&] {
      canvas.box(corner, cell, tint(node.value / network.node_scale),
                 image.bytes.empty() ? "stroke='#fff'" : "stroke='#fff' fill-opacity='0.55'");
    });
    if (std::min(cell.x, cell.y) < room_for_text) continue;
    draw_tag(labels, {corner.x + 2, corner.y + 10},
             feature_label(node.features[0], options, (cell.x - 10) / 11));
    draw_tag(labels, {corner.x + 2, corner.y + cell.y - 10}, signed_text(node.value, 2));
  }
  for (auto link = network.links.rbegin(); link != network.links.rend(); ++link) {
    // A sideways bend keeps a link off the patches between its ends.
    constexpr double sideways = 0.15;
    const Point middle = middle_of(*link, centres);
    const Point first = centres[static_cast<std::size_t>(link->features.front())];
    const Point last = centres[static_cast<std::size_t>(link->features.back())];
    const Point bend{
        std::clamp(middle.x + sideways * (last.y - first.y), origin.x, origin.x + size.x),
        std::clamp(middle.y - sideways * (last.x - first.x), origin.y, origin.y + size.y)};
    canvas.with_tooltip(term_tooltip(*link, options),
                        [&] { draw_link(canvas, *link, centres, bend, network.thickness(*link)); });
  }
  canvas.raw(labels.finish(0, 0).body);
  return canvas.finish(size.x + 2 * Canvas::margin, network.draw_key(canvas, origin.y + size.y));
}

}  // namespace detail

/// A spectrum shows Shapley values and Möbius terms; interactions show their first order and their
/// higher orders. The image is embedded.
template <detail::NetworkSource Source>
Svg patch_plot(const Source& source, const PatchGrid& grid, const ImageFile& image = {},
               const DisplayOptions& options = {}) {
  return detail::draw_patches(detail::network_of(source, options), grid, image, options);
}

}  // namespace mobius
