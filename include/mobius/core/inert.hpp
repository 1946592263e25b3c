// A feature is inert if f gets the same input with and without it. Maskers know theirs.
#pragma once

#include <concepts>
#include <type_traits>

#include <mobius/core/mask.hpp>

namespace mobius::detail {

/// What f, or the f behind a std::ref, declares; otherwise a mask of size 0.
template <class F>
Mask inert_features_of(F& f) {
  [[maybe_unused]] std::unwrap_reference_t<std::remove_const_t<F>> const& target = f;
  if constexpr (requires {
                  { target.inert_features() } -> std::same_as<Mask>;
                }) {
    return target.inert_features();
  } else {
    return {};
  }
}

}  // namespace mobius::detail
