// Fit: the most faithful spectrum for the budget, for any f, noisy or not sparse.
//
// 1. Sample masks of every size, each with its complement (design.hpp), in a few rounds
// (survey.hpp).
// 2. Learn three models, and stack them by their errors on left-out answers (learner.hpp, models/).
// 3. Estimate Shapley values and pairs: the stack's own, plus those of what it missed (values/).
// 4. Distil the stack into terms, and anchor those to the estimates (distil/).
#pragma once

#include <cstdint>
#include <optional>

#include <mobius/core/linkage.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/result.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/fit/curve.hpp>
#include <mobius/query/entry.hpp>

namespace mobius {

struct Fit {
  /// The most Möbius terms returned, the constant included. They are chosen and refitted as a set.
  std::optional<std::int64_t> max_terms{};
  /// If false, all masks go out in one round, and none depends on an answer.
  bool adaptive = true;
};

/// The queries that Fit uses when there is no budget.
inline constexpr std::int64_t fit_bound = 4096;
/// The most that it uses of any budget, unless that covers all 2^n masks. More would teach it
/// little.
inline constexpr std::int64_t fit_limit = 262'144;

/// Fits measurements that already exist: masks from any distribution, with or without repeats. Of
/// the options, `seed`, `weighting` and `tolerance` apply. Under uniform weighting, masks that are
/// clearly not uniform get a fit, and an R², for masks like them.
MOBIUS_ENTRY Result fit(const Samples& samples, const Fit& method = {},
                        const Options& options = {});

namespace detail {

inline void validate(const Fit& method) {
  if (method.max_terms) require_between("max_terms", *method.max_terms, 1, limits::terms);
}

/// From the answers to the masks of one round, in their order. Any such masks will do, so that a
/// stored plan does not depend on how they were drawn.
MOBIUS_ENTRY Result decode_fit(const Samples& samples, const Fit& method, const Options& options);

MOBIUS_ENTRY Result run(Oracle& oracle, const Fit& method);

}  // namespace detail
}  // namespace mobius

#ifndef MOBIUS_COMPILED
#include <mobius/fit/fit.ipp>
#endif
