#include <cmath>

#include <mobius/mobius.hpp>

#include "checks.hpp"

int main() {
  const double shapley = mobius::shapley(explain_in_other_unit().spectrum).at(0);
  return this_unit_works() && other_unit_works() && std::abs(shapley - 7.0 / 3) < 1e-12 ? 0 : 1;
}
