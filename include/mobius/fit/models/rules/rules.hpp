// A function as a sum of rules: "add this value if these features are present and those absent".
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <mobius/core/spectrum.hpp>
#include <mobius/fit/mask_table.hpp>

namespace mobius::detail::fitting {

/// Conditions that must all hold, in ascending order: 2i says that feature i is present, and
/// 2i + 1 that it is absent. A Möbius term has only the first kind, a tree's leaf has both.
using Conjunction = std::vector<std::size_t>;

inline std::size_t present(std::size_t feature) {
  return 2 * feature;
}
inline std::size_t absent(std::size_t feature) {
  return (2 * feature) + 1;
}
inline std::size_t feature_of(std::size_t condition) {
  return condition / 2;
}
inline bool is_absent(std::size_t condition) {
  return condition % 2 != 0;
}

/// The conjunction that holds on the full mask alone, or on the empty one.
inline Conjunction whole_mask(std::size_t n, bool full) {
  Conjunction conditions;
  for (std::size_t i = 0; i < n; ++i) conditions.push_back(full ? present(i) : absent(i));
  return conditions;
}

inline std::size_t count_absences(const Conjunction& conditions) {
  return static_cast<std::size_t>(std::ranges::count_if(conditions, is_absent));
}

/// `set` with one more element, still ascending.
inline std::vector<std::size_t> with(std::vector<std::size_t> set, std::size_t element) {
  set.insert(std::lower_bound(set.begin(), set.end(), element), element);
  return set;
}

inline std::vector<std::size_t> without_position(std::vector<std::size_t> set,
                                                 std::size_t position) {
  set.erase(set.begin() + static_cast<std::ptrdiff_t>(position));
  return set;
}

/// The masks on which `conjunction` holds, given the transposed table.
inline Bits where(const MaskTable& columns, const Conjunction& conjunction) {
  Bits holds = all_bits(columns.width());
  for (const std::size_t condition : conjunction) {
    const std::span<const std::uint64_t> column = columns[feature_of(condition)];
    const std::uint64_t negate = is_absent(condition) ? ~std::uint64_t{0} : 0;
    for (std::size_t w = 0; w < holds.size(); ++w) holds[w] &= column[w] ^ negate;
  }
  return holds;
}

/// `value` wherever `conditions` hold.
struct Rule {
  Conjunction conditions;
  double value = 0;
};

using Rules = std::vector<Rule>;

/// Adds `factor` times the rules to the value of each mask.
inline void add_rules(Array& values, double factor, const Rules& rules, const MaskTable& columns) {
  for (const Rule& rule : rules) {
    const double step = factor * rule.value;
    for_each_bit(where(columns, rule.conditions),
                 [&](std::size_t i) { values.coeffRef(i) += step; });
  }
}

inline Array evaluate_rules(const Rules& rules, const MaskTable& masks) {
  Array values = Array::Zero(masks.size());
  add_rules(values, 1.0, rules, masks.transposed());
  return values;
}

inline Rules to_rules(const Spectrum& spectrum) {
  Rules rules;
  for (const Term& term : spectrum) {
    Rule& rule = rules.emplace_back(Rule{{}, term.value});
    for (const int i : term.features) {
      rule.conditions.push_back(present(static_cast<std::size_t>(i)));
    }
  }
  return rules;
}

/// The most terms that `to_spectrum` can give.
inline double count_terms(const Rules& rules) {
  double terms = 0;
  for (const Rule& rule : rules) terms += std::exp2(real(count_absences(rule.conditions)));
  return terms;
}

/// Multiplies out each absence, as 1 - x.
inline Spectrum to_spectrum(const Rules& rules, std::size_t n) {
  Spectrum spectrum(n);
  std::vector<std::size_t> set;
  for (const Rule& rule : rules) {
    for (std::size_t chosen = 0; chosen < std::size_t{1} << count_absences(rule.conditions);
         ++chosen) {
      set.clear();
      std::size_t rest = chosen;
      for (const std::size_t condition : rule.conditions) {
        if (!is_absent(condition) || rest % 2 == 1) set.push_back(feature_of(condition));
        if (is_absent(condition)) rest /= 2;
      }
      spectrum.add(set, std::popcount(chosen) % 2 == 0 ? rule.value : -rule.value);
    }
  }
  return spectrum;
}

}  // namespace mobius::detail::fitting
