// Writes a file whole or not at all: into a draft beside it, which then takes its place.
#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <mobius/core/errors.hpp>
#include <mobius/io/sync_folder.hpp>

namespace mobius {
namespace detail {

class Draft {
 public:
  explicit Draft(const std::filesystem::path& path) : name_(path.string()) {
    std::error_code error;
    const std::filesystem::file_status status = std::filesystem::status(path, error);
    const bool exists = std::filesystem::exists(status);
    if (exists && !std::filesystem::is_regular_file(status)) {
      throw FileError("mobius: " + name_ + " is not a regular file; choose another path");
    }
    if (exists && ::access(path.c_str(), W_OK) != 0) fail();
    target_ = behind_links(path);
    for (int attempt = 0; descriptor_ < 0; ++attempt) {
      draft_ = target_.parent_path() /
               (".mobius-" + std::to_string(::getpid()) + "-" + std::to_string(attempt));
      descriptor_ = ::open(draft_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
      if (descriptor_ < 0 && errno != EEXIST) fail();
    }
    if (exists) std::filesystem::permissions(draft_, status.permissions(), error);
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    ::close(descriptor_);
    if (!draft_.empty()) ::unlink(draft_.c_str());
  }

  void write(std::string_view bytes) const {
    while (!bytes.empty()) {
      const ::ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
      if (written < 0 && errno != EINTR) fail();
      if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

  void publish() {
    // Without the flush, a power cut could leave the name on an empty file.
    if (::fsync(descriptor_) != 0 || ::rename(draft_.c_str(), target_.c_str()) != 0) fail();
    draft_.clear();
    sync_folder_of(target_);
  }

 private:
  /// A symbolic link stays one, and the file that it names is written, whether or not it exists.
  [[nodiscard]] std::filesystem::path behind_links(std::filesystem::path path) const {
    constexpr int most_links = 40;  // as many as Linux follows
    std::error_code error;
    for (int links = 0; links <= most_links; ++links) {
      const std::filesystem::path folder =
          std::filesystem::canonical(std::filesystem::absolute(path, error).parent_path(), error);
      // Such as /dev/stdout. Replacing the file behind it would lose all else that it receives.
      if (folder == "/dev/fd" || folder.string().starts_with("/proc/")) {
        throw FileError("mobius: " + name_ +
                        " is an open stream; print the text to it, or save to a file");
      }
      if (!std::filesystem::is_symlink(path, error)) return path;
      path = folder / std::filesystem::read_symlink(path, error);
    }
    errno = ELOOP;
    fail();
  }

  [[noreturn]] void fail() const {
    const std::string cause = std::generic_category().message(errno);
    throw FileError("mobius: cannot write " + name_ + ": " + cause + "; nothing was changed");
  }

  std::string name_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  int descriptor_ = -1;
};

}  // namespace detail

/// If this fails, a file that was at `path` is left as it was.
inline void write_file(const std::filesystem::path& path, std::string_view bytes) {
  detail::Draft draft(path);
  draft.write(bytes);
  draft.publish();
}

}  // namespace mobius
