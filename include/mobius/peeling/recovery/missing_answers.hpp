// A plan's answers, of which some may be missing.
//
// A wrong answer to a group's mask l spoils only the bins j that contain l, so the other bins still
// give terms. Those terms predict the missing answer, which mends more bins; and so on.
#pragma once

#include <cmath>
#include <cstddef>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include <mobius/core/fingerprint.hpp>
#include <mobius/core/mask.hpp>
#include <mobius/peeling/design/design.hpp>
#include <mobius/peeling/recovery/recovery.hpp>
#include <mobius/query/oracle.hpp>

namespace mobius::detail::smt {

/// What the oracle knows of a plan's masks. Those that the design lacks are the checks. `design`
/// loses the masks for R² that have no answer.
inline Answers collect_answers(const Oracle& oracle, Design& design,
                               std::span<const Mask> planned) {
  FingerprintSet keys;
  for (const Mask& mask : planned) keys.insert(fingerprint(mask.words()));
  std::vector<bool> in_design(keys.size());
  Answers answers{.complete = true};
  Design::Writer writer(design);
  Mask mask(design.n());
  for (std::size_t i = 0; i < design.size(); ++i) {
    writer.write_next(mask);
    const std::optional<std::size_t> position = keys.find(fingerprint(mask.words()));
    if (!position) {
      throw std::invalid_argument(
          "mobius: the plan's masks are not those of its design, so it was changed after it was "
          "made; restore it, or give the samples to fit(samples)");
    }
    in_design[*position] = true;
    const std::optional<double> value = oracle.known(mask);
    if (!value && i < design.scoring().size()) continue;
    if (!value) answers.missing.push_back(answers.values.size());
    answers.values.push_back(value.value_or(0));
  }
  design.drop_scoring_if([&](const Mask& scored) { return !oracle.known(scored); });

  for (const Mask& check : planned) {
    const std::optional<double> value = oracle.known(check);
    if (!value || in_design[*keys.find(fingerprint(check.words()))]) continue;
    answers.checks.push_back(check);
    answers.values.push_back(*value);
  }
  return answers;
}

/// Calls recover(), which reads `answers`, and fills in the missing ones, until that settles.
template <class Recover>
Recovery recover_past_missing(Answers& answers, Recover recover) {
  constexpr int most_passes = 8;  // each costs a decoding, and few runs gain after the fourth
  for (int pass = 1;; ++pass) {
    Recovery recovery = recover();
    bool settled = true;
    for (const std::size_t i : answers.missing) {
      settled = settled && std::abs(recovery.errors[i]) <= recovery.tolerance;
      answers.values[i] -= recovery.errors[i];
    }
    if (settled || pass == most_passes) return recovery;
  }
}

}  // namespace mobius::detail::smt
