// A picture that needs no other file, and ways to combine and save such pictures.
#pragma once

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <string>
#include <vector>

#include <mobius/io/text.hpp>
#include <mobius/io/write_file.hpp>

namespace mobius {

namespace detail {
/// A length in pixels, as an attribute's value.
inline std::string pixels(double length) {
  return number_text(std::round(length * 10) / 10, 9);
}
}  // namespace detail

struct Svg {
  double width = 0;
  double height = 0;
  std::string body{};  ///< the elements

  /// The whole document.
  [[nodiscard]] std::string text() const {
    const std::string w = detail::pixels(std::ceil(width));
    const std::string h = detail::pixels(std::ceil(height));
    return "<svg xmlns='http://www.w3.org/2000/svg' xmlns:xlink='http://www.w3.org/1999/xlink' "
           "width='" +
           w + "' height='" + h + "' viewBox='0 0 " + w + " " + h +
           "' font-family='Helvetica, Arial, sans-serif'>\n"
           "<rect width='100%' height='100%' fill='#fff'/>\n" +
           body + "</svg>\n";
  }

  /// Draws another picture with its top left corner at (x, y), growing to hold it.
  void place(const Svg& part, double x, double y) {
    body += "<g transform='translate(" + detail::pixels(x) + " " + detail::pixels(y) + ")'>\n" +
            part.body + "</g>\n";
    width = std::max(width, x + part.width);
    height = std::max(height, y + part.height);
  }
};

inline Svg side_by_side(const std::vector<Svg>& parts) {
  Svg whole;
  for (const Svg& part : parts) whole.place(part, whole.width, 0);
  return whole;
}

inline Svg stacked(const std::vector<Svg>& parts) {
  Svg whole;
  for (const Svg& part : parts) whole.place(part, 0, whole.height);
  return whole;
}

inline void save(const std::filesystem::path& path, const Svg& picture) {
  write_file(path, picture.text());
}

}  // namespace mobius
