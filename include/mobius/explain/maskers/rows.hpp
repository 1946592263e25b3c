// Maskers for models of a fixed-size row. Absent features take their values from a reference row:
//
//   f(m) = the mean over the reference rows r of model(input where m is set, r elsewhere)
//
// A model is called as model(const std::vector<T>& row), returning a number or a range of them, or
// as model(const std::vector<T>& rows, std::span<double> out) on rows that lie end to end. Taking
// std::span<const T> does as well.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <valarray>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/explain/maskers/layout.hpp>
#include <mobius/explain/maskers/model_call.hpp>

namespace mobius {

/// An f for `transform`. It keeps copies of its data, and is as thread-safe as its model.
template <class Model, class T>
class RowMasker {
  template <class Input>
  static constexpr bool takes_batch = std::invocable<Model&, const Input&, std::span<double>>;
  template <class Input>
  static constexpr bool takes = takes_batch<Input> || std::invocable<Model&, const Input&>;
  // No span can view a std::vector<bool>.
  static constexpr bool as_span = std::same_as<T, bool> && !takes<std::vector<T>>;
  using Buffer = std::conditional_t<as_span, std::valarray<T>, std::vector<T>>;
  using Rows = std::conditional_t<as_span, std::span<const T>, std::vector<T>>;

  static constexpr bool batched = takes_batch<Rows>;
  static_assert(takes<Rows>,
                "the model must be callable as model(std::span<const T> row) or as "
                "model(std::span<const T> rows, std::span<double> out), T as in the input");

 public:
  RowMasker(Model model, std::vector<T> input, std::vector<T> references, detail::Layout layout,
            const MaskerOptions& options)
      : model_(std::move(model)),
        input_(std::move(input)),
        references_(std::move(references)),
        layout_(std::move(layout)),
        outputs_(static_cast<std::size_t>(options.outputs)) {
    constexpr std::size_t most_bytes = std::size_t{64} << 20;  // keeps batches of images in bounds
    detail::validate(options);
    if (input_.empty()) throw std::invalid_argument("mobius: the input is empty");
    if (references_.empty() || references_.size() % input_.size() != 0) {
      throw std::invalid_argument("mobius: the background has " +
                                  std::to_string(references_.size()) +
                                  " values; it needs one or more rows of " +
                                  std::to_string(input_.size()) + ", as the input has");
    }
    const std::size_t fit = std::max<std::size_t>(1, most_bytes / (sizeof(T) * input_.size()));
    batch_ = batched ? std::min(fit, static_cast<std::size_t>(options.max_inputs)) : 1;
  }

  /// The number of features, to pass to `transform`.
  [[nodiscard]] std::size_t n() const { return layout_.n(); }
  [[nodiscard]] std::size_t outputs() const { return outputs_; }

  /// The features whose values are the same in the input and in every reference row.
  [[nodiscard]] Mask inert_features() const {
    return layout_.features_where([&](std::size_t column) {
      for (std::size_t i = column; i < references_.size(); i += input_.size()) {
        if (!detail::is_same_input<T>(input_[column], references_[i])) return false;
      }
      return true;
    });
  }

  /// Writes outputs() numbers for each mask.
  void operator()(std::span<const Mask> masks, std::span<double> out) const {
    detail::require_call(masks, n(), out.size(), outputs_);
    const std::size_t width = input_.size();
    const std::size_t references = references_.size() / width;
    const std::size_t total = masks.size() * references;
    std::fill(out.begin(), out.end(), 0);
    Buffer rows;
    std::vector<double> answers;
    for (std::size_t first = 0; first < total; first += batch_) {
      const std::size_t count = std::min(batch_, total - first);
      rows.resize(count * width);
      for (std::size_t i = 0; i < count; ++i) {
        blend(masks[(first + i) / references], (first + i) % references,
              std::next(std::begin(rows), static_cast<std::ptrdiff_t>(i * width)));
      }
      answers.assign(count * outputs_, detail::unwritten);
      if constexpr (as_span) {
        call({&rows[0], rows.size()}, answers);
      } else {
        call(rows, answers);
      }
      // Rows are added in one order, so the size of a batch changes no bit.
      for (std::size_t i = 0; i < count; ++i) {
        const std::size_t slot = (first + i) / references * outputs_;
        for (std::size_t k = 0; k < outputs_; ++k) out[slot + k] += answers[i * outputs_ + k];
      }
    }
    for (double& sum : out) sum /= static_cast<double>(references);
  }

  /// Absent for a batch model, where `transform` would prefer it and lose the batches.
  double operator()(const Mask& mask) const
    requires(!batched)
  {
    double value = 0;
    (*this)({&mask, 1}, {&value, 1});
    return value;
  }

 private:
  template <class Iterator>
  void blend(const Mask& mask, std::size_t reference, Iterator row) const {
    const auto offset = static_cast<std::ptrdiff_t>(reference * input_.size());
    // Indexed rather than branched on: the bits of a mask cannot be predicted.
    const std::array sources{references_.begin() + offset, input_.begin()};
    layout_.for_each_run(mask, [&](std::size_t first, std::size_t count, bool present) {
      const auto source = sources[present ? 1 : 0];
      const auto at = static_cast<std::ptrdiff_t>(first);
      if (count == 1) {
        row[at] = source[at];
      } else {
        std::copy_n(source + at, count, row + at);
      }
    });
  }

  void call(const Rows& rows, std::span<double> answers) const {
    if constexpr (batched) {
      model_(rows, answers);
    } else {
      detail::store(model_(rows), answers);
    }
  }

  mutable Model model_;
  std::vector<T> input_;
  std::vector<T> references_;
  detail::Layout layout_;
  std::size_t outputs_;
  std::size_t batch_ = 1;
};

namespace detail {

template <class T, class Row>
void append_row(std::vector<T>& rows, const Row& row, std::size_t width) {
  if (std::size(row) != width) {
    throw std::invalid_argument("mobius: a baseline or background row has " +
                                std::to_string(std::size(row)) + " values, and the input has " +
                                std::to_string(width));
  }
  for (const auto& value : row) rows.push_back(stand_in<T>(value));
}

}  // namespace detail

/// Averages over every row of a background: a range of rows, or one range of rows end to end.
template <class Model, std::ranges::sized_range Input, std::ranges::sized_range Background>
auto background_masker(Model model, const Input& input, const Background& background,
                       const MaskerOptions& options = {}) {
  using T = std::ranges::range_value_t<Input>;
  using Item = std::ranges::range_value_t<Background>;
  std::vector<T> rows;
  if constexpr (std::convertible_to<Item, T> && !std::is_array_v<Item>) {
    static_assert(std::floating_point<T> || !std::floating_point<Item>,
                  "an input of integers would round the baseline; give both as floating point");
    detail::append_row(rows, background, std::size(background));
  } else {
    static_assert(std::floating_point<T> || !std::floating_point<std::ranges::range_value_t<Item>>,
                  "an input of integers would round the background; give both as floating point");
    for (const auto& row : background) detail::append_row(rows, row, std::size(input));
  }
  return RowMasker(std::move(model), detail::copy_of(input), std::move(rows),
                   detail::Layout::of_groups(options.groups, std::size(input)), options);
}

/// Absent features take their values from one baseline row.
template <class Model, std::ranges::sized_range Input, std::ranges::sized_range Baseline>
auto baseline_masker(Model model, const Input& input, const Baseline& baseline,
                     const MaskerOptions& options = {}) {
  return background_masker(std::move(model), input, std::span(&baseline, 1), options);
}

}  // namespace mobius
