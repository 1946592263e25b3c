#pragma once

#include <mobius/kernel/dispatch.hpp>

/// Calls `body.operator()<Bytes>()` for every vector width that this processor can run.
template <class Body>
void for_each_width(const Body& body) {
  body.template operator()<mobius::detail::no_vectors>();
#ifdef MOBIUS_HAS_VECTORS
  body.template operator()<16>();
#endif
#ifdef MOBIUS_HAS_WIDE_VECTORS
  if (mobius::detail::widest_vector() >= 32) body.template operator()<32>();
  if (mobius::detail::widest_vector() >= 64) body.template operator()<64>();
#endif
}
