// What `exact` is worth, through the methods.
#include <cmath>
#include <cstdint>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/mobius.hpp>

#include "support/leaves_file.hpp"
#include "support/methods.hpp"
#include "support/shared.hpp"
#include "support/synthetic.hpp"
#include "support/verdicts.hpp"

TEST_CASE("Trained trees that are called exact are") {
  support::Verdicts verdicts;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    support::Random random(seed);
    const support::Model model = support::deep_tree(30, random);
    verdicts.add(model, mobius::transform(model.f, model.n, mobius::Search{}, {.budget = 20'000}));
  }
  CHECK(verdicts.exact >= 32);
  CHECK(verdicts.meet_targets());
}

TEST_CASE("Leaves that pass a few hundred random checks do not pass for exact") {
  support::Verdicts verdicts;
  for (const auto& model : support::read_leaves(support::data_or_skip("missed-leaves.jsonl"))) {
    verdicts.add(model, mobius::transform(model.f, model.n, mobius::Search{},
                                          {.budget = 20'000, .seed = 1}));
  }
  CHECK(verdicts.exact > 0);
  CHECK(verdicts.off == 0);
  CHECK(verdicts.understated == 0);
}

TEST_CASE("A few plain terms take few checks, and Options::checks sets their number") {
  const auto f = [](const mobius::Mask& m) { return 2.0 * m[0] - m[3] + 3.0 * (m[3] && m[70]); };
  const mobius::Result usual = mobius::transform(f, 100, {.budget = 2000});
  CHECK(usual.status == mobius::Status::exact);
  CHECK(usual.queries < 1000);

  const std::int64_t checks = GENERATE(20, 1500);
  for (const support::NamedMethod& method :
       support::exact_methods(100, {.sparsity = 5, .max_degree = 2})) {
    CAPTURE(method.name, checks);
    const mobius::Result result = method.run(f, 100, {.budget = 20'000, .checks = checks});
    CHECK(result.status == mobius::Status::exact);
    CHECK(result.checks == checks);
    CHECK((result.miss_rate < usual.miss_rate) == (checks > usual.checks));
  }
}

TEST_CASE("Every method that has asked all masks has a proof") {
  const mobius::Spectrum f = support::forest(6, 3, 3, 1);
  for (const support::NamedMethod& method : support::all_methods(6, {.sparsity = 20})) {
    CAPTURE(method.name);
    CHECK(method.run(f, 6, {}).miss_rate == 0);
  }
}
