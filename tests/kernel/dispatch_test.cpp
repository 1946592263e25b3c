#include <cstddef>
#include <numeric>
#include <vector>

#include <catch2/catch_test_macros.hpp>

#include <mobius/kernel/dispatch.hpp>

#include "widths.hpp"

namespace {

struct ScaleAndTellWidth {
  template <int Bytes>
  MOBIUS_ALWAYS_INLINE static int run(double* x, std::size_t size, double factor) {
    constexpr std::size_t step = mobius::detail::lanes<double, Bytes>;
    std::size_t i = 0;
    for (mobius::detail::Vector<double, Bytes> v{}; i + step <= size; i += step) {
      mobius::detail::load(v, x + i);
      v *= factor;
      mobius::detail::store(x + i, v);
    }
    for (; i < size; ++i) x[i] *= factor;
    return Bytes;
  }
};

}  // namespace

TEST_CASE("one kernel runs at every width", "[kernel]") {
  for_each_width([]<int Bytes>() {
    std::vector<double> x(37);
    std::iota(x.begin(), x.end(), 1.0);
    using Target = mobius::detail::Target<Bytes>;
    CHECK(Target::template run<ScaleAndTellWidth>(x.data(), x.size(), 2.0) == Bytes);
    CHECK(std::accumulate(x.begin(), x.end(), 0.0) == 37 * 38);
  });
}

TEST_CASE("dispatch picks the widest vector", "[kernel]") {
  double x = 1;
  CHECK(mobius::detail::dispatch<ScaleAndTellWidth>(&x, std::size_t{1}, 3.0) ==
        mobius::detail::widest_vector());
  CHECK(x == 3);
}
