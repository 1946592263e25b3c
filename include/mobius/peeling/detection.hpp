// The first half of step 3 (Kang et al., 2024): detection. A bin is a zeroton if it holds no term,
// a singleton if it holds one, and else a multiton.
//
// detection/singleton.hpp has the paper's tests. Beyond the paper, detection/subset_sums.hpp and
// detection/pursuit.hpp solve multitons of a few terms.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include <mobius/core/linkage.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/peeling/aliasing/bins.hpp>
#include <mobius/peeling/delays.hpp>

namespace mobius::peeling {

enum class BinKind : std::uint8_t {
  zeroton,
  singleton,
  multiton,
  empty = zeroton,  ///< the names of version 0.1
  single = singleton,
  crowded = multiton,
};

struct Detection {
  BinKind kind = BinKind::multiton;
  Term term{};  ///< of a singleton
};

/// Tests bin j. One whose only term cannot be decoded counts as a multiton.
MOBIUS_ENTRY Detection detect(const Bins& bins, std::size_t j,
                              std::optional<std::int64_t> max_degree);

}  // namespace mobius::peeling

#ifndef MOBIUS_COMPILED
#include <mobius/peeling/detection.ipp>
#endif
