// The stated limits. Input past one is refused before anything is allocated for it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

#include <mobius/core/floating_point.hpp>

namespace mobius::limits {

inline constexpr std::int64_t features = 1'000'000;
inline constexpr std::int64_t dense_features = 26;
inline constexpr std::int64_t terms = std::int64_t{1} << dense_features;
inline constexpr std::int64_t queries = 1'000'000'000;
inline constexpr std::int64_t threads = 4096;
/// Of the masks that a plan, Search or Fit holds in memory.
inline constexpr std::int64_t mask_bytes = std::int64_t{2} << 30;
inline constexpr std::int64_t journal_bytes = std::int64_t{64} << 30;

}  // namespace mobius::limits

namespace mobius::detail {

inline void require_between(std::string_view name, std::int64_t value, std::int64_t least,
                            std::int64_t limit) {
  if (value >= least && value <= limit) return;
  throw std::invalid_argument("mobius: " + std::string(name) + " is " + std::to_string(value) +
                              (value < least ? "; the least is " + std::to_string(least)
                                             : "; the limit is " + std::to_string(limit)));
}

/// Returns n. A negative number that was converted to size_t is named as the caller wrote it.
inline std::size_t checked_feature_count(std::size_t n) {
  require_between("the number of features", static_cast<std::int64_t>(n), 0, limits::features);
  return n;
}

[[noreturn]] inline void throw_bad_feature(std::int64_t feature, std::size_t n) {
  throw std::invalid_argument("mobius: there is no feature " + std::to_string(feature) + " among " +
                              std::to_string(n) + " features; indices count from 0");
}

}  // namespace mobius::detail
