#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mobius/core/spectrum.hpp>

namespace mobius {

enum class Status : std::uint8_t {
  /// Within the tolerance, the spectrum reproduces every answer. Those are all 2^n masks, or they
  /// include checks that played no part in finding it; see `Result::miss_rate`.
  exact,
  approximate,
};

enum class Method : std::uint8_t { dense, peeling, search, fit };

/// Why a run stopped.
enum class Stop : std::uint8_t {
  finished,   ///< the method had nothing more to ask
  budget,     ///< Options::budget was spent
  bound,      ///< without a budget, the method reached its documented bound
  requested,  ///< the progress callback asked to stop
};

struct Result {
  Spectrum spectrum{};
  Status status = Status::approximate;
  /// The share of f's variance that `spectrum` explains, on masks that it was not fitted to.
  double r2 = 0;
  std::int64_t queries = 0;  ///< answers used, replayed ones included
  std::int64_t rounds = 0;   ///< how many times the method had to wait for answers
  Stop stop = Stop::finished;
  Method method = Method::dense;
  double tolerance = 0;       ///< differences in f up to this counted as rounding
  std::int64_t checks = 0;    ///< answers that only tested the spectrum
  double noise = 0;           ///< the standard deviation seen between answers to one mask
  std::int64_t replayed = 0;  ///< answers that came from the journal
  bool constant = false;      ///< every answer was the same
  std::string advice{};       ///< for an approximate result: the cause and the way out
  /// Features whose own effect the data cannot tell: they never vary, or only in step with another.
  std::vector<int> unmeasured{};
  /// Standard errors of shapley(spectrum) and banzhaf(spectrum). Empty where none were estimated.
  std::vector<double> shapley_error{};
  std::vector<double> banzhaf_error{};
  /// For an exact result: a 95% upper bound on the share of masks, of every size alike, on which
  /// the spectrum is wrong. 0 when all 2^n were asked, and 1 where nothing bounds it.
  double miss_rate = 1;
  /// Standard errors of the pairs of Index::sii, where `shapley_error` is given and n is from 4 to
  /// 256. Pair i > j is at i (i - 1) / 2 + j; interactions(result, index) looks them up.
  std::vector<double> pair_error{};

  friend bool operator==(const Result&, const Result&) = default;
};

namespace detail {

/// The place of a pair of different features in Result::pair_error.
constexpr std::size_t pair_position(std::size_t i, std::size_t j) {
  return i > j ? i * (i - 1) / 2 + j : j * (j - 1) / 2 + i;
}

constexpr std::size_t count_pairs(std::size_t n) {
  return n < 2 ? 0 : n * (n - 1) / 2;
}

/// Pairs get errors for up to this many features, since their number grows with the square.
inline constexpr std::size_t most_paired_features = 256;

/// The pair errors of n features, where feature i had the number `before(i)`. A pair of which
/// either had none, or both the same, gets `otherwise`.
template <class Before>
std::vector<double> renumber_pairs(const std::vector<double>& errors, std::size_t n, Before before,
                                   double otherwise) {
  if (errors.empty() || n > most_paired_features) return {};
  std::vector<double> wide(count_pairs(n), otherwise);
  for (std::size_t i = 0; i < n; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const auto [a, b] = std::pair(before(i), before(j));
      if (a && b && a != b) wide[pair_position(i, j)] = errors[pair_position(*a, *b)];
    }
  }
  return wide;
}

}  // namespace detail

inline std::string_view to_string(Status status) {
  return status == Status::exact ? "exact" : "approximate";
}

inline std::string_view to_string(Method method) {
  constexpr std::array<std::string_view, 4> names{"Dense", "Peeling", "Search", "Fit"};
  return names.at(static_cast<std::size_t>(method));
}

inline std::string_view to_string(Stop stop) {
  constexpr std::array<std::string_view, 4> names{"finished", "budget", "bound", "requested"};
  return names.at(static_cast<std::size_t>(stop));
}

}  // namespace mobius
