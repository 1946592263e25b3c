// A result in a few lines: how far to trust it, what it cost, and its strongest terms.
#pragma once

#include <ostream>
#include <string>

#include <mobius/core/linkage.hpp>
#include <mobius/core/result.hpp>
#include <mobius/io/display.hpp>

namespace mobius {

/// What `std::cout << result` prints, with feature names, a title, or another number of terms.
MOBIUS_ENTRY std::string summary(const Result& result, DisplayOptions options = {});

/// Ends without a newline, as numbers do.
inline std::ostream& operator<<(std::ostream& out, const Result& result) {
  return out << summary(result);
}

}  // namespace mobius

#ifndef MOBIUS_COMPILED
#include <mobius/io/summary.ipp>
#endif
