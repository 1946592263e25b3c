// Random small functions of every awkward kind, against the transform of their whole table.
#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/dense/dense.hpp>
#include <mobius/search/search.hpp>

#include "support/compare.hpp"
#include "support/synthetic.hpp"

namespace {

enum class Kind : std::uint8_t { generic, nested, cancelling, integer, signs, trees };

mobius::Spectrum awkward_function(Kind kind, std::size_t n, mobius::detail::Random& random) {
  if (kind == Kind::trees) {
    return support::forest(n, 1 + random.below(4), 1 + static_cast<int>(random.below(5)),
                           random.bits());
  }
  mobius::Spectrum spectrum(n);
  mobius::Mask set(n);
  const double density = 0.05 + 0.3 * random.uniform();
  for (std::size_t count = 1 + random.below(n < 20 ? 25 : 80); count > 0; --count) {
    // Multiples of 2^-20, so that terms which cancel do so exactly.
    double value = std::round((2 * random.uniform() - 1) * 0x1p20) * 0x1p-20;
    if (kind == Kind::integer) value = static_cast<double>(1 + random.below(4));
    if (kind == Kind::signs) value = value < 0 ? -1 : 1;
    if (kind == Kind::nested && random.below(4) != 0) {
      set.set(random.below(n));
    } else {
      random.fill(set, density);
    }
    spectrum.add(set.features(), value);
    if (kind == Kind::cancelling) spectrum.add(set.set(random.below(n)).features(), -value);
  }
  return spectrum;
}

}  // namespace

TEST_CASE("Search agrees with Dense on awkward functions") {
  const Kind kind = GENERATE(Kind::generic, Kind::nested, Kind::cancelling, Kind::integer,
                             Kind::signs, Kind::trees);
  struct Distortion {
    double scale;
    double offset;
  };
  const std::vector<Distortion> distortions{{1, 0}, {1e-20, 0}, {1e12, 0}, {1, 1e6}};
  mobius::detail::Random random(static_cast<std::uint64_t>(kind));
  for (std::size_t round = 0; round < 40; ++round) {
    const std::size_t n = 1 + random.below(12);
    const Distortion distortion = distortions[round % distortions.size()];
    const mobius::Spectrum truth =
        support::rescaled(awkward_function(kind, n, random), distortion.scale, distortion.offset);
    const mobius::Result dense = mobius::transform(support::batched(truth), n, mobius::Dense{});
    const mobius::Result found =
        mobius::transform(support::batched(truth), n, mobius::Search{}, {.seed = round});
    CAPTURE(kind, round, n);
    REQUIRE(found.status == mobius::Status::exact);
    REQUIRE(support::compare(found.spectrum, dense.spectrum).within(1e-8 * distortion.scale));
  }
}

TEST_CASE("Search finds awkward functions that are wide enough for bins") {
  const Kind kind = GENERATE(Kind::generic, Kind::nested, Kind::cancelling, Kind::integer,
                             Kind::signs, Kind::trees);
  mobius::detail::Random random(static_cast<std::uint64_t>(kind), 1);
  for (std::size_t round = 0; round < 8; ++round) {
    const std::size_t n = 20 + random.below(12);
    const mobius::Spectrum truth = awkward_function(kind, n, random);
    const mobius::Result found =
        mobius::transform(support::batched(truth), n, mobius::Search{}, {.seed = round});
    CAPTURE(kind, round, n);
    REQUIRE(found.status == mobius::Status::exact);
    REQUIRE(support::compare(found.spectrum, truth).within(1e-8));
  }
}
