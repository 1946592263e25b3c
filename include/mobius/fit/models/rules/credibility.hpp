// Rules can match every answer by accident. These tests tell that from having found f.
#pragma once

#include <cmath>
#include <cstddef>

#include <mobius/fit/answers.hpp>
#include <mobius/fit/levels.hpp>
#include <mobius/fit/models/rules/rules.hpp>

namespace mobius::detail::fitting {

/// Whether the rules say more than they cost. Enough rules match any table of a few values, such as
/// 0 and 1, by chance. Only `random_masks` are evidence, since a search's small masks have rules to
/// themselves.
inline bool rules_compress(const Rules& rules, const Observations& data,
                           const MaskTable& random_masks) {
  const Levels levels = levels_of(data.values, 1e-9);
  double saved_bits = 0;
  for (const double count : levels.counts) {
    saved_bits += count * std::log2(static_cast<double>(data.size()) / count);
  }
  for (const Rule& rule : rules) {
    saved_bits -= static_cast<double>(rule.conditions.size()) *
                  std::log2(2 * static_cast<double>(data.n() + 1));
  }
  return 2 * rules.size() <= random_masks.size() &&
         (saved_bits >= 0 || levels.counts.size() > 2 * rules.size());
}

/// The mean square, on uniform masks, of the rules that hardly one of `masks` meets. Those may be
/// wrong as a whole, as when many long rules stand in for one term that is too long to find.
inline double untested_power(const Rules& rules, const MaskTable& masks) {
  const MaskTable columns = masks.transposed();
  constexpr std::size_t least_support = 4;
  double power = 0;
  for (const Rule& rule : rules) {
    if (count_bits(where(columns, rule.conditions)) >= least_support) continue;
    power += std::ldexp(square(rule.value), -static_cast<int>(rule.conditions.size()));
  }
  return power;
}

}  // namespace mobius::detail::fitting
