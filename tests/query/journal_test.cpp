#include <mobius/query/journal.hpp>

#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cmath>
#include <csignal>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/dense/dense.hpp>

#include "support/scratch.hpp"
#include "support/synthetic.hpp"

using Catch::Matchers::ContainsSubstring;
using mobius::Dense;
using mobius::Mask;
using mobius::Result;
using support::read_bytes;
using support::write_bytes;

namespace {

constexpr int most_probes = 5;
constexpr std::size_t record_bytes = mobius::detail::journal_format::record_size(9);
constexpr std::size_t header_bytes = mobius::detail::journal_format::header_size;

/// The files and folders that this process has synced, each with its size at the time.
class Syncs {
 public:
  static Syncs& log() {
    static Syncs syncs;
    return syncs;
  }
  void note(int descriptor) {
    struct stat facts{};
    const std::scoped_lock lock(mutex_);
    if (::fstat(descriptor, &facts) == 0) seen_.emplace(facts.st_ino, facts.st_size);
  }
  bool covers(const std::filesystem::path& path) {
    struct stat facts{};
    const std::scoped_lock lock(mutex_);
    return ::stat(path.c_str(), &facts) == 0 && seen_.contains({facts.st_ino, facts.st_size});
  }

 private:
  std::mutex mutex_;
  std::set<std::pair<::ino_t, ::off_t>> seen_;
};

/// Adopts what it can, and spends the budget in rounds of masks that `stream` decides.
struct Sampler {
  std::uint64_t stream = 0;
};

Result run(mobius::detail::Oracle& oracle, const Sampler& sampler) {
  constexpr std::size_t round = 300;
  oracle.keep_samples();
  oracle.adopt_earlier_answers();
  for (std::uint64_t seed = 1000 * sampler.stream; oracle.remaining() > 0; ++seed) {
    oracle.ask(support::uniform_masks(oracle.n(), round, seed));
  }
  Result result{.spectrum = mobius::Spectrum(oracle.n())};
  const mobius::Samples samples = oracle.samples();
  for (const Mask& mask : samples.masks()) result.spectrum.add(mask.features(), 1);
  return result;
}

struct JournalRun {
  support::Scratch scratch;
  std::filesystem::path path = scratch / "answers";
  mobius::Spectrum truth = support::low_degree(9, 30, 3, 1);
  std::atomic<int> calls = 0;

  Result run(std::int64_t threads = 1, int throw_at = -1) {
    calls = 0;
    const auto f = [&](const Mask& mask) {
      if (++calls == throw_at) throw std::logic_error("out of credit");
      return truth(mask);
    };
    return mobius::transform(f, truth.n(), Dense{}, {.threads = threads, .journal = path});
  }

  void check_refused(const std::string& cause) {
    const std::string before = read_bytes(path);
    CHECK_THROWS_WITH(run(), ContainsSubstring(cause));
    CHECK(read_bytes(path) == before);
  }
};

}  // namespace

// Takes the place of the C library's, in this program.
extern "C" int fsync(int descriptor) {
  Syncs::log().note(descriptor);
  return ::fdatasync(descriptor);
}

TEST_CASE_METHOD(JournalRun, "A journal and its folder reach the disk, also when f throws") {
  CHECK_THROWS_AS(run(1, 100), std::logic_error);
  CHECK(Syncs::log().covers(path));
  CHECK(Syncs::log().covers(path.parent_path()));
}

TEST_CASE_METHOD(JournalRun,
                 "Answers that vary with their batch resume, and another model's do not") {
  const double jitter = GENERATE(1e-6, 1e-5, 1e-4);
  const int cause = GENERATE(0, 1, 2, 3);
  CAPTURE(jitter, cause);
  const auto f = [&](std::span<const Mask> masks, std::span<double> out) {
    const auto size = static_cast<double>(masks.size());
    const auto padded = static_cast<double>(std::ranges::max(masks, {}, &Mask::count).count());
    for (std::size_t i = 0; i < masks.size(); ++i) {
      const auto own = static_cast<double>(masks[i].words()[0]);
      const std::array shifts{std::sin(own * padded), std::sin(own + size), size / 256,
                              size > 16 ? std::cos(own) : 0};
      out[i] = 0.1 * truth(masks[i]) + jitter * shifts.at(cause);
    }
  };
  mobius::transform(f, 9, Dense{}, {.journal = path});
  CHECK(mobius::transform(f, 9, Dense{}, {.journal = path}).replayed == 512);
  truth.add({2}, 0.1);
  CHECK_THROWS_WITH(mobius::transform(f, 9, Dense{}, {.journal = path}),
                    ContainsSubstring("another function") && !ContainsSubstring("delete"));
}

