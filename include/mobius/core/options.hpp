#pragma once

#include <cmath>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <stdexcept>
#include <string_view>

#include <mobius/core/limits.hpp>

namespace mobius {

/// The masks on which an approximation should be most faithful.
enum class Weighting : std::uint8_t {
  uniform,  ///< every mask alike
  shapley,  ///< by the Shapley kernel, which favours very small and very large masks
};

struct Progress {
  std::int64_t queries = 0;  ///< answers used so far
  std::int64_t budget = 0;   ///< the most that this run will use
  std::string_view phase{};  ///< a word or two, valid for the life of the program
  bool finished = false;     ///< true in the last call of a run
};

/// What a progress callback returns.
enum class Action : std::uint8_t { proceed, stop };

struct Options {
  /// The most answers used, checks and replayed ones included.
  std::optional<std::int64_t> budget{};
  std::uint64_t seed = 0;
  Weighting weighting = Weighting::uniform;
  /// Differences in f that count as rounding. Inferred from the answers when absent.
  std::optional<double> tolerance{};
  /// Above 1, f is called concurrently.
  std::int64_t threads = 1;
  /// The most masks in one call of a batch function.
  std::int64_t max_batch = 256;
  /// Called between calls of f, always on the thread that called `transform`.
  std::function<Action(const Progress&)> progress{};
  /// A file that keeps every answer, so that a stopped run resumes.
  std::filesystem::path journal{};
  /// The number of clean check masks that suffices for `exact`. When absent, it is chosen from the
  /// terms found and from how the run went.
  std::optional<std::int64_t> checks{};
};

namespace detail {

inline void validate(const Options& options) {
  constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
  if (options.budget) require_between("budget", *options.budget, 1, limits::queries);
  if (options.checks) require_between("checks", *options.checks, 1, limits::queries);
  require_between("threads", options.threads, 1, limits::threads);
  require_between("max_batch", options.max_batch, 1, unlimited);
  if (options.tolerance && (!std::isfinite(*options.tolerance) || *options.tolerance < 0)) {
    throw std::invalid_argument(
        "mobius: tolerance must be finite and not negative; leave it out to have it inferred");
  }
  if (options.weighting != Weighting::uniform && options.weighting != Weighting::shapley) {
    throw std::invalid_argument("mobius: weighting must be uniform or shapley");
  }
}

}  // namespace detail
}  // namespace mobius
