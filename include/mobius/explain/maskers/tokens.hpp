// A masker for sequences. Absent tokens are dropped, or replaced by one token such as [MASK].
//
// A model is called as model(const std::vector<Token>& tokens), returning a number or a range of
// them, or as model(const std::vector<std::vector<Token>>& sequences, std::span<double> out).
// Taking a std::span of the same elements does as well.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <iterator>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/explain/maskers/layout.hpp>
#include <mobius/explain/maskers/model_call.hpp>

namespace mobius {

/// An f for `transform`. It keeps a copy of its tokens, and is as thread-safe as its model.
template <class Model, class Token>
class TokenMasker {
  using Sequence = std::vector<Token>;
  static constexpr bool batched =
      std::invocable<Model&, const std::vector<Sequence>&, std::span<double>>;
  static_assert(batched || std::invocable<Model&, const Sequence&>,
                "the model must be callable as model(std::span<const Token>) or as "
                "model(std::span<const std::vector<Token>>, std::span<double> out)");

 public:
  TokenMasker(Model model, Sequence tokens, std::optional<Token> replacement,
              const MaskerOptions& options)
      : model_(std::move(model)),
        tokens_(std::move(tokens)),
        replacement_(std::move(replacement)),
        layout_(detail::Layout::of_groups(options.groups, tokens_.size())),
        outputs_(static_cast<std::size_t>(options.outputs)),
        batch_(batched ? static_cast<std::size_t>(options.max_inputs) : 1) {
    detail::validate(options);
  }

  /// The number of features, to pass to `transform`.
  [[nodiscard]] std::size_t n() const { return layout_.n(); }
  [[nodiscard]] std::size_t outputs() const { return outputs_; }

  /// The features whose tokens all equal the replacement.
  [[nodiscard]] Mask inert_features() const {
    return layout_.features_where([&](std::size_t i) {
      return replacement_ && detail::is_same_input<Token>(tokens_[i], *replacement_);
    });
  }

  /// Writes outputs() numbers for each mask.
  void operator()(std::span<const Mask> masks, std::span<double> out) const {
    detail::require_call(masks, n(), out.size(), outputs_);
    std::fill(out.begin(), out.end(), detail::unwritten);
    std::vector<Sequence> sequences;
    for (std::size_t first = 0; first < masks.size(); first += batch_) {
      sequences.resize(std::min(batch_, masks.size() - first));
      for (std::size_t i = 0; i < sequences.size(); ++i) apply(masks[first + i], sequences[i]);
      const std::span<double> answers = out.subspan(first * outputs_, sequences.size() * outputs_);
      if constexpr (batched) {
        model_(std::as_const(sequences), answers);
      } else {
        detail::store(model_(std::as_const(sequences[0])), answers);
      }
    }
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
  void apply(const Mask& mask, Sequence& sequence) const {
    sequence.clear();
    sequence.reserve(tokens_.size());
    layout_.for_each_run(mask, [&](std::size_t first, std::size_t count, bool present) {
      if (!present && !replacement_) return;
      for (std::size_t i = first; i < first + count; ++i) {
        sequence.push_back(present ? tokens_[i] : *replacement_);
      }
    });
  }

  mutable Model model_;
  Sequence tokens_;
  std::optional<Token> replacement_;
  detail::Layout layout_;
  std::size_t outputs_;
  std::size_t batch_;
};

/// Drops absent tokens, or puts `replacement` for each. Use groups for words or sentences of
/// several tokens, and to keep special tokens out of every feature.
template <class Model, std::ranges::sized_range Tokens>
auto token_masker(Model model, const Tokens& tokens,
                  std::optional<std::ranges::range_value_t<Tokens>> replacement = std::nullopt,
                  const MaskerOptions& options = {}) {
  return TokenMasker(std::move(model), detail::copy_of(tokens), std::move(replacement), options);
}

/// For a replacement of another integer type, which the optional above would wrap in silence.
template <class Model, std::ranges::sized_range Tokens, std::integral Id>
  requires std::integral<std::ranges::range_value_t<Tokens>>
auto token_masker(Model model, const Tokens& tokens, Id replacement,
                  const MaskerOptions& options = {}) {
  const auto id = detail::stand_in<std::ranges::range_value_t<Tokens>>(replacement);
  return token_masker(std::move(model), tokens, std::optional(id), options);
}

}  // namespace mobius