TEST_CASE_METHOD(JournalRun,
                 "Answers of the same budget are retraced if they can be, else adopted") {
  int paid = 0;
  const auto sample = [&](std::uint64_t stream, int fail_at, const std::filesystem::path& file) {
    paid = 0;
    const auto f = [&](const Mask& mask) {
      return ++paid == fail_at ? throw std::logic_error("out of credit") : mask.count();
    };
    return mobius::transform(f, 40, Sampler{stream}, {.budget = 1000, .journal = file});
  };
  const Result unbroken = sample(1, -1, {});
  CHECK_THROWS_AS(sample(1, 701, path), std::logic_error);

  SECTION("the same masks, with one record damaged") {
    std::string bytes = read_bytes(path);
    bytes[header_bytes + 5 * record_bytes] ^= 1;
    write_bytes(path, bytes);
    CHECK(sample(1, -1, path).spectrum == unbroken.spectrum);
    CHECK(paid <= 301 + most_probes);
  }
  SECTION("other masks") {
    const Result result = sample(2, -1, path);
    CHECK(result.replayed == 700);
    CHECK(result.queries == 1000);
    CHECK(paid <= 300 + most_probes);
    CHECK(sample(2, -1, path).spectrum == result.spectrum);
    CHECK(paid <= most_probes);
  }
}

TEST_CASE_METHOD(JournalRun, "After an exception a rerun pays only for the rest") {
  const std::int64_t threads = GENERATE(1, 8);
  CHECK_THROWS_AS(run(threads, 499), std::logic_error);
  const int completed = calls - 1;
  CHECK(std::cmp_equal(mobius::read_journal(path).size(), completed));

  Result resumed = run(threads);
  CHECK(resumed.replayed == completed);
  CHECK(calls <= 512 - completed + most_probes);
  resumed.replayed = 0;
  CHECK(resumed == mobius::transform(truth, 9, Dense{}));
}

TEST_CASE_METHOD(JournalRun, "A journal cut at any byte resumes and ends whole") {
  const Result whole = run();
  const std::string bytes = read_bytes(path);
  for (std::size_t cut = 0; cut < header_bytes + 2 * record_bytes; cut += 3) {
    write_bytes(path, bytes.substr(0, cut));
    CHECK(run().spectrum == whole.spectrum);
    CHECK(calls == 512);  // each answer on file was also a probe
    CHECK(read_bytes(path) == bytes);
  }
}

TEST_CASE_METHOD(JournalRun, "A damaged record costs only itself") {
  const Result whole = run();
  std::string bytes = read_bytes(path);
  bytes[header_bytes + 100 * record_bytes + GENERATE(0U, 9U, 17U, 23U)] ^= 1;
  write_bytes(path, bytes);
  const Result again = run();
  CHECK(again.replayed == 511);
  CHECK(again.spectrum == whole.spectrum);
}

TEST_CASE_METHOD(JournalRun, "The good answers of a batch with a NaN are kept") {
  const auto f = [](std::span<const Mask>, std::span<double> out) {
    std::fill(out.begin() + 1, out.end(), 2.0);
  };
  CHECK_THROWS_AS(mobius::transform(f, 4, Dense{}, {.journal = path}), mobius::AnswerError);
  CHECK(mobius::read_journal(path).size() == 15);
}

TEST_CASE_METHOD(JournalRun, "A file that is not this run's journal is refused and untouched") {
  run();
  SECTION("another model, which differs in one deep term") {
    truth.add({0, 1, 2, 3, 4, 5, 6, 7, 8}, 1e-3);
    write_bytes(path, read_bytes(path) + "torn");
    check_refused("another function");
  }
  SECTION("another n") {
    truth = mobius::Spectrum(8);
    check_refused("9 features rather than 8");
  }
  SECTION("not a journal") {
    write_bytes(path, GENERATE(as<std::string>(), "x", "my notes, which I would hate to lose\n"));
    check_refused("not a journal");
  }
  SECTION("a later format") {
    write_bytes(path, read_bytes(path).replace(8, 1, "\2"));
    check_refused("format version 2");
  }
  SECTION("a damaged header") {
    write_bytes(path, read_bytes(path).replace(12, 1, "\7"));
    check_refused("damaged");
  }
  SECTION("in use") {
    const mobius::detail::Journal other(mobius::detail::ActiveFeatures(9), {.journal = path});
    check_refused("in use");
  }
}

