// Picks terms from a spectrum, from interactions, or from an earlier pick.
#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <vector>

#include <mobius/core/limits.hpp>
#include <mobius/core/spectrum.hpp>

namespace mobius {

/// Spectrum, Interactions, std::vector<Term> and the like.
template <class Range>
concept TermRange =
    std::ranges::forward_range<const Range> && requires(std::ranges::range_value_t<Range> term) {
      std::span<const int>(term.features);
      { term.value } -> std::convertible_to<double>;
    };

namespace detail {

inline void require_count(const char* name, std::int64_t count) {
  require_between(name, count, 0, std::numeric_limits<std::int64_t>::max());
}

template <class Entry>
Term copy_term(const Entry& entry) {
  return {{entry.features.begin(), entry.features.end()}, entry.value};
}

template <TermRange Terms, class Keep>
std::vector<Term> terms_if(const Terms& terms, Keep keep) {
  std::vector<Term> kept;
  for (const auto& term : terms) {
    if (keep(std::span<const int>(term.features))) kept.push_back(copy_term(term));
  }
  return kept;
}

}  // namespace detail

/// Up to `count` terms of the largest magnitude, strongest first. An order of 2 asks for true
/// interactions, and one of 0 lets the constant in.
template <TermRange Terms>
std::vector<Term> strongest(const Terms& terms, std::int64_t count, std::int64_t least_order = 1) {
  detail::require_count("count", count);
  const auto stronger = [](const auto& a, const auto& b) {
    if (std::abs(a.value) != std::abs(b.value)) return std::abs(a.value) > std::abs(b.value);
    return detail::set_precedes(a.features, b.features);
  };
  std::vector<Term> heap;  // the weakest so far is in front
  for (const auto& term : terms) {
    if (!std::isfinite(term.value)) throw std::invalid_argument("mobius: a value is not finite");
    if (std::ssize(term.features) < least_order || count == 0) continue;
    if (std::ssize(heap) == count) {
      if (!stronger(term, heap.front())) continue;
      std::pop_heap(heap.begin(), heap.end(), stronger);
      heap.pop_back();
    }
    heap.push_back(detail::copy_term(term));
    std::push_heap(heap.begin(), heap.end(), stronger);
  }
  std::sort_heap(heap.begin(), heap.end(), stronger);
  return heap;
}

/// The terms of `least` to `most` features.
template <TermRange Terms>
std::vector<Term> terms_of_order(const Terms& terms, std::int64_t least, std::int64_t most) {
  detail::require_count("the order", least);
  detail::require_between("the highest order", most, least,
                          std::numeric_limits<std::int64_t>::max());
  return detail::terms_if(terms, [&](std::span<const int> features) {
    return std::ssize(features) >= least && std::ssize(features) <= most;
  });
}

template <TermRange Terms>
std::vector<Term> terms_of_order(const Terms& terms, std::int64_t order) {
  return terms_of_order(terms, order, order);
}

/// The terms that contain a feature.
template <TermRange Terms>
std::vector<Term> terms_with(const Terms& terms, std::int64_t feature) {
  detail::require_count("the feature", feature);
  if constexpr (requires { terms.n(); }) {
    if (static_cast<std::size_t>(feature) >= terms.n())
      detail::throw_bad_feature(feature, terms.n());
  }
  return detail::terms_if(terms, [&](std::span<const int> features) {
    return std::binary_search(features.begin(), features.end(), feature);
  });
}

/// One value for each feature, such as Shapley values, as terms of order 1.
inline std::vector<Term> as_terms(std::span<const double> values) {
  std::vector<Term> terms;
  terms.reserve(values.size());
  for (const double value : values) terms.push_back({{static_cast<int>(terms.size())}, value});
  return terms;
}

}  // namespace mobius
