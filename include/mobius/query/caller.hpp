// Calls f on a list of masks: in batches, on threads, and refusing answers that are not numbers.
#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <span>
#include <type_traits>
#include <utility>

#include <mobius/core/errors.hpp>
#include <mobius/core/inert.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/core/options.hpp>
#include <mobius/query/workers.hpp>

namespace mobius {

template <class F>
concept ScalarFunction = requires(F& f, const Mask& mask) {
  { f(mask) } -> std::convertible_to<double>;
};

template <class F>
concept BatchFunction =
    requires(F& f, std::span<const Mask> masks, std::span<double> out) { f(masks, out); };

namespace detail {

inline constexpr double unanswered = std::numeric_limits<double>::quiet_NaN();

/// A reference to the user's callable, in either form.
struct Function {
  /// `again` says that a second answer is wanted, to measure noise, so no cache may give the first.
  std::function<void(std::span<const Mask>, std::span<double>, bool again)> call;
  bool batched = false;
  Mask inert{};
};

template <class F>
Function refer_to(F& f) {
  static_assert(ScalarFunction<F> || BatchFunction<F>,
                "f must be callable as f(const mobius::Mask&), returning a number, or as "
                "f(std::span<const mobius::Mask>, std::span<double> out)");
  const auto call = [&f](std::span<const Mask> masks, std::span<double> out,
                         [[maybe_unused]] bool again) {
    if constexpr (requires { f.answer_again(masks, out); }) {
      if (again) return f.answer_again(masks, out);
    }
    if constexpr (ScalarFunction<F>) {
      out[0] = static_cast<double>(f(masks[0]));
    } else if constexpr (BatchFunction<F>) {
      f(masks, out);
    }
  };
  return {call, !ScalarFunction<F>, inert_features_of(f)};
}

class Caller {
 public:
  Caller(Function f, const Options& options)
      : f_(std::move(f)),
        threads_(static_cast<std::size_t>(options.threads)),
        max_batch_(f_.batched ? static_cast<std::size_t>(options.max_batch) : 1),
        workers_(threads_) {}

  /// The most masks of n features to hold at a time.
  [[nodiscard]] std::size_t largest_chunk(std::size_t n) const {
    constexpr std::size_t most_bytes = std::size_t{64} << 20;
    return std::max(threads_, most_bytes / bytes_of_mask(n));
  }

  /// How many to hand over at a time.
  [[nodiscard]] std::size_t chunk_size(std::size_t n) const {
    constexpr std::size_t least_masks = 256;  // hides the cost of handing over
    // Threads wait for each other at the end of a chunk, so each gets many calls in between.
    const std::size_t calls = threads_ == 1 ? 1 : 64 * threads_;
    const std::size_t fits = largest_chunk(n);
    const std::size_t wanted = std::max(least_masks, std::min(max_batch_, fits) * calls);
    return std::min(wanted, fits);
  }

  /// The masks that f has been given.
  [[nodiscard]] std::int64_t calls() const { return calls_.load(std::memory_order_relaxed); }

  /// Fills `out`. After each call of f, its thread calls keep(first, count) for those answers.
  /// Once proceed() returns false, the answers not yet begun stay `unanswered`.
  template <class Keep, class Proceed>
  void call(std::span<const Mask> masks, std::span<double> out, bool again, Keep keep,
            Proceed proceed) {
    if (masks.empty()) return;
    std::fill(out.begin(), out.end(), unanswered);
    const std::size_t batch = batch_size(masks.size());
    const auto task = [&](std::size_t index) {
      const std::size_t first = index * batch;
      const std::size_t count = std::min(batch, masks.size() - first);
      f_.call(masks.subspan(first, count), out.subspan(first, count), again);
      count_calls(count);
      keep(first, count);
      for (std::size_t i = first; i < first + count; ++i) {
        if (!std::isfinite(out[i])) throw_bad_answer(masks[i], out[i]);
      }
    };
    workers_.run(divide_up(masks.size(), batch), task, proceed);
  }

 private:
  static std::size_t divide_up(std::size_t a, std::size_t b) { return (a - 1) / b + 1; }

  /// The largest batch that gives every thread the same number of calls.
  [[nodiscard]] std::size_t batch_size(std::size_t masks) const {
    if (threads_ == 1) return std::min(masks, max_batch_);
    const std::size_t share = divide_up(masks, threads_);
    return divide_up(share, divide_up(share, max_batch_));
  }

  void count_calls(std::size_t count) {
    // One thread needs no locked add, which is slow beside a cheap f.
    if (threads_ == 1) {
      calls_.store(calls() + static_cast<std::int64_t>(count), std::memory_order_relaxed);
    } else {
      calls_.fetch_add(static_cast<std::int64_t>(count), std::memory_order_relaxed);
    }
  }

  [[noreturn]] void throw_bad_answer(const Mask& mask, double value) const {
    const char* cause = "returned infinity";
    if (std::isnan(value)) {
      cause = f_.batched ? "returned NaN, or left `out` unwritten," : "returned NaN";
    }
    throw AnswerError(std::string("mobius: f ") + cause + " for the mask " + to_string(mask) +
                      "; it must give a finite number for every mask");
  }

  Function f_;
  std::size_t threads_;
  std::size_t max_batch_;
  std::atomic<std::int64_t> calls_ = 0;
  Workers workers_;
};

}  // namespace detail
}  // namespace mobius
