#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <stdexcept>

#include <mobius/core/limits.hpp>
#include <mobius/peeling/aliasing.hpp>
#include <mobius/peeling/design/density_evolution.hpp>

namespace mobius {

/// The sparse Möbius transform: one round, with all masks known beforehand.
struct Peeling {
  /// A bound on the number of terms K. Absent: the most that the budget allows, or else 100.
  std::optional<std::int64_t> sparsity{};
  /// A bound on the degree t. Absent: any degree.
  std::optional<std::int64_t> max_degree{};
  /// Promises that no two sets of terms share a sum, for a design about six times smaller.
  bool distinct_values = false;
  /// The standard deviation of the noise on f.
  double noise = 0;

  // Overrides. With any of them the design is the paper's: C groups of one kind.
  std::optional<std::int64_t> bits{};    ///< b: each group has 2^b bins
  std::optional<std::int64_t> groups{};  ///< C
  std::optional<std::int64_t> delays{};  ///< the rows of each D; needs `max_degree`
};

namespace detail::smt {

inline bool relies_on_distinct_values(const Peeling& method) {
  return method.distinct_values && method.noise == 0;
}

inline void validate(const Peeling& method) {
  if (method.sparsity) require_between("sparsity", *method.sparsity, 1, limits::terms);
  if (method.max_degree) require_between("max_degree", *method.max_degree, 0, limits::features);
  if (method.bits) require_between("bits", *method.bits, 0, most_bin_bits);
  if (method.groups) require_between("groups", *method.groups, 1, most_groups);
  if (method.delays) require_between("delays", *method.delays, 1, limits::features);
  if (!std::isfinite(method.noise) || method.noise < 0) {
    throw std::invalid_argument("mobius: noise must be finite and not negative");
  }
  if (method.delays && !method.max_degree) {
    throw std::invalid_argument(
        "mobius: delays needs max_degree; for any degree there is one delay for each feature");
  }
}

}  // namespace detail::smt
}  // namespace mobius
