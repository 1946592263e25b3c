// Numbers and names as text that is safe to show, and the same in every locale.
#pragma once

#include <array>
#include <bit>
#include <charconv>
#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace mobius::detail {

/// To so many significant digits.
inline std::string number_text(double value, int digits = 4) {
  std::array<char, 32> text{};
  char* const end = text.data() + text.size();
  return {text.data(),
          std::to_chars(text.data(), end, value, std::chars_format::general, digits).ptr};
}

inline std::string signed_text(double value, int digits = 4) {
  return value == 0 ? "0" : (value > 0 ? "+" : "") + number_text(value, digits);
}

struct Character {
  char32_t code;
  std::string_view bytes;
};

inline constexpr Character replacement_character{0xFFFD, "\xEF\xBF\xBD"};

/// Removes the first character of UTF-8 text, or one byte if that is not valid (RFC 3629).
inline Character take_character(std::string_view& text) {
  constexpr std::array<char32_t, 5> least_code{0, 0, 0x80, 0x800, 0x10000};
  const auto lead = static_cast<unsigned char>(text.front());
  const auto ones = static_cast<std::size_t>(std::countl_one(lead));
  const std::size_t length = ones == 0 ? 1 : ones;
  bool valid = ones != 1 && length <= 4 && length <= text.size();
  char32_t code = lead & (0x7FU >> ones);
  for (std::size_t i = 1; valid && i < length; ++i) {
    const auto byte = static_cast<unsigned char>(text[i]);
    valid = byte >> 6 == 2;
    code = code << 6 | (byte & 0x3FU);
  }
  valid = valid && code >= least_code[length] && code <= 0x10FFFF && code >> 11 != 0xD800 >> 11;
  const Character character =
      valid ? Character{code, text.substr(0, length)} : replacement_character;
  text.remove_prefix(valid ? length : 1);
  return character;
}

/// Codes that command a terminal, reorder the text around them, or are forbidden in XML.
inline bool is_control(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code < 0xA0) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

/// Tabs and line ends become spaces; other controls and invalid bytes become U+FFFD.
inline std::vector<Character> printable_characters(std::string_view text) {
  std::vector<Character> characters;
  while (!text.empty()) {
    Character character = take_character(text);
    if (character.code >= '\t' && character.code <= '\r') character = {' ', " "};
    characters.push_back(is_control(character.code) ? replacement_character : character);
  }
  return characters;
}

/// An upper estimate in ems for common sans-serif fonts, since a viewer chooses the font.
inline double width_of(char32_t code) {
  constexpr char32_t first_wide = 0x2E80;  // East Asian scripts and emoji
  if (code >= first_wide) return 1.05;
  if (code >= 0x80) return code >= 0x300 && code < 0x370 ? 0 : 0.75;  // accents combine
  const auto among = [code](std::string_view set) {
    return set.find(static_cast<char>(code)) != std::string_view::npos;
  };
  if (among(" iljI.,:;'|")) return 0.32;
  if (among("tfr!()[]/-\"")) return 0.42;
  if (among("mwMW@%")) return 0.98;
  return among("+<>=#&~^") || (code >= 'A' && code <= 'Z') ? 0.78 : 0.63;
}

inline double width_of(const std::vector<Character>& characters) {
  double ems = 0;
  for (const Character& character : characters) ems += width_of(character.code);
  return ems;
}

/// Printable, and at most `ems` wide. The middle goes, since long names often differ at the end.
inline std::string shortened(std::string_view text, double ems) {
  const std::vector<Character> characters = printable_characters(text);
  std::size_t head = characters.size();
  std::size_t tail = characters.size();
  if (width_of(characters) > ems) {
    double used = 1;  // the ellipsis
    while (used + width_of(characters[tail - 1].code) <= ems / 3 + 1 && tail > 1) {
      used += width_of(characters[--tail].code);
    }
    for (head = 0; head + 1 < tail && used + width_of(characters[head].code) <= ems; ++head) {
      used += width_of(characters[head].code);
    }
  }
  std::string kept;
  for (std::size_t i = 0; i < head; ++i) kept += characters[i].bytes;
  if (head < tail) kept += "…";
  for (std::size_t i = tail; i < characters.size(); ++i) kept += characters[i].bytes;
  return kept;
}

}  // namespace mobius::detail
