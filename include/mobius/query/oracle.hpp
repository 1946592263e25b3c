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
#include <mobius/query/active_features.hpp>
#include <mobius/query/caller.hpp>
#include <mobius/query/journal.hpp>
#include <mobius/query/ledger.hpp>
#include <mobius/query/precision.hpp>

namespace mobius::detail {

class Oracle {
 public:
  /// source(i, mask) overwrites `mask`, which has n bits and arbitrary contents, with mask i.
  using Source = std::function<void(std::size_t, Mask&)>;

  /// Calls nothing and opens no file before the first `ask`, so methods may still refuse.
  Oracle(Function f, std::size_t n, Options options)
      : features_(n, f.inert),
        n_(features_.size()),
        options_(validated(std::move(options))),
        budget_(options_.budget.value_or(limits::queries)),
        ledger_(options_.tolerance),
        caller_(std::move(f), options_) {}

  /// The number of active features. Every mask that a method sees or writes is over those.
  [[nodiscard]] std::size_t n() const { return n_; }
  [[nodiscard]] const ActiveFeatures& features() const { return features_; }
  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] const Precision& precision() const { return ledger_.precision(); }
  [[nodiscard]] std::int64_t queries() const { return ledger_.answers(); }
  [[nodiscard]] std::int64_t budget() const { return budget_; }
  /// While a run retraces an earlier one, it cannot tell how much of that will be of use. After
  /// that, the earlier answers that it has not used count as spent.
  [[nodiscard]] std::int64_t remaining() const {
    const std::int64_t spent = queries() + (resumption_.past_earlier_runs ? resumption_.unused : 0);
    return closed_ ? 0 : std::max<std::int64_t>(budget_ - spent, 0);
  }
  [[nodiscard]] bool stop_requested() const { return stop_requested_; }

  /// The masks that were never asked for; the most that an int64 holds, for large n.
  [[nodiscard]] std::int64_t unasked() const {
    if (n_ >= 62) return std::numeric_limits<std::int64_t>::max();
    return (std::int64_t{1} << n_) - ledger_.distinct_masks();
  }

  /// The standard deviation between answers to one mask, as far as `ask_again` has seen.
  [[nodiscard]] double noise() const { return ledger_.noise(); }

  /// A method's documented bound: without a budget, at most `more` further queries.
  void bound_by(std::int64_t more) {
    if (!options_.budget) cap_at(more);
  }

  /// At most `more` further queries, whatever the budget.
  void cap_at(std::int64_t more) { budget_ = queries() + std::min(more, budget_ - queries()); }

  /// For an f that keeps every mask: `require_budget` then also refuses more than would fit.
  void note_that_f_holds_masks() { f_holds_masks_ = true; }

  /// Refuses a budget below `least`. `who` opens the message, as in "Dense at n = 20".
  void require_budget(std::int64_t least, const std::string& who) const {
    if (f_holds_masks_) require_room_for_masks(least, n_);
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
    report(queries());
  }

  /// Whether the mask was asked for, also earlier in a round that is still being written.
  [[nodiscard]] bool has(const Mask& mask) const {
    const Fingerprint key = fingerprint(mask.words());
    return ledger_.find(key) || std::find(staged_.begin(), staged_.end(), key) != staged_.end();
  }

