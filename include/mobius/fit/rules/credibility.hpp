// Rules can match every answer by accident. These tests tell that from having found f.
#pragma once

#include <cmath>
#include <cstddef>

#include <mobius/fit/answers.hpp>
#include <mobius/fit/levels.hpp>
#include <mobius/fit/population.hpp>
#include <mobius/fit/rules/rules.hpp>

namespace mobius::detail::fitting {

/// The rows that are evidence for a rule. A very small or very large mask can have one to itself.
inline Bits telling_rows(const Observations& data, const Population& population) {
  Bits rows(words_for(data.size()));
  for (std::size_t a = 0; a < data.size(); ++a) {
    if (population.follows_data() || has_usual_size(data.masks[a], population.n()))
      flip_bit(rows, a);
  }
  return rows;
}

/// Whether the rules say more than they cost. Enough rules match any table of a few values, such as
/// 0 and 1, by chance.
inline bool rules_compress(const Rules& rules, const Observations& data,
                           const Population& population) {
  const Levels levels = levels_of(data.values, 1e-9);
  double saved_bits = 0;
  for (const double count : levels.counts) {
    saved_bits += count * std::log2(static_cast<double>(data.size()) / count);
  }
  for (const Rule& rule : rules) {
    saved_bits -= static_cast<double>(rule.conditions.size()) *
                  std::log2(2 * static_cast<double>(population.n() + 1));
  }
  return 2 * rules.size() <= count_bits(telling_rows(data, population)) &&
         (saved_bits >= 0 || levels.counts.size() > 2 * rules.size());
}

/// Whether rules that hardly a usual mask has tested would matter on such masks. That happens when
/// many long rules stand in for one term that is too long to find.
inline bool rests_on_outliers(const Rules& rules, const Observations& data,
                              const Population& population) {
  if (population.follows_data()) return false;
  const Bits usual = telling_rows(data, population);
  const MaskTable columns = data.masks.transposed();
  constexpr std::size_t least_support = 4;
  double power = 0;
  for (const Rule& rule : rules) {
    if (count_common(where(columns, rule.conditions), usual) >= least_support) continue;
    power += std::ldexp(square(rule.value), -static_cast<int>(rule.conditions.size()));
  }
  return power > 0.005 * moments(data.values).variance;
}

}  // namespace mobius::detail::fitting