TEST_CASE_METHOD(JournalRun, "A path that cannot be a journal is refused before any call") {
  path = GENERATE(as<std::string>(), "/dev/null", "/", "/no/such/folder/answers");
  CHECK_THROWS_AS(run(), mobius::FileError);
  CHECK(calls == 0);
}

TEST_CASE_METHOD(JournalRun, "A journal past the size limit is refused without being read") {
  run();
  std::filesystem::resize_file(path, mobius::limits::journal_bytes + 1);  // a hole; takes no space
  CHECK_THROWS_WITH(run(), ContainsSubstring("limit"));
}

TEST_CASE_METHOD(JournalRun, "A refused call leaves no journal behind") {
  CHECK_THROWS(mobius::transform(truth, 9, Dense{}, {.budget = 5, .journal = path}));
  CHECK_FALSE(std::filesystem::exists(path));
}

TEST_CASE_METHOD(JournalRun, "A noisy f resumes, and another noisy f does not") {
  support::Random random(GENERATE(range(0U, 10U)));
  const auto f = [&](const Mask& mask) { return truth(mask) + 0.4 * random.normal(); };
  mobius::transform(f, 9, Dense{}, {.journal = path});
  CHECK(mobius::transform(f, 9, Dense{}, {.journal = path}).replayed == 512);
  truth = support::low_degree(9, 30, 3, 2);
  CHECK_THROWS_AS(mobius::transform(f, 9, Dense{}, {.journal = path}), mobius::FileError);
}

TEST_CASE_METHOD(JournalRun, "Verifying a journal never takes the calls past the budget") {
  run();
  write_bytes(path, read_bytes(path).substr(0, header_bytes + 20 * record_bytes));
  calls = 0;
  const auto f = [&](const Mask& mask) { return ++calls, truth(mask); };
  mobius::detail::Oracle oracle(mobius::detail::refer_to(f), 9, {.budget = 10, .journal = path});
  oracle.ask(support::uniform_masks(9, 50, 1));
  CHECK(calls == 10);
}

TEST_CASE_METHOD(JournalRun,
                 "A larger budget adopts the same earlier answers each time it resumes") {
  const auto adopted_then_ask = [&](std::int64_t budget, std::uint64_t seed) {
    mobius::detail::Oracle oracle(mobius::detail::refer_to(truth), 9,
                                  {.budget = budget, .journal = path});
    oracle.adopt_earlier_answers();
    const std::int64_t adopted = oracle.queries();
    oracle.ask(support::uniform_masks(9, 400, seed));
    return adopted;
  };
  CHECK(adopted_then_ask(20, 1) == 0);
  CHECK(adopted_then_ask(50, 2) == 20);
  CHECK(adopted_then_ask(30, 3) == 20);
  CHECK(adopted_then_ask(50, 2) == 20);
  CHECK(adopted_then_ask(20, 1) == 0);
}

TEST_CASE_METHOD(JournalRun, "A full disk is an error, and what was written is kept") {
  rlimit usual{};
  REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
  const rlimit full{header_bytes + 100 * record_bytes + 7, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  std::string message;
  REQUIRE(setrlimit(RLIMIT_FSIZE, &full) == 0);
  try {
    run();
  } catch (const mobius::FileError& error) {
    message = error.what();
  }
  REQUIRE(setrlimit(RLIMIT_FSIZE, &usual) == 0);
  static_cast<void>(std::signal(SIGXFSZ, handler));
  CHECK_THAT(message, ContainsSubstring("cannot write"));
  CHECK(run().replayed == 100);
}

TEST_CASE_METHOD(JournalRun, "Journal format 1 has the bytes that the docs describe") {
  // Made with Python's struct and zlib.crc32: n = 1, f({}) = 0.5 and f({0}) = -2.
  const std::string_view hex =
      "4d4f424955534a0a01000000010000003c0317e2"
      "0000000000000000000000000000e03f0000000000ca9a3b705036c3"
      "010000000000000000000000000000c00000000000ca9a3b6d34be3c";
  std::string bytes;
  for (std::size_t i = 0; i < hex.size(); i += 2) {
    bytes += static_cast<char>(std::stoi(std::string(hex.substr(i, 2)), nullptr, 16));
  }
  mobius::transform([](const Mask& m) { return m[0] ? -2 : 0.5; }, 1, Dense{}, {.journal = path});
  CHECK(read_bytes(path) == bytes);
  write_bytes(path, bytes);
  CHECK(std::ranges::equal(mobius::read_journal(path).values(), std::vector{0.5, -2.0}));
}
