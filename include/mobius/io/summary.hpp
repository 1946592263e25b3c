// std::cout << result: status, R², queries and the strongest terms.
#pragma once

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include <mobius/core/result.hpp>

namespace mobius {
namespace detail {

inline std::string summary_number(double value) {
  std::array<char, 32> text{};
  return {text.data(),
          std::to_chars(text.begin(), text.end(), value, std::chars_format::general, 4).ptr};
}

}  // namespace detail

inline std::ostream& operator<<(std::ostream& out, const Result& result) {
  return out << to_string(result.status) << " (" << to_string(result.method) << "): R² "
             << detail::summary_number(result.r2) << ", " << std::to_string(result.spectrum.size())
             << " terms, " << std::to_string(result.queries) << " queries";
}

}  // namespace mobius
