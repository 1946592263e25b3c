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

static double smooth(const mobius::Mask& m) {
  double sum = 0;
  for (std::size_t i = 0; i < m.size(); ++i) sum += m[i] ? std::sin(static_cast<double>(i)) : 0;
  return std::tanh(sum / 4);
}

static bool this_unit_works() {
  std::vector<double> table(1024, 1.0);
  mobius::dense_inverse(table);
  const mobius::Result exact = mobius::transform(sparse, 12);
  const mobius::Result fitted = mobius::transform(smooth, 40, {.budget = 300});
  std::cout << exact << '\n' << fitted << '\n';
  return table.back() == 1024 && exact.status == mobius::Status::exact &&
         exact.spectrum.size() == 2 && fitted.r2 > 0.9;
}
