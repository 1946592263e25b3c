// The few POSIX file operations that a journal needs and the standard library lacks: a lock that
// ends with its process, writes that bypass user-space buffers, and flushing to the disk.
#pragma once

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <system_error>

#include <mobius/core/errors.hpp>

namespace mobius::detail {

class LockedFile {
 public:
  enum class Access : std::uint8_t { read, write };

  /// Writing creates the file if need be, and shuts out other writers. Reading takes no lock.
  LockedFile(const std::filesystem::path& path, Access access) : LockedFile(path.string()) {
    // O_NONBLOCK has no effect on a regular file, and keeps a pipe from hanging here.
    const int mode = access == Access::write ? O_RDWR | O_CREAT : O_RDONLY;
    descriptor_ = ::open(path.c_str(), mode | O_CLOEXEC | O_NONBLOCK, 0666);
    if (descriptor_ < 0) fail("open");
    if (!S_ISREG(status().st_mode)) {
      throw FileError("mobius: " + name_ + " is not a regular file; choose another path");
    }
    if (access == Access::write && ::flock(descriptor_, LOCK_EX | LOCK_NB) != 0) {
      if (errno != EWOULDBLOCK) fail("lock");
      throw FileError("mobius: " + name_ +
                      " is in use by another run; wait for that to end, or choose another path");
    }
  }
  LockedFile(const LockedFile&) = delete;
  LockedFile(LockedFile&&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  LockedFile& operator=(LockedFile&&) = delete;

  ~LockedFile() {
    if (descriptor_ < 0) return;
    ::flock(descriptor_, LOCK_UN);  // a child that f forked would otherwise keep the lock
    ::close(descriptor_);
  }

  /// The path, quoted for messages.
  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] std::size_t size() const { return static_cast<std::size_t>(status().st_size); }

  /// Fewer than `count` bytes only at the end of the file.
  [[nodiscard]] std::string read(std::size_t offset, std::size_t count) const {
    std::string bytes(count, '\0');
    std::size_t done = 0;
    while (done < count) {
      const ssize_t got =
          ::pread(descriptor_, &bytes[done], count - done, static_cast<off_t>(offset + done));
      if (got == 0) break;
      done += transferred(got, "read");
    }
    bytes.resize(done);
    return bytes;
  }

  void write(std::size_t offset, std::string_view bytes) const {
    for (std::size_t done = 0; done < bytes.size();) {
      done += transferred(::pwrite(descriptor_, &bytes[done], bytes.size() - done,
                                   static_cast<off_t>(offset + done)),
                          "write");
    }
  }

  void flush() const {
    if (::fsync(descriptor_) != 0) fail("write");
  }

 private:
  // Delegated to, so that the destructor runs when the constructor above throws.
  explicit LockedFile(const std::string& path) : name_('"' + path + '"') {}

  [[nodiscard]] struct stat status() const {
    struct stat facts{};
    if (::fstat(descriptor_, &facts) != 0) fail("inspect");
    return facts;
  }

  std::size_t transferred(ssize_t count, const char* verb) const {
    if (count < 0 && errno != EINTR) fail(verb);
    return count < 0 ? 0 : static_cast<std::size_t>(count);
  }

  [[noreturn]] void fail(const char* verb) const {
    const std::string cause = std::generic_category().message(errno);
    throw FileError(std::string("mobius: cannot ") + verb + " " + name_ + ": " + cause +
                    "; mend that and run again");
  }

  std::string name_;
  int descriptor_ = -1;
};

}  // namespace mobius::detail
