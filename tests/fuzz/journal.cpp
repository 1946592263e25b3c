// Any bytes as a journal: a FileError that leaves them untouched, or a run that resumes.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

#include <mobius/query/journal.hpp>

#include "support/scratch.hpp"

namespace {

namespace format = mobius::detail::journal_format;

/// Chance never finds a checksum, so half of the inputs are given true ones.
std::string with_checksums(const std::string& input) {
  const std::size_t n = static_cast<std::uint8_t>(input[0]) / 2;
  const std::size_t body = format::record_size(n) - 4;
  std::string bytes = format::header(n);
  for (std::size_t at = 1; at < input.size(); at += body) {
    const std::string record = input.substr(at, body);
    bytes += record;
    format::put(bytes, format::crc32(record), 4);
  }
  return bytes;
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const support::Scratch scratch;
  const std::filesystem::path path = scratch / "journal";
  std::string bytes(data, data + size);
  if (size > 0 && data[0] % 2 == 0) bytes = with_checksums(bytes);
  support::write_bytes(path, bytes);
  try {
    const mobius::Samples before = mobius::read_journal(path);
    mobius::detail::Journal journal(mobius::detail::ActiveFeatures(before.n()), {.journal = path});
    journal.verify([](auto masks) { return std::vector<double>(masks.size()); }, 100);
    journal.append(std::vector{mobius::Mask::full(before.n())}, std::vector{1.0}, 0);
    if (mobius::read_journal(path).size() != before.size() + 1) std::abort();
  } catch (const mobius::FileError&) {
    if (support::read_bytes(path) != bytes) std::abort();
  }
  return 0;
}
