#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>

namespace mobius::detail {

/// Puts a file's name on the disk; syncing the file covers only its contents. Some file systems
/// cannot sync a folder, and some folders cannot be opened, so a failure is no error.
inline void sync_folder_of(const std::filesystem::path& file) {
  std::error_code ignored;
  const std::filesystem::path folder = std::filesystem::canonical(file, ignored).parent_path();
  const int descriptor = ::open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  ::fsync(descriptor);
  ::close(descriptor);
}

}  // namespace mobius::detail
