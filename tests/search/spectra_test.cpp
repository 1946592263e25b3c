#include <filesystem>

#include <catch2/catch_test_macros.hpp>

#include <mobius/search/search.hpp>

#include "support/compare.hpp"
#include "support/data.hpp"
#include "support/shared.hpp"
#include "support/synthetic.hpp"

TEST_CASE("Search recovers real tree models, hypergraphs and published test functions") {
  constexpr std::size_t most_terms = 500;  // the benchmark takes the larger ones too
  for (const std::filesystem::path& path :
       support::files(support::data_or_skip("spectra"), ".terms")) {
    const mobius::Spectrum truth = support::read_terms(path);
    if (truth.size() >= most_terms) continue;
    const mobius::Result result =
        mobius::transform(support::batched(truth), truth.n(), mobius::Search{});
    CAPTURE(path);
    CHECK(result.status == mobius::Status::exact);
    CHECK(support::compare(result.spectrum, truth).within(1e-8));
    CHECK(result.rounds <= 200 + result.queries / 25);
  }
}
