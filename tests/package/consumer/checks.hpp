// What both translation units run. Internal linkage gives each a copy built with its own flags.
#pragma once

#include <cmath>
#include <cstddef>
#include <iostream>
#include <vector>

#include <mobius/mobius.hpp>

mobius::Result explain_in_other_unit();
bool other_unit_works();

static double sparse(const mobius::Mask& m) {
  return (m[0] ? 2.0 : 0.0) + (m[0] && m[1] && m[2] ? 1.0 : 0.0);
}

#ifdef EVERY_METHOD
static double smooth(const mobius::Mask& m) {
  double sum = 0;
  for (std::size_t i = 0; i < m.size(); ++i) sum += m[i] ? std::sin(static_cast<double>(i)) : 0;
  return std::tanh(sum / 4);
}
#endif

static bool this_unit_works() {
  std::vector<double> table(1024, 1.0);
  mobius::dense_inverse(table);
#ifdef EVERY_METHOD
  const mobius::Result exact = mobius::transform(sparse, 12);
  if (mobius::transform(smooth, 40, {.budget = 300}).r2 <= 0.9) return false;
#else
  const mobius::Result exact = mobius::transform(sparse, 12, mobius::Dense{});
#endif
  std::cout << exact << '\n';
  return table.back() == 1024 && exact.status == mobius::Status::exact &&
         exact.spectrum.size() == 2;
}
