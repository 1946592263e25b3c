// Peeling: the sparse Möbius transform, in one round.
// Kang, Erginbas, Butler, Pedarsani and Ramchandran, "Learning to Understand: Identifying
// Interactions via the Möbius Transform", NeurIPS 2024.
//
// Its three steps are aliasing.hpp, delays.hpp and peeling_decoder.hpp.
#pragma once

#include <mobius/core/linkage.hpp>
#include <mobius/core/result.hpp>
#include <mobius/peeling/aliasing.hpp>
#include <mobius/peeling/delays.hpp>
#include <mobius/peeling/density_evolution.hpp>
#include <mobius/peeling/hints.hpp>
#include <mobius/peeling/peeling_decoder.hpp>
#include <mobius/query/entry.hpp>

namespace mobius::detail {

MOBIUS_ENTRY Result run(Oracle& oracle, const Peeling& method);

}  // namespace mobius::detail

#ifndef MOBIUS_COMPILED
#include <mobius/peeling/peeling.ipp>
#endif