  /// The first answer to the mask, if there is one.
  [[nodiscard]] std::optional<double> known(const Mask& mask) const {
    return ledger_.first_answer(mask);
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
  void keep_samples() { ledger_.keep_masks(); }

  /// Charges the budget with the answers of the journal's earlier runs, so that raising it from a
  /// to b costs at most b - a calls. For a method that can end anywhere. A budget for all 2^n masks
  /// stays whole, since the earlier masks are among them.
  void charge_earlier_answers() {
    open_journal();
    if (!journal_ || resumption_.charged || unasked() <= budget_ - queries()) return;
    resumption_.charged = true;
    resumption_.unused += journal_->count(Journal::Payer::earlier_run);
    const std::int64_t probes = journal_->raises() * std::int64_t{Witnesses::usual_calls};
    budget_ = std::min(budget_, std::max(most_calls() - probes, queries() + resumption_.unused));
  }

  /// Those that are charged and not yet replayed.
  [[nodiscard]] std::int64_t unused_earlier_answers() const {
    return resumption_.charged ? resumption_.unused : 0;
  }

  /// Replays the answers of the journal's earlier runs, as far as the budget allows. For a method
  /// that can use any answer, but would itself ask for other masks. Answers of this same budget are
  /// retraced, which gives the result of an unbroken run; if they cannot be, `conduct` starts over
  /// and adopts them too.
  void adopt_earlier_answers() {
    charge_earlier_answers();
    if (!journal_) return;
    closed_ = stop_requested_;
    for (const std::uint32_t repeat : {0U, 1U})
      run_round(journal_->masks_of_earlier_runs(repeat), repeat);
    // Far more answers than the run may use are another method's design, and its start alone would
    // be a poor sample.
    resumption_.may_start_over = journal_->count(Journal::Payer::this_run) <= 2 * budget_;
  }

  /// The answers since `keep_samples`, repeats included, in the order asked.
  [[nodiscard]] Samples samples() const { return ledger_.samples(n_); }

  /// Returns method(), which asks this oracle, with the facts of the run.
  Result conduct(const std::function<Result()>& method) {
    Result result;
    try {
      try {
        result = method();
      } catch (const CannotRetrace&) {
        start_over();
        result = method();
      }
    } catch (...) {
      abandon();
      throw;
    }
    finish(result);
    return result;
  }

  /// Fills in the facts of the run, once its method has returned.
  void finish(Result& result) {
    if (journal_) journal_->flush();
    result.queries = queries();
    result.rounds = rounds_;
    result.replayed = replayed_;
    result.constant = queries() > 0 && precision().spread() == 0;
    if (noise() > 0) result.noise = noise();
    if (result.status == Status::exact) {
      result.stop = Stop::finished;
    } else if (stop_requested_) {
      result.stop = Stop::requested;
    } else if (remaining() == 0 && result.method != Method::peeling) {
      result.stop = options_.budget ? Stop::budget : Stop::bound;
    }
    features_.widen(result);
    if (options_.progress) options_.progress({queries(), budget_, "done", true});
  }

 private:
  /// The journal's answers of this budget are to other masks: those of another release, seed,
  /// method or processor.
  struct CannotRetrace {};

  /// How far the run has come through its journal.
  struct Resumption {
    bool charged = false;            ///< see charge_earlier_answers
    bool past_earlier_runs = false;  ///< it has wanted an answer that they lack
    bool may_start_over = false;
    std::int64_t unused = 0;      ///< earlier answers not yet replayed; below 0 until charged
    std::int64_t to_retrace = 0;  ///< answers of this budget not yet replayed
    std::int64_t paid = 0;        ///< answers that the journal lacked
  };

  void start_over() {
    journal_->disown();
    budget_ = most_calls();
    ledger_ = Ledger(options_.tolerance);
    resumption_ = {};
    closed_ = stop_requested_;
    rounds_ = replayed_ = 0;
  }

  /// Ends a run that an exception is leaving. That one names the cause, so no other may replace it.
  void abandon() noexcept {
    const auto quietly = [](const auto& step) {
      try {
        step();
      } catch (...) {  // NOLINT(bugprone-empty-catch)
      }
    };
    if (journal_) quietly([this] { journal_->flush(); });
    if (reported_) quietly([this] { options_.progress({*reported_, budget_, "failed", true}); });
  }

  static Options validated(Options options) {
    validate(options);
    return options;
  }

  [[nodiscard]] std::int64_t most_calls() const {
    return options_.budget.value_or(limits::queries);
  }

  /// Returns whether to go on.
  bool report(std::int64_t answers) {
    if (options_.progress) {
      reported_ = answers;
      if (options_.progress({answers, budget_, phase_}) == Action::stop) {
        stop_requested_ = closed_ = true;
      }
    }
    return !stop_requested_;
  }

  void open_journal() {
    if (journal_ || options_.journal.empty()) return;
    journal_ = std::make_unique<Journal>(features_, options_);
    resumption_.to_retrace = journal_->count(Journal::Payer::this_run);
    const auto ask_directly = [this](std::span<const Mask> masks) {
      std::vector<double> answers(masks.size());
      caller_.call(masks, answers, false, [](std::size_t, std::size_t) {}, [] { return true; });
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
    open_journal();
    ledger_.reserve_more(std::min(count, static_cast<std::size_t>(remaining())));
    const std::int64_t before = queries();
    std::size_t done = 0;
    for (bool open = true; open && done < count;) {
      open = gather_chunk(done, count, source, repeat);
      // A damaged record has to be paid for again, in the midst of those that are sound.
      if (is_retracing() && !waiting_.empty() && resumption_.paid > journal_->damaged()) {
        throw CannotRetrace();
      }
      call_waiting(repeat);
      for (const std::size_t position : positions_) {
        if (std::isnan(ledger_[position])) {
          open = false;
          break;
        }
        out[done++] = ledger_[position];
      }
    }
    if (done < count) closed_ = true;
    if (queries() > before) ++rounds_;
    return done;
  }

  [[nodiscard]] bool is_retracing() const {
    return resumption_.may_start_over && resumption_.to_retrace > 0;
  }

  /// Takes masks from `first` on until a chunk of them needs f. False if the budget ended first.
  bool gather_chunk(std::size_t first, std::size_t count, const Source& source,
                    std::uint32_t repeat) {
    constexpr std::size_t lookahead = 16;  // masks whose cache misses in the ledger overlap
    // Threads leave gaps in the round that was broken off, so all of it is matched before any call.
    const std::size_t chunk_size = is_retracing() ? caller_.largest_chunk(features_.all())
                                                  : caller_.chunk_size(features_.all());
    positions_.clear();
    waiting_.clear();
    bool open = true;
    for (std::size_t next = first; open && next < count && waiting_.size() < chunk_size;) {
      const std::size_t begin = waiting_.size();
      const std::size_t end = std::min(begin + std::min(lookahead, count - next), chunk_size);
      while (chunk_.size() < end) chunk_.emplace_back(n_);
      for (std::size_t i = begin; i < end; ++i) {
        source(next++, chunk_[i]);
        staged_.push_back(fingerprint(chunk_[i].words(), repeat));
        ledger_.prefetch(staged_.back());
      }
      for (std::size_t i = begin; open && i < end; ++i) {
        Mask& mask = chunk_[waiting_.size()];
        if (i != waiting_.size()) std::swap(mask, chunk_[i]);
        open = admit(mask, staged_[i - begin], repeat);
      }
      staged_.clear();
    }
    return open;
  }

  /// Notes where the mask's answer is or will be. False if the run cannot afford it.
  bool admit(const Mask& mask, Fingerprint key, std::uint32_t repeat) {
    if (const auto position = ledger_.find(key)) {
      positions_.push_back(*position);
      return true;
    }
    const Journal::Entry* stored = journal_ ? journal_->find(key) : nullptr;
    const bool earlier = stored && stored->payer == Journal::Payer::earlier_run;
    if (resumption_.charged && !earlier) resumption_.past_earlier_runs = true;
    const std::int64_t room = earlier && !closed_ ? budget_ - queries() : remaining();
    // Verifying a journal takes calls too. Replayed answers make up for them, if there are any.
    const bool calls_left = caller_.calls() + std::ssize(waiting_) < most_calls();
    if (room <= std::ssize(waiting_) || (!stored && !calls_left)) return false;

    positions_.push_back(ledger_.open_entry(key, mask));
    if (stored) {
      ledger_.answer(positions_.back(), mask, stored->value, repeat);
      ++replayed_;
      if (earlier) --resumption_.unused;
      if (stored->payer == Journal::Payer::this_run) --resumption_.to_retrace;
    } else {
      waiting_.push_back(positions_.back());
      ++resumption_.paid;
    }
    return true;
  }

  /// The waiting masks, as f takes them.
  std::span<const Mask> widen_waiting() {
    if (!features_.has_inert()) return std::span(chunk_).first(waiting_.size());
    wide_chunk_.resize(waiting_.size());
    for (std::size_t i = 0; i < waiting_.size(); ++i) wide_chunk_[i] = features_.widen(chunk_[i]);
    return wide_chunk_;
  }

  void call_waiting(std::uint32_t repeat) {
    const std::span<const Mask> masks = widen_waiting();
    answers_.resize(masks.size());
    const auto keep = [&](std::size_t first, std::size_t count) {
      if (!journal_) return;
      journal_->append(masks.subspan(first, count), std::span(answers_).subspan(first, count),
                       repeat);
    };
    const std::int64_t offset = queries() - caller_.calls();
    caller_.call(masks, answers_, repeat > 0, keep,
                 [&] { return report(offset + caller_.calls()); });
    for (std::size_t i = 0; i < masks.size(); ++i) {
      if (!std::isnan(answers_[i])) ledger_.answer(waiting_[i], chunk_[i], answers_[i], repeat);
    }
  }

  ActiveFeatures features_;
  std::size_t n_;
  Options options_;
  std::int64_t budget_;
  Ledger ledger_;
  Caller caller_;
  std::unique_ptr<Journal> journal_;
  Resumption resumption_;
  std::string_view phase_ = "asking";
  std::optional<std::int64_t> reported_;  // the queries that the callback last heard of
  bool f_holds_masks_ = false;
  bool closed_ = false;
  bool stop_requested_ = false;

  std::int64_t rounds_ = 0;
  std::int64_t replayed_ = 0;

  // The part of a round that is under way.
  std::vector<std::size_t> positions_;  // in the ledger, of each mask in it
  std::vector<std::size_t> waiting_;    // in the ledger, of those that f must answer
  std::vector<Mask> chunk_;             // those masks
  std::vector<Mask> wide_chunk_;        // with the inert features, if there are any
  std::vector<double> answers_;
  std::vector<Fingerprint> staged_;  // of masks that are written but not yet looked up
};

}  // namespace mobius::detail
