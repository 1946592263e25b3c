// How many terms it takes: R² against the number of Möbius terms, each count refitted.
#pragma once

#include <cstdint>

#include <mobius/core/faithfulness.hpp>
#include <mobius/core/linkage.hpp>
#include <mobius/core/options.hpp>
#include <mobius/core/result.hpp>

namespace mobius {

/// R² against the spectrum itself, for up to `max_terms` terms: every count up to 12, then in steps
/// of about a sixth. Of the options, only `weighting` and `seed` matter.
MOBIUS_ENTRY FaithfulnessCurve faithfulness_curve(const Spectrum& spectrum,
                                                  std::int64_t max_terms = 100,
                                                  const Options& options = {});

/// R² against f, which the result's own `r2` bounds. Pass the weighting of its run.
MOBIUS_ENTRY FaithfulnessCurve faithfulness_curve(const Result& result,
                                                  std::int64_t max_terms = 100,
                                                  const Options& options = {});

}  // namespace mobius

#ifndef MOBIUS_COMPILED
#include <mobius/fit/curve.ipp>
#endif
