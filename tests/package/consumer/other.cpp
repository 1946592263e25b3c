#include <mobius/mobius.hpp>

#include "checks.hpp"

mobius::Result explain_in_other_unit() {
  return mobius::transform(sparse, 3, mobius::Dense{});
}

bool other_unit_works() {
  return this_unit_works();
}
