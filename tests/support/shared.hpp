#pragma once

#include <filesystem>

#include <catch2/catch_test_macros.hpp>

#ifndef MOBIUS_SHARED_DATA
#define MOBIUS_SHARED_DATA "../shared/data"
#endif

namespace support {

/// A folder of the optional data, such as "spectra". Skips the test when it is absent.
inline std::filesystem::path data_or_skip(const char* folder) {
  std::filesystem::path path = std::filesystem::path(MOBIUS_SHARED_DATA) / folder;
  if (!std::filesystem::exists(path)) SKIP("no data folder at " << path);
  return path;
}

}  // namespace support
