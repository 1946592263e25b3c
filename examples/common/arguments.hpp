#pragma once

#include <charconv>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>

namespace example {

/// A command-line argument that must be a whole number below `count`.
inline std::size_t parse_index(const std::string& what, std::string_view text, std::size_t count) {
  std::size_t index = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), index);
  if (error != std::errc{} || end != text.data() + text.size() || index >= count) {
    throw std::invalid_argument(what + " must be a whole number from 0 to " +
                                std::to_string(count - 1) + ", not \"" + std::string(text) + "\"");
  }
  return index;
}

}  // namespace example
