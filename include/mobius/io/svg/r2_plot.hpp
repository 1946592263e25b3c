// R² against the number of terms, with the two first-order models as levels.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

#include <mobius/core/faithfulness.hpp>
#include <mobius/io/svg/canvas.hpp>

namespace mobius {

struct NamedCurve {
  std::string name{};
  std::vector<FaithfulnessCurve::Point> points{};
};

struct CurveOptions {
  std::string title{};
  /// Drawn beside the main curve, such as another method's.
  std::vector<NamedCurve> others{};
};

namespace detail {

class CurvePlot {
 public:
  CurvePlot(const std::string& title, std::int64_t most_terms)
      : top_(canvas_.title(title) + 4),
        decades_(std::log10(std::max(10.0, static_cast<double>(most_terms)))) {
    const TextStyle below{.size = 11, .anchor = "middle", .fill = Canvas::grey};
    for (const double r2 : {0.0, 0.2, 0.4, 0.6, 0.8, 1.0}) {
      canvas_.line({left, y_of(r2)}, {left + size.x, y_of(r2)}, r2 == 0 ? "#999" : "#e6e6e6");
      canvas_.text({left - 6, y_of(r2)}, number_text(r2),
                   {.size = 11, .anchor = "end", .fill = Canvas::grey});
    }
    for (int decade = 0; decade <= decades_; ++decade) {
      for (const double step : {1, 2, 5}) {
        const double terms = step * std::pow(10, decade);
        if (x_of(terms) > left + size.x + 0.5 || (step > 1 && decades_ > 3)) continue;
        canvas_.line({x_of(terms), y_of(0)}, {x_of(terms), y_of(0) + 4}, "#999");
        canvas_.text({x_of(terms), y_of(0) + 13}, number_text(terms, 6), below);
      }
    }
    canvas_.text({left + size.x / 2, y_of(0) + 30}, "terms", {.anchor = "middle"});
    canvas_.text({Canvas::margin, y_of(0.5)}, "R²", {.anchor = "middle", .degrees = -90});
  }

  void curve(const NamedCurve& curve, const std::string& stroke) {
    std::string steps;
    for (const auto [terms, r2] : curve.points) {
      if (terms < 1) continue;  // the axis is logarithmic
      const Point point{x_of(static_cast<double>(terms)), y_of(r2)};
      steps += (steps.empty() ? "M" : "L") + pixels(point);
      canvas_.with_tooltip(std::to_string(terms) + " terms: " + number_text(r2),
                           [&] { canvas_.disc(point, 2.5, stroke); });
    }
    if (!steps.empty()) canvas_.path(steps, stroke, 2);
    key(curve.name, stroke, "");
  }

  void level(const std::string& name, double r2, const char* dashes) {
    canvas_.line({left, y_of(r2)}, {left + size.x, y_of(r2)}, "#444", 1.5, dashes);
    key(name + ", R² " + number_text(r2, 2), "#444", dashes);
  }

  Svg finish() { return canvas_.finish(left + size.x + Canvas::margin + 8, key_y() + 4); }

 private:
  static constexpr double left = 52;
  static constexpr Point size{300, 220};

  [[nodiscard]] double x_of(double terms) const {
    return left + size.x * std::log10(terms) / decades_;
  }
  /// A negative R² lies on the axis.
  [[nodiscard]] double y_of(double r2) const {
    if (std::isnan(r2)) throw std::invalid_argument("mobius: an R² of the curve is NaN");
    return top_ + size.y * (1 - std::clamp(r2, 0.0, 1.0));
  }
  [[nodiscard]] double key_y() const { return y_of(0) + 52 + 17 * keys_; }

  void key(const std::string& name, const std::string& stroke, const char* dashes) {
    canvas_.line({left, key_y()}, {left + 26, key_y()}, stroke, 2, dashes);
    canvas_.text({left + 32, key_y()}, shortened(name, (size.x - 20) / 12), {.size = 12});
    ++keys_;
  }

  Canvas canvas_;
  double top_;
  double decades_;
  int keys_ = 0;
};

}  // namespace detail

inline Svg r2_plot(const FaithfulnessCurve& curve, const CurveOptions& options = {}) {
  constexpr std::array strokes{"#de3c55", "#287dd7", "#e69f00", "#009e73", "#8856a7"};
  std::vector<NamedCurve> curves{{"Möbius terms", curve.points}};
  curves.insert(curves.end(), options.others.begin(), options.others.end());
  std::int64_t most_terms = 1;
  for (const NamedCurve& named : curves) {
    for (const FaithfulnessCurve::Point point : named.points)
      most_terms = std::max(most_terms, point.terms);
  }
  detail::CurvePlot plot(options.title, most_terms);
  for (std::size_t i = 0; i < curves.size(); ++i)
    plot.curve(curves[i], strokes[i % strokes.size()]);
  plot.level("Banzhaf values", curve.banzhaf_r2, "stroke-dasharray='7 4'");
  plot.level("Shapley values", curve.shapley_r2, "stroke-dasharray='2 3'");
  return plot.finish();
}

}  // namespace mobius
