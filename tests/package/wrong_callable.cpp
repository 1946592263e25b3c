// Compiles as it stands. wrong_callable.sh sets CALLABLE to ones that must not.
#include <span>
#include <string>
#include <vector>

#include <mobius/mobius.hpp>

#ifndef CALLABLE
#define CALLABLE [](const mobius::Mask&) { return 1.0; }
#endif

int main() {
  return static_cast<int>(mobius::transform(CALLABLE, 3).status);
}
