// A text with its words coloured, and its interactions as arcs above them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <mobius/io/display.hpp>
#include <mobius/io/svg/canvas.hpp>
#include <mobius/io/svg/network.hpp>

namespace mobius {
namespace detail {

class SentencePlot {
 public:
  SentencePlot(const Network& network, const DisplayOptions& options)
      : network_(&network), options_(&options) {
    set_words();
    set_arcs();
  }

  Svg draw() {
    double y = canvas_.title(options_->title);
    for (const int levels : levels_in_line_) {
      line_tops_.push_back(y + (levels == 0 ? 0 : level_height * (levels + 1)));
      y = line_tops_.back() + word_height + gap;
    }
    // A curve crosses over the boxes in its way; behind them it would seem to end there.
    for (std::size_t i = 0; i < words_.size(); ++i) draw_box(words_[i], network_->nodes[i]);
    for (const Arc& arc : arcs_) draw_curves(arc);
    for (const Arc& arc : arcs_) draw_value(arc);
    for (std::size_t i = 0; i < words_.size(); ++i) draw_word(words_[i], network_->nodes[i]);
    return canvas_.finish(right_ + Canvas::margin, network_->draw_key(canvas_, y));
  }

 private:
  static constexpr double line_width = 820;
  static constexpr double word_height = 28;
  static constexpr double level_height = 17;
  static constexpr double gap = 5;

  struct Word {
    std::string text;
    std::size_t line;
    double left;
    double width;
    int ends = 0;  // of arcs
    int ends_drawn = 0;
  };

  /// Rises from its words to a peak above the first line that holds one.
  struct Arc {
    const Term* term;
    std::size_t line;
    double left;
    double right;
    int level = 1;
  };

  /// A few words are set large and apart, which leaves room for their arcs.
  [[nodiscard]] bool is_short() const { return network_->nodes.size() <= 12; }
  [[nodiscard]] double font_size() const { return is_short() ? 18 : 14; }

  void set_words() {
    const double padding = is_short() ? 26 : 6;
    double x = line_width;
    for (const Term& node : network_->nodes) {
      std::string text =
          feature_label(node.features[0], *options_, (line_width - 80) / font_size());
      const double width = text_width(text, font_size()) + padding;
      if (x + width > line_width) {
        levels_in_line_.push_back(0);
        x = Canvas::margin;
      }
      words_.push_back({std::move(text), levels_in_line_.size() - 1, x, width});
      right_ = std::max(right_, x + width);
      x += width + gap;
    }
  }

  /// Narrow arcs go first, and each later one clears those that it overlaps.
  void set_arcs() {
    constexpr double label_room = 32;
    for (const Term& link : network_->links) {
      Arc arc{&link, word(link.features[0]).line, line_width, 0};
      for (const int i : link.features) {
        const double centre = word(i).left + word(i).width / 2;
        arc.left = std::min(arc.left, centre);
        arc.right = std::max(arc.right, centre);
        ++word(i).ends;
      }
      const double middle = std::max((arc.left + arc.right) / 2, label_room);
      arc.left = std::min(arc.left, middle - label_room);
      arc.right = std::max(arc.right, middle + label_room);
      right_ = std::max(right_, arc.right);
      const auto wider = std::find_if(arcs_.begin(), arcs_.end(), [&](const Arc& other) {
        return other.right - other.left > arc.right - arc.left;
      });
      arcs_.insert(wider, arc);
    }
    for (auto arc = arcs_.begin(); arc != arcs_.end(); ++arc) {
      for (auto below = arcs_.begin(); below != arc; ++below) {
        if (below->line == arc->line && below->left < arc->right && arc->left < below->right) {
          arc->level = std::max(arc->level, below->level + 1);
        }
      }
      levels_in_line_[arc->line] = std::max(levels_in_line_[arc->line], arc->level);
    }
  }

  Word& word(int feature) { return words_[static_cast<std::size_t>(feature)]; }

  [[nodiscard]] Point peak_of(const Arc& arc) const {
    return {(arc.left + arc.right) / 2, line_tops_[arc.line] - level_height * (arc.level + 0.4)};
  }

  void draw_curves(const Arc& arc) {
    const Point peak = peak_of(arc);
    const std::string stroke = colour(arc.term->value);
    const double thickness = network_->thickness(*arc.term);
    std::string steps;
    for (const int i : arc.term->features) {
      Word& end = word(i);
      // Later arcs are wider, so they start further from their peak and nest without crossing.
      const double outwards = end.left + end.width / 2 < peak.x ? -1 : 1;
      const double offset = static_cast<double>(end.ends_drawn++) / end.ends;
      const Point foot{end.left + end.width * (0.5 + 0.45 * outwards * offset),
                       line_tops_[end.line]};
      steps += "M" + pixels(foot) + "Q" + pixels({foot.x, peak.y}) + " " + pixels(peak);
      canvas_.disc(foot, 2 + thickness / 2, stroke);
    }
    canvas_.path(steps, stroke, thickness,
                 levels_in_line_.size() == 1 ? "opacity='0.7'" : "opacity='0.45'");
  }

  void draw_value(const Arc& arc) {
    const Point peak = peak_of(arc);
    const std::string value = signed_text(arc.term->value, 3);
    const double width = text_width(value, 11) + 8;
    canvas_.with_tooltip(term_tooltip(*arc.term, *options_), [&] {
      canvas_.box({peak.x - width / 2, peak.y - 7.5}, {width, 15}, "#fff",
                  "rx='7' stroke='" + colour(arc.term->value) + "'");
      canvas_.text(peak, value, {.size = 11, .anchor = "middle"});
    });
  }

  void draw_box(const Word& shown, const Term& node) {
    canvas_.box({shown.left, line_tops_[shown.line]}, {shown.width, word_height},
                tint(node.value / network_->node_scale),
                shown.ends > 0 && !is_short() ? "rx='4' stroke='#444'" : "rx='4'");
  }

  void draw_word(const Word& shown, const Term& node) {
    const Point centre{shown.left + shown.width / 2, line_tops_[shown.line] + word_height / 2};
    canvas_.with_tooltip(term_tooltip(node, *options_), [&] {
      canvas_.text(centre, shown.text, {.size = font_size(), .anchor = "middle"});
    });
  }

  const Network* network_;
  const DisplayOptions* options_;
  Canvas canvas_;
  std::vector<Word> words_;
  std::vector<Arc> arcs_;
  std::vector<int> levels_in_line_;
  std::vector<double> line_tops_;
  double right_ = 0;
};

}  // namespace detail

/// The names are the words or sentences. A spectrum shows Shapley values and Möbius terms;
/// interactions show their first order and their higher orders.
template <detail::NetworkSource Source>
Svg sentence_plot(const Source& source, const DisplayOptions& options) {
  const detail::Network network = detail::network_of(source, options);
  return detail::SentencePlot(network, options).draw();
}

}  // namespace mobius
