// The bytes of a journal, format version 1. All numbers are little-endian.
//
//   header   "MOBIUSJ\n", u32 version, u32 n, u32 CRC-32 of the 16 bytes before
//   record   ceil(n / 64) u64 mask words, f64 value, u32 repeat, u32 budget, u32 CRC-32 of those
//
// Records have one size, so a damaged one costs only itself.
#pragma once

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include <mobius/core/errors.hpp>
#include <mobius/core/limits.hpp>
#include <mobius/core/mask.hpp>

namespace mobius::detail::journal_format {

inline constexpr std::string_view magic = "MOBIUSJ\n";
inline constexpr std::uint32_t version = 1;
inline constexpr std::size_t header_size = 20;

constexpr std::size_t record_size(std::size_t n) {
  return 8 * words_for(n) + 20;
}

/// The CRC-32 of zlib and PNG, so that any language can verify a record.
inline std::uint32_t crc32(std::string_view bytes) {
  static constexpr std::array<std::uint32_t, 256> table = [] {
    std::array<std::uint32_t, 256> remainders{};
    for (std::uint32_t byte = 0; byte < 256; ++byte) {
      std::uint32_t r = byte;
      for (int bit = 0; bit < 8; ++bit) r = (r >> 1) ^ ((r & 1U) * 0xedb88320);
      remainders[byte] = r;
    }
    return remainders;
  }();
  std::uint32_t crc = ~std::uint32_t{0};
  for (const char c : bytes) crc = (crc >> 8) ^ table[(crc ^ static_cast<std::uint8_t>(c)) & 0xff];
  return ~crc;
}

inline void put(std::string& bytes, std::uint64_t number, std::size_t width) {
  for (std::size_t i = 0; i < width; ++i) bytes.push_back(static_cast<char>(number >> (8 * i)));
}

inline std::uint64_t get(std::string_view bytes, std::size_t at, std::size_t width) {
  std::uint64_t number = 0;
  for (std::size_t i = 0; i < width; ++i) {
    number |= std::uint64_t{static_cast<std::uint8_t>(bytes[at + i])} << (8 * i);
  }
  return number;
}

inline bool checksum_holds(std::string_view bytes) {
  return crc32(bytes.substr(0, bytes.size() - 4)) == get(bytes, bytes.size() - 4, 4);
}

inline std::string header(std::size_t n) {
  std::string bytes(magic);
  put(bytes, version, 4);
  put(bytes, n, 4);
  put(bytes, crc32(bytes), 4);
  return bytes;
}

/// The n of the header `bytes`. Errors call the file `name`.
inline std::size_t parse_header(std::string_view bytes, const std::string& name) {
  if (bytes.size() < header_size || !bytes.starts_with(magic)) {
    throw FileError("mobius: " + name + " is not a journal; choose another path");
  }
  if (const std::uint64_t found = get(bytes, 8, 4); found != version) {
    throw FileError("mobius: " + name + " is a journal of format version " + std::to_string(found) +
                    ", and this release reads version 1; use a later release");
  }
  const std::uint64_t n = get(bytes, 12, 4);
  if (!checksum_holds(bytes) || n > limits::features) {
    throw FileError("mobius: the header of the journal " + name +
                    " is damaged; restore the file or choose another path");
  }
  return n;
}

struct Answer {
  double value = 0;
  std::uint32_t repeat = 0;  ///< how often the run had asked for this mask before
  std::uint32_t budget = 0;  ///< of the run that paid for it
};

inline void append_record(std::string& bytes, const Mask& mask, Answer answer) {
  const std::size_t start = bytes.size();
  for (const std::uint64_t word : mask.words()) put(bytes, word, 8);
  put(bytes, std::bit_cast<std::uint64_t>(answer.value), 8);
  put(bytes, answer.repeat, 4);
  put(bytes, answer.budget, 4);
  put(bytes, crc32(std::string_view(bytes).substr(start)), 4);
}

/// Reads one whole record into `mask`. Nothing if it is damaged.
inline std::optional<Answer> parse_record(std::string_view bytes, Mask& mask) {
  const std::size_t tail = bytes.size() - 20;
  const auto value = std::bit_cast<double>(get(bytes, tail, 8));
  if (!checksum_holds(bytes) || !std::isfinite(value)) return std::nullopt;
  mask.assign_words([&](std::size_t w) { return get(bytes, 8 * w, 8); });
  return Answer{value, static_cast<std::uint32_t>(get(bytes, tail + 8, 4)),
                static_cast<std::uint32_t>(get(bytes, tail + 12, 4))};
}

}  // namespace mobius::detail::journal_format
