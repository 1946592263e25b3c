// A masker for images: a feature is one patch of a grid, counted row by row from the top left.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/explain/maskers/layout.hpp>
#include <mobius/explain/maskers/rows.hpp>

namespace mobius {

/// Pixel (y, x) is in patch row y * rows / height and patch column x * columns / width.
struct PatchGrid {
  std::int64_t height = 0;
  std::int64_t width = 0;
  std::int64_t channels = 3;
  std::int64_t rows = 4;
  std::int64_t columns = 4;
  /// Whole planes one after another, as in PyTorch and ONNX. If false, whole pixels.
  bool channels_first = true;
};

namespace detail {

inline void validate(const PatchGrid& grid) {
  require_between("the image's height", grid.height, 1, limits::features);
  require_between("the image's width", grid.width, 1, limits::features);
  require_between("the number of channels", grid.channels, 1, limits::features);
  require_between("the number of rows of patches", grid.rows, 1, grid.height);
  require_between("the number of columns of patches", grid.columns, 1, grid.width);
}

inline Layout patch_layout(const PatchGrid& grid, std::size_t values) {
  validate(grid);
  if (std::cmp_not_equal(values, grid.height * grid.width * grid.channels)) {
    throw std::invalid_argument("mobius: the image has " + std::to_string(values) +
                                " values, but height, width and channels make " +
                                std::to_string(grid.height * grid.width * grid.channels));
  }
  const std::int64_t planes = grid.channels_first ? grid.channels : 1;
  std::vector<int> feature_at;
  feature_at.reserve(values);
  for (std::int64_t line = 0; line < planes * grid.height; ++line) {
    const std::int64_t row = line % grid.height * grid.rows / grid.height;
    for (std::int64_t x = 0; x < grid.width; ++x) {
      const auto patch = static_cast<int>(row * grid.columns + x * grid.columns / grid.width);
      feature_at.insert(feature_at.end(), static_cast<std::size_t>(grid.channels / planes), patch);
    }
  }
  return {feature_at, static_cast<std::size_t>(grid.rows * grid.columns)};
}

}  // namespace detail

/// Absent patches show `fill`: one value, a value for each channel, or a whole image such as a
/// blurred copy. The model is called as for baseline_masker, with images as rows.
template <class Model, std::ranges::sized_range Image>
auto patch_masker(Model model, const Image& image, const PatchGrid& grid,
                  const std::vector<std::ranges::range_value_t<Image>>& fill = {0},
                  const MaskerOptions& options = {}) {
  if (!options.groups.empty()) {
    throw std::invalid_argument(
        "mobius: the grid sets the groups; for other regions give groups to baseline_masker");
  }
  const std::size_t size = std::size(image);
  detail::Layout layout = detail::patch_layout(grid, size);
  if (fill.size() != 1 && fill.size() != size && std::ssize(fill) != grid.channels) {
    throw std::invalid_argument("mobius: the fill has " + std::to_string(fill.size()) +
                                " values; give one, one for each channel, or a whole image");
  }
  std::vector<std::ranges::range_value_t<Image>> hidden(size);
  for (std::size_t i = 0; i < size; ++i) {
    hidden[i] = fill[grid.channels_first ? i / (size / fill.size()) : i % fill.size()];
  }
  return RowMasker(std::move(model), detail::copy_of(image), std::move(hidden), std::move(layout),
                   options);
}

}  // namespace mobius
