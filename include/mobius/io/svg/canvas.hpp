// The shapes, colours and furniture of the plots. All text is escaped here.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include <mobius/io/svg/svg.hpp>
#include <mobius/io/text.hpp>

namespace mobius::detail {

struct Point {
  double x = 0;
  double y = 0;
};

inline std::string pixels(Point point) {
  return pixels(point.x) + " " + pixels(point.y);
}

/// Red raises f and blue lowers it, as in shap. The two differ in colour-blind sight as well.
inline std::string colour(double value, double strength = 1) {
  constexpr std::array<double, 3> red{222, 60, 85};
  constexpr std::array<double, 3> blue{40, 125, 215};
  constexpr double pale = 246;
  std::string text = "#";
  for (const double channel : value < 0 ? blue : red) {
    const auto level = static_cast<std::size_t>(std::lround(pale + (channel - pale) * strength));
    for (const std::size_t digit : {level / 16, level % 16}) text += "0123456789abcdef"[digit];
  }
  return text;
}

/// The colour of a feature whose value is `share` of the largest; light enough to bear black text.
inline std::string tint(double share) {
  return colour(share, 0.75 * std::abs(share));
}

inline std::string escaped(std::string_view text) {
  std::string xml;
  for (const Character& character : printable_characters(text)) {
    switch (character.code) {
      case '<':
        xml += "&lt;";
        break;
      case '>':
        xml += "&gt;";
        break;
      case '&':
        xml += "&amp;";
        break;
      default:
        xml += character.bytes;
    }
  }
  return xml;
}

struct TextStyle {
  double size = 13;
  const char* anchor = "start";
  const char* fill = "#222";
  bool bold = false;
  double degrees = 0;
};

inline double text_width(std::string_view text, double size = TextStyle{}.size) {
  return size * width_of(printable_characters(text));
}

class Canvas {
 public:
  static constexpr double margin = 16;
  static constexpr const char* grey = "#666";

  /// Returns the y at which the plot itself begins.
  double title(std::string_view title) {
    constexpr double size = 15;
    constexpr double most_ems = 60;
    if (title.empty()) return margin;
    const std::string shown = shortened(title, most_ems);
    text({margin, margin + 8}, shown, {.size = size, .bold = true});
    width_ = std::max(width_, 2 * margin + 1.05 * text_width(shown, size));
    return margin + 28;
  }

  /// Centred on at.y.
  void text(Point at, std::string_view content, TextStyle style = {}) {
    body_ += "<text transform='translate(" + pixels(at) + ")";
    if (style.degrees != 0) body_ += " rotate(" + pixels(style.degrees) + ")";
    body_ += "' y='" + pixels(0.35 * style.size) + "' font-size='" + pixels(style.size) +
             "' text-anchor='" + style.anchor + "' fill='" + style.fill +
             (style.bold ? "' font-weight='bold'>" : "'>") + escaped(content) + "</text>\n";
  }

  /// Small grey text at the left margin.
  void note(double y, std::string_view content) {
    constexpr double size = 11;
    text({margin, y}, content, {.size = size, .fill = grey});
    width_ = std::max(width_, 2 * margin + text_width(content, size));
  }

  void box(Point corner, Point size, std::string_view fill, std::string_view attributes = "") {
    shape("rect x='" + pixels(corner.x) + "' y='" + pixels(corner.y) + "' width='" +
              pixels(size.x) + "' height='" + pixels(size.y),
          fill, attributes);
  }

  void disc(Point centre, double radius, std::string_view fill, std::string_view attributes = "") {
    shape("circle cx='" + pixels(centre.x) + "' cy='" + pixels(centre.y) + "' r='" + pixels(radius),
          fill, attributes);
  }

  void path(std::string_view steps, std::string_view stroke, double thickness,
            std::string_view attributes = "") {
    shape("path d='" + std::string(steps) + "' stroke='" + std::string(stroke) +
              "' stroke-width='" + pixels(thickness),
          "none", attributes);
  }

  void line(Point from, Point to, std::string_view stroke, double thickness = 1,
            std::string_view attributes = "") {
    path("M" + pixels(from) + "L" + pixels(to), stroke, thickness, attributes);
  }

  /// What `draw` draws shows this text under the pointer.
  template <class Draw>
  void with_tooltip(std::string_view content, Draw draw) {
    body_ += "<g><title>" + escaped(content) + "</title>\n";
    draw();
    body_ += "</g>\n";
  }

  /// The tints from -largest to +largest, on one line.
  void colour_key(double y, double largest, std::string_view meaning) {
    constexpr int steps = 4;
    constexpr double cell = 12;
    const std::string low = signed_text(-largest, 3);
    double x = margin + text_width(low, 11);
    text({x, y}, low, {.size = 11, .anchor = "end", .fill = grey});
    x += 4;
    for (int i = -steps; i <= steps; ++i, x += cell) {
      box({x, y - 5}, {cell, 10}, tint(static_cast<double>(i) / steps));
    }
    const std::string rest = signed_text(largest, 3) + " " + std::string(meaning);
    text({x + 4, y}, rest, {.size = 11, .fill = grey});
    width_ = std::max(width_, x + 4 + text_width(rest, 11) + margin);
  }

  /// Markup that the caller vouches for.
  void raw(std::string_view markup) { body_ += markup; }

  Svg finish(double width, double height) {
    return {std::max(width, width_), height, std::move(body_)};
  }

 private:
  void shape(const std::string& opening, std::string_view fill, std::string_view attributes) {
    body_.append("<").append(opening).append("' fill='").append(fill).append("' ");
    body_.append(attributes).append("/>\n");
  }

  std::string body_;
  double width_ = 0;  // what titles and notes need
};

}  // namespace mobius::detail
