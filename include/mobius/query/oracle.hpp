// The one way from a method to f. It remembers every answer, so that no mask is paid for twice,
// holds the run to its budget, replays and extends the journal, and reports progress.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/limits.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/result.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/query/caller.hpp>
#include <mobius/query/journal.hpp>
#include <mobius/query/precision.hpp>

namespace mobius::detail {

class Oracle {
 public:
  /// source(i, mask) overwrites `mask`, which has n bits and arbitrary contents, with mask i.
  using Source = std::function<void(std::size_t, Mask&)>;

  /// Calls nothing and opens no file before the first `ask`, so methods may still refuse.
  Oracle(Function f, std::size_t n, Options options)
      : n_(checked_feature_count(n)),
        options_(validated(std::move(options))),
        budget_(options_.budget.value_or(limits::queries)),
        precision_(options_.tolerance),
        caller_(std::move(f), options_) {}

  [[nodiscard]] std::size_t n() const { return n_; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Precision& precision() const { return precision_; }
  [[nodiscard]] std::int64_t queries() const { return queries_; }
  [[nodiscard]] std::int64_t budget() const { return budget_; }
  [[nodiscard]] std::int64_t remaining() const { return closed_ ? 0 : budget_ - queries_; }
  [[nodiscard]] bool stop_requested() const { return stop_requested_; }

  /// The masks that were never asked for; the most that an int64 holds, for large n.
  [[nodiscard]] std::int64_t unasked() const {
    if (n_ >= 62) return std::numeric_limits<std::int64_t>::max();
    return (std::int64_t{1} << n_) - (std::ssize(values_) - repeats_);
  }

  /// The standard deviation between answers to one mask, as far as `ask_again` has seen.
  [[nodiscard]] double noise() const {
    return repeats_ == 0 ? 0 : repeat_distance_ / std::sqrt(2 * static_cast<double>(repeats_));
  }

  /// A method's documented bound. It applies only if there is no budget, and no earlier bound.
  void bound_by(std::int64_t bound) {
    if (!options_.budget && !bounded_) budget_ = std::clamp(bound, queries_, limits::queries);
    bounded_ = true;
  }

  /// Refuses a budget below `least`. `who` opens the message, as in "Dense at n = 20".
  void require_budget(std::int64_t least, const std::string& who) const {
    if (least <= budget_) return;
    throw std::invalid_argument(
        "mobius: " + who + " needs a budget of at least " + std::to_string(least) +
        (options_.budget ? ", but it is " : ", but the limit is ") + std::to_string(budget_) +
        "; raise the budget, or leave the choice of method to transform(f, n, options)");
  }

  /// Names the work for the progress callback, and lets it ask to stop. `phase` is a literal.
  /// A method also calls this now and then during long work of its own.
  void set_phase(std::string_view phase) {
    phase_ = phase;
    report(queries_);
  }

  /// Whether the mask was asked for, also earlier in a round that is still being written.
  [[nodiscard]] bool has(const Mask& mask) const {
    return keys_.find(fingerprint(mask.words())).has_value();
  }

  /// The first answer to the mask, if there is one.
  [[nodiscard]] std::optional<double> known(const Mask& mask) const {
    const auto position = keys_.find(fingerprint(mask.words()));
    if (!position || std::isnan(values_[*position])) return std::nullopt;
    return values_[*position];
  }

  /// One round: out[i] = f(mask i). `source` is called once for each i, in order. Known masks are
  /// free. Returns how many leading masks were answered; fewer than `count` means that the budget
  /// is spent or a stop was requested, and that `remaining` is now 0.
  std::size_t ask(std::size_t count, const Source& source, std::span<double> out) {
    return run_round(count, source, out, 0);
  }

  /// The answers to as many leading masks as the run allows.
  std::vector<double> ask(std::span<const Mask> masks) { return run_round(masks, 0); }

  /// Pays for a second answer to masks that are known, to see whether f is noisy.
  std::vector<double> ask_again(std::span<const Mask> masks) { return run_round(masks, 1); }

  /// From now on, keeps masks as well as answers, up to 256 MiB of them.
  void keep_samples() {
    if (!first_kept_) first_kept_ = values_.size();
  }

  /// The answers since `keep_samples`, repeats included, in the order asked.
  [[nodiscard]] Samples samples() const {
    Samples kept(n_);
    for (std::size_t i = 0; i < kept_.size(); ++i) {
      const double value = values_[first_kept_.value_or(0) + i];
      if (!std::isnan(value)) kept.add(kept_[i], value);
    }
    return kept;
  }

  /// Fills in the facts of the run, once its method has returned.
  void finish(Result& result) {
    if (journal_) journal_->flush();
    result.queries = queries_;
    result.rounds = rounds_;
    result.replayed = replayed_;
    result.constant = queries_ > 0 && precision_.spread() == 0;
    if (noise() > 0) result.noise = noise();
    if (result.status == Status::exact) {
      result.stop = Stop::finished;
    } else if (stop_requested_) {
      result.stop = Stop::requested;
    } else if (remaining() == 0 && result.method != Method::peeling) {
      result.stop = options_.budget ? Stop::budget : Stop::bound;
    }
    if (options_.progress) options_.progress({queries_, budget_, "done", true});
  }

 private:
  static Options validated(Options options) {
    validate(options);
    return options;
  }

  [[nodiscard]] std::int64_t most_calls() const {
    return options_.budget.value_or(limits::queries);
  }

  /// Returns whether to go on.
  bool report(std::int64_t queries) {
    if (options_.progress && options_.progress({queries, budget_, phase_}) == Action::stop) {
      stop_requested_ = closed_ = true;
    }
    return !stop_requested_;
  }

  void open_journal() {
    journal_ = std::make_unique<Journal>(options_.journal, n_, options_.tolerance);
    const auto ask_directly = [this](std::span<const Mask> masks) {
      std::vector<double> answers(masks.size());
      caller_.call(masks, answers, [](std::size_t, std::size_t) {}, [] { return true; });
      return answers;
    };
    journal_->verify(ask_directly, static_cast<std::size_t>(most_calls()));
  }

  std::vector<double> run_round(std::span<const Mask> masks, std::uint32_t repeat) {
    std::vector<double> out(masks.size());
    const auto copy = [&](std::size_t i, Mask& mask) { mask = masks[i]; };
    out.resize(run_round(masks.size(), copy, out, repeat));
    return out;
  }

  std::size_t run_round(std::size_t count, const Source& source, std::span<double> out,
                        std::uint32_t repeat) {
    if (!journal_ && !options_.journal.empty()) open_journal();
    keys_.reserve(keys_.size() + std::min(count, static_cast<std::size_t>(remaining())));
    const std::int64_t before = queries_;
    const std::size_t chunk_size = caller_.chunk_size(n_);
    std::size_t done = 0;
    bool open = true;
    while (open && done < count) {
      positions_.clear();
      waiting_.clear();
      while (open && done + positions_.size() < count && waiting_.size() < chunk_size) {
        if (chunk_.size() == waiting_.size()) chunk_.emplace_back(n_);
        Mask& mask = chunk_[waiting_.size()];
        source(done + positions_.size(), mask);
        open = admit(mask, repeat);
      }
      call_waiting(repeat);
      for (const std::size_t position : positions_) {
        open = open && !std::isnan(values_[position]);
        if (std::isnan(values_[position])) break;
        out[done++] = values_[position];
      }
    }
    if (done < count) closed_ = true;
    if (queries_ > before) ++rounds_;
    return done;
  }

  /// Notes where the mask's answer is or will be. False if the run cannot afford it.
  bool admit(const Mask& mask, std::uint32_t repeat) {
    const Fingerprint key = fingerprint(mask.words(), repeat);
    if (const auto position = keys_.find(key)) {
      positions_.push_back(*position);
      return true;
    }
    const std::optional<double> stored = journal_ ? journal_->find(key) : std::nullopt;
    // Verifying a journal takes calls too. Replayed answers make up for them, if there are any.
    const bool calls_left = caller_.calls() + std::ssize(waiting_) < most_calls();
    if (remaining() <= std::ssize(waiting_) || (!stored && !calls_left)) return false;

    const std::size_t position = keys_.insert(key).first;
    values_.push_back(unanswered);
    positions_.push_back(position);
    constexpr std::size_t most_kept_bytes = std::size_t{256} << 20;
    if (first_kept_ && kept_.size() * (sizeof(Mask) + 8 * words_for(n_)) < most_kept_bytes) {
      kept_.push_back(mask);
    }
    if (stored) {
      accept(position, mask, *stored, repeat);
      ++replayed_;
    } else {
      waiting_.push_back(position);
    }
    return true;
  }

  void call_waiting(std::uint32_t repeat) {
    const std::span<const Mask> masks = std::span(chunk_).first(waiting_.size());
    answers_.resize(masks.size());
    const auto keep = [&](std::size_t first, std::size_t count) {
      if (!journal_) return;
      journal_->append(masks.subspan(first, count), std::span(answers_).subspan(first, count),
                       repeat);
    };
    const std::int64_t offset = queries_ - caller_.calls();
    caller_.call(masks, answers_, keep, [&] { return report(offset + caller_.calls()); });
    for (std::size_t i = 0; i < masks.size(); ++i) {
      if (!std::isnan(answers_[i])) accept(waiting_[i], masks[i], answers_[i], repeat);
    }
  }

  void accept(std::size_t position, const Mask& mask, double value, std::uint32_t repeat) {
    values_[position] = value;
    precision_.observe(value);
    ++queries_;
    if (repeat == 0) return;
    ++repeats_;
    repeat_distance_ = std::hypot(repeat_distance_, value - known(mask).value_or(value));
  }

  std::size_t n_;
  Options options_;
  std::int64_t budget_;
  Precision precision_;
  Caller caller_;
  std::unique_ptr<Journal> journal_;
  std::string_view phase_ = "asking";
  bool bounded_ = false;
  bool closed_ = false;
  bool stop_requested_ = false;

  FingerprintSet keys_;
  std::vector<double> values_;  // by the number that keys_ gives
  std::optional<std::size_t> first_kept_;
  std::vector<Mask> kept_;
  std::int64_t queries_ = 0;
  std::int64_t rounds_ = 0;
  std::int64_t replayed_ = 0;
  std::int64_t repeats_ = 0;
  double repeat_distance_ = 0;  // Euclidean, between first and second answers

  // The part of a round that is under way.
  std::vector<std::size_t> positions_;  // in values_, of each mask in it
  std::vector<std::size_t> waiting_;    // in values_, of those that f must answer
  std::vector<Mask> chunk_;             // those masks
  std::vector<double> answers_;
};

}  // namespace mobius::detail
