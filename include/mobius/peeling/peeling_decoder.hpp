// Step 3 of the sparse Möbius transform (Kang et al., 2024): peeling.
//
// Find a singleton (detection.hpp) and subtract its term from its bin in every group. This leaves
// new singletons; repeat. Where the paper's decoder would stall, this one solves a multiton and
// goes on. The loop is in peeling_decoder.ipp, and the list of its solvers in decoder/solvers.hpp.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

#include <mobius/peeling/detection.hpp>

namespace mobius::peeling {

struct DecoderOptions {
  /// A bound on t. Absent: any degree.
  std::optional<std::int64_t> max_degree{};
  /// The most terms sought in one bin, up to 8. With 1 this is the paper's decoder.
  std::int64_t capacity = detail::smt::most_multiton_terms;
  /// Terms of a lower degree are known to be absent.
  std::int64_t min_degree = 0;
  /// Called now and then. Returning false ends the decoding with the terms found so far.
  std::function<bool()> proceed{};
  /// Terms that are known to be in the bins, with values that the decoder refits.
  Spectrum estimates{};
  /// For bins that are less reliable than their design expects: a sure term needs more of them.
  bool cautious = false;
};

struct Peeled {
  Spectrum spectrum{};          ///< every term, if no bin is unresolved; else the sure ones
  std::int64_t unresolved = 0;  ///< the bins that still hold more than noise
};

/// Finds the terms in the bins of all groups, and leaves in them what it could not explain.
MOBIUS_ENTRY Peeled peel(std::span<Bins> groups, const DecoderOptions& options = {});

}  // namespace mobius::peeling

#ifndef MOBIUS_COMPILED
#include <mobius/peeling/peeling_decoder.ipp>
#endif
