// Runs the three steps on f: size a design from the hints, ask for all of it, decode, and judge.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>

#include <mobius/core/result.hpp>
#include <mobius/dense/dense.hpp>
#include <mobius/peeling/design/design.hpp>
#include <mobius/peeling/design/hints.hpp>
#include <mobius/peeling/design/sizing.hpp>
#include <mobius/peeling/design/sizing_v1.hpp>
#include <mobius/peeling/recovery/missing_answers.hpp>
#include <mobius/peeling/recovery/recovery.hpp>
#include <mobius/peeling/recovery/rounding.hpp>
#include <mobius/peeling/recovery/suspects.hpp>
#include <mobius/peeling/recovery/undeclared_noise.hpp>
#include <mobius/query/check.hpp>
#include <mobius/query/oracle.hpp>
#include <mobius/query/verifier.hpp>

namespace mobius::detail {
namespace smt {

/// Refuses a budget below the number of distinct masks.
inline void require_budget_for(const Oracle& oracle, const Layout& layout) {
  // Counting repeats means writing every mask. Past this many words, a refusal would not be quick.
  constexpr std::int64_t most_counted_words = std::int64_t{1} << 24;
  const auto n = static_cast<std::int64_t>(oracle.n());
  std::int64_t least = layout.samples;
  if (least > oracle.budget() && !layout.dense && least <= most_counted_words / (4 + n / 64)) {
    least = Design(oracle.n(), layout, oracle.options()).count_distinct() + layout.checks;
    least = std::min(least, count_small_masks(n, n));
  }
  oracle.require_budget(least, "Peeling for " + std::to_string(layout.sparsity) +
                                   (layout.sparsity == 1 ? " term" : " terms") +
                                   " at n = " + std::to_string(n));
}

/// One round repeats no mask. But once every bin is explained, held-out answers differ from the
/// terms by little more than their noise.
inline double held_out_noise(const Design& design, const Recovery& recovery) {
  const std::size_t count = std::min(design.scoring().size(), recovery.errors.size());
  const std::span<const double> errors = std::span(recovery.errors).first(count);
  const double largest = largest_magnitude(errors);
  if (recovery.unresolved > 0 || largest <= recovery.tolerance) return 0;
  return root_mean_square(errors, largest);
}

inline std::string advise(const Peeling& method, const Design& design, const Recovery& recovery,
                          bool stopped) {
  if (stopped) return "The run was stopped, so terms may be missing. Let it finish.";
  if (method.noise == 0 && recovery.deviation > 0) {
    return "The answers scatter as under noise, so the values are estimates, and weak terms may "
           "be missing or wrong. If f is noisy, set noise for a design that resists it; "
           "else use Fit.";
  }
  if (method.noise > 0 && recovery.unresolved == 0) {
    return "Under noise the values are estimates, and terms that are small beside it are missing. "
           "More delays, or Fit, find smaller ones.";
  }
  std::string advice = recovery.unresolved > 0
                           ? std::to_string(recovery.unresolved) + " of " +
                                 std::to_string(recovery.bins) +
                                 " bins could not be resolved, so only the sure terms are given. "
                           : "The terms found miss some answers, so only the sure ones are given. ";
  advice += method.bits ? "Raise bits or groups"
                        : "Raise sparsity above " + std::to_string(design.sparsity());
  advice += method.max_degree ? " or max_degree above " + std::to_string(*method.max_degree)
                              : ", or set max_degree if the terms are small";
  if (relies_on_distinct_values(method)) advice += "; drop distinct_values if values repeat";
  advice += method.noise > 0 ? "; raise noise if f is noisier" : "; set noise if f is noisy";
  return advice + ". For tree models use Search, and for functions that are not sparse use Fit.";
}

/// Transforms the answers into bins and peels them (recovery/recovery.hpp), then judges the terms.
inline Result decode_answers(Oracle& oracle, const Peeling& method, const Design& design,
                             Answers answers) {
  bool stopped = !answers.complete;
  const auto proceed = [&] {
    if (oracle.stop_requested() && !answers.complete) return true;  // what was paid for is decoded
    oracle.set_phase("decoding");
    stopped = oracle.stop_requested();
    return !stopped;
  };
  const peeling::DecoderOptions options{
      .max_degree = method.max_degree, .proceed = proceed, .cautious = !answers.missing.empty()};
  Recovery recovery = recover_past_missing(answers, [&] {
    return method.noise == 0 && answers.complete
               ? recover_past_noise(design, answers, oracle, options)
               : recover_past_rounding(design, answers, method.noise, oracle, options);
  });

  if (answers.complete && recovery.deviation == 0 && recovery.unresolved == 0 &&
      !recovery.reproduces_all()) {
    drop_suspects(design, answers, recovery);
  }
  const double seen_noise = recovery.deviation > 0 ? held_out_noise(design, recovery) : 0;
  Verifier verifier(oracle);
  verifier.test_held_out(recovery.spectrum, recovery.tolerance, answers.checks);
  const Claim claim{recovery.tolerance, answers.complete && recovery.reproduces_all()};
  Result result =
      verifier.conclude(Method::peeling, std::move(recovery.spectrum), claim, recovery.r2);
  result.noise = seen_noise;
  if (result.status != Status::exact && result.advice.empty()) {
    result.advice = advise(method, design, recovery, stopped);
  }
  return result;
}

MOBIUS_ENTRY std::shared_ptr<const Design> choose_design(std::size_t n, const Peeling& method,
                                                         const Options& options) {
  const Layout layout = choose_layout(static_cast<std::int64_t>(n), method, options);
  return layout.dense ? nullptr : std::make_shared<const Design>(n, layout, options);
}

MOBIUS_ENTRY Result decode_plan(Oracle& oracle, const Peeling& method, const Design* design,
                                std::span<const Mask> planned) {
  validate(method);
  const auto n = static_cast<std::int64_t>(oracle.n());
  const Options& options = oracle.options();
  Design answered = design != nullptr
                        ? *design
                        : Design(oracle.n(), v1::choose_layout(n, method, options.budget), options);
  Answers answers = collect_answers(oracle, answered, planned);
  return decode_answers(oracle, method, answered, std::move(answers));
}

}  // namespace smt

MOBIUS_ENTRY Result run(Oracle& oracle, const Peeling& method) {
  smt::validate(method);
  const smt::Layout layout =
      smt::choose_layout(static_cast<std::int64_t>(oracle.n()), method, oracle.options());
  smt::require_budget_for(oracle, layout);
  if (layout.dense) {
    Result result = run(oracle, Dense{});
    result.method = Method::peeling;
    return result;
  }
  oracle.bound_by(layout.samples);
  const smt::Design design(oracle.n(), layout, oracle.options());  // H and D for each group
  smt::Answers answers = smt::ask_design(oracle, design, layout.checks);
  return smt::decode_answers(oracle, method, design, std::move(answers));
}

}  // namespace mobius::detail
