// Peeling: the sparse Möbius transform, in one round.
// Kang, Erginbas, Butler, Pedarsani and Ramchandran, "Learning to Understand: Identifying
// Interactions via the Möbius Transform", NeurIPS 2024.
//
//   design/               from the hints to the masks of the round
//   aliasing.hpp          H hashes the terms into bins
//   delays.hpp            D spells the term of a singleton
//   detection.hpp         zeroton, singleton or multiton?
//   peeling_decoder.hpp   subtract each term found, and repeat
//   recovery/             from the answers to bins, past rounding, noise and missing answers
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include <mobius/core/linkage.hpp>
#include <mobius/core/result.hpp>
#include <mobius/peeling/aliasing.hpp>
#include <mobius/peeling/delays.hpp>
#include <mobius/peeling/design/density_evolution.hpp>
#include <mobius/peeling/design/hints.hpp>
#include <mobius/peeling/peeling_decoder.hpp>
#include <mobius/query/entry.hpp>

namespace mobius::detail {
namespace smt {

class Design;

/// The design that `run` asks for; null where it asks for all 2^n masks.
MOBIUS_ENTRY std::shared_ptr<const Design> choose_design(std::size_t n, const Peeling& method,
                                                         const Options& options);

/// Decodes what the oracle knows of a plan's masks. A null design is that of a file of version 1.
MOBIUS_ENTRY Result decode_plan(Oracle& oracle, const Peeling& method, const Design* design,
                                std::span<const Mask> planned);

}  // namespace smt

MOBIUS_ENTRY Result run(Oracle& oracle, const Peeling& method);

}  // namespace mobius::detail

#ifndef MOBIUS_COMPILED
#include <mobius/peeling/peeling.ipp>
#endif
