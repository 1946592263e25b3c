#pragma once

#include <string>

#include <mobius/io/display.hpp>

namespace support {

/// Markup, other scripts, a terminal command, a zero byte, and Latin-1.
inline mobius::FeatureNames awkward_names() {
  return {"<b>",     "a&b", "\"x\"", "naïve", "日本語", "\x1b[2J", std::string("a\0b", 3),
          "caf\xE9", ""};
}

}  // namespace support
