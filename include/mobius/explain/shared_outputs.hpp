// Several outputs of one model, such as ten classes, from one set of inferences.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/inert.hpp>
#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/explain/maskers/model_call.hpp>

namespace mobius {

/// Keeps every output of every mask that was asked for, whichever output asked.
///
/// `f` is a masker, or is called as f(const Mask&), returning a range of `outputs` numbers, or as
/// f(std::span<const Mask>, std::span<double> out), writing that many for each mask in turn.
template <class F>
class SharedOutputs {
  static constexpr bool batched = std::invocable<F&, std::span<const Mask>, std::span<double>>;
  static_assert(batched || std::invocable<F&, const Mask&>,
                "f must be callable as f(const mobius::Mask&), returning a range of numbers, or as "
                "f(std::span<const mobius::Mask>, std::span<double> out)");

 public:
  SharedOutputs(F f, std::size_t n, std::int64_t outputs)
      : f_(std::move(f)),
        n_(detail::checked_feature_count(n)),
        outputs_(static_cast<std::size_t>(outputs)) {
    detail::require_between("outputs", outputs, 1, limits::features);
  }

  /// For a masker, which knows its sizes.
  explicit SharedOutputs(F f)
      : f_(std::move(f)), n_(f_.n()), outputs_(static_cast<std::size_t>(f_.outputs())) {}

  [[nodiscard]] std::size_t n() const { return n_; }
  [[nodiscard]] std::size_t outputs() const { return outputs_; }

  /// An f for `transform` that gives one output. It refers to its SharedOutputs.
  class Output {
   public:
    Output(SharedOutputs& shared, std::size_t k) : shared_(&shared), k_(k) {}

    void operator()(std::span<const Mask> masks, std::span<double> out) const {
      shared_->answer(masks, 0, k_, out);
    }
    /// A second inference, by which a run notices noise. It too is shared.
    void answer_again(std::span<const Mask> masks, std::span<double> out) const {
      shared_->answer(masks, 1, k_, out);
    }
    [[nodiscard]] Mask inert_features() const { return detail::inert_features_of(shared_->f_); }

   private:
    SharedOutputs* shared_;
    std::size_t k_;
  };

  [[nodiscard]] Output output(std::int64_t which) & { return {*this, checked(which)}; }

  /// One output on every mask so far. `fit` explains it with no further inference.
  [[nodiscard]] Samples samples(std::int64_t which) const {
    const std::size_t k = checked(which);
    const std::scoped_lock lock(mutex_);
    Samples samples(n_);
    for (std::size_t i = 0; i < masks_.size(); ++i)
      samples.add(masks_[i], values_[i * outputs_ + k]);
    return samples;
  }

  /// The masks that the model has answered.
  [[nodiscard]] std::int64_t inferences() const {
    const std::scoped_lock lock(mutex_);
    return std::ssize(masks_);
  }

 private:
  [[nodiscard]] std::size_t checked(std::int64_t which) const {
    detail::require_between("the output", which, 0, static_cast<std::int64_t>(outputs_) - 1);
    return static_cast<std::size_t>(which);
  }

  void answer(std::span<const Mask> masks, std::uint32_t repeat, std::size_t k,
              std::span<double> out) {
    detail::require_call(masks, n_, out.size(), 1);
    std::vector<Mask> fresh = unknown(masks, repeat);
    const std::vector<double> values = ask(fresh);  // unlocked, so that threads overlap
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < fresh.size(); ++i) {
      if (!known_.insert(detail::fingerprint(fresh[i].words(), repeat)).second) continue;
      masks_.push_back(std::move(fresh[i]));
      for (std::size_t j = 0; j < outputs_; ++j) values_.push_back(values[i * outputs_ + j]);
    }
    for (std::size_t i = 0; i < masks.size(); ++i) {
      const std::size_t row = known_.insert(detail::fingerprint(masks[i].words(), repeat)).first;
      out[i] = values_[row * outputs_ + k];
    }
  }

  [[nodiscard]] std::vector<Mask> unknown(std::span<const Mask> masks, std::uint32_t repeat) const {
    const std::scoped_lock lock(mutex_);
    std::vector<Mask> fresh;
    detail::FingerprintSet listed;
    for (const Mask& mask : masks) {
      const detail::Fingerprint key = detail::fingerprint(mask.words(), repeat);
      if (!known_.find(key) && listed.insert(key).second) fresh.push_back(mask);
    }
    return fresh;
  }

  std::vector<double> ask(std::span<const Mask> masks) {
    std::vector<double> values(masks.size() * outputs_, detail::unwritten);
    if constexpr (batched) {
      if (!masks.empty()) f_(masks, std::span(values));
    } else {
      for (std::size_t i = 0; i < masks.size(); ++i) {
        detail::store(f_(masks[i]), std::span(values).subspan(i * outputs_, outputs_));
      }
    }
    return values;
  }

  F f_;
  std::size_t n_;
  std::size_t outputs_;
  mutable std::mutex mutex_;
  detail::FingerprintSet known_;
  std::vector<Mask> masks_;
  std::vector<double> values_;
};

}  // namespace mobius
