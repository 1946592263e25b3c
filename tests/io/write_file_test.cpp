#include <mobius/io/write_file.hpp>

#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <iterator>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include "support/scratch.hpp"

TEST_CASE("a write that fails leaves the old file, and nothing else") {
  const support::Scratch folder;
  mobius::write_file(folder / "kept", "old");

  // A cap on the size of files stands in for a full disk.
  rlimit before{};
  REQUIRE(::getrlimit(RLIMIT_FSIZE, &before) == 0);
  const rlimit capped{100, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  REQUIRE(::setrlimit(RLIMIT_FSIZE, &capped) == 0);
  std::string message;
  try {
    mobius::write_file(folder / "kept", std::string(1000, 'x'));
  } catch (const mobius::FileError& error) {
    message = error.what();
  }
  ::setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);

  CHECK_THAT(message, Catch::Matchers::ContainsSubstring("cannot write"));
  CHECK(support::read_bytes(folder / "kept") == "old");
  CHECK(std::distance(std::filesystem::directory_iterator(folder / ""), {}) == 1);
  CHECK_THROWS_AS(mobius::write_file(folder / "absent/file", ""), mobius::FileError);
  CHECK_THROWS_AS(mobius::write_file(folder / "", ""), mobius::FileError);
}

TEST_CASE("a replaced file keeps its permissions and the links to it") {
  namespace fs = std::filesystem;
  const support::Scratch folder;
  const fs::perms owner_only = fs::perms::owner_read | fs::perms::owner_write;
  mobius::write_file(folder / "file", "old");
  fs::permissions(folder / "file", owner_only);
  fs::create_symlink("file", folder / "link");
  mobius::write_file(folder / "link", "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(support::read_bytes(folder / "file") == "new");
  CHECK(fs::status(folder / "file").permissions() == owner_only);
}

TEST_CASE("a link whose target is absent stays, and the target is written") {
  namespace fs = std::filesystem;
  const support::Scratch folder;
  fs::create_directory(folder / "inner");
  fs::create_symlink("inner/link", folder / "link");
  fs::create_symlink("../file", folder / "inner/link");
  mobius::write_file(folder / "link", "new");
  CHECK(fs::is_symlink(folder / "link"));
  CHECK(support::read_bytes(folder / "file") == "new");

  fs::create_symlink("loop", folder / "loop");
  CHECK_THROWS_AS(mobius::write_file(folder / "loop", ""), mobius::FileError);
  CHECK(fs::is_symlink(folder / "loop"));
}

TEST_CASE("the file behind an open stream, as under `>> log`, is not replaced") {
  const support::Scratch folder;
  support::write_bytes(folder / "log", "earlier lines");
  const int descriptor = ::open((folder / "log").c_str(), O_WRONLY | O_APPEND);
  std::filesystem::create_symlink("/dev/fd/" + std::to_string(descriptor), folder / "stdout");
  CHECK_THROWS_WITH(mobius::write_file(folder / "stdout", "new"),
                    Catch::Matchers::ContainsSubstring("open stream"));
  ::close(descriptor);
  CHECK(support::read_bytes(folder / "log") == "earlier lines");
}
