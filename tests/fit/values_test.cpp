#include <cmath>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <string>
#include <vector>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/fit/values/model_indices.hpp>
#include <mobius/mobius.hpp>

#include "fit/functions.hpp"
#include "support/games.hpp"
#include "support/shared.hpp"
#include "support/synthetic.hpp"

namespace values_test {

using namespace mobius;
using namespace mobius::detail::fitting;

/// The Shapley values of a result beside the true ones.
struct Accuracy {
  double error = 0;  ///< squared, as a share of theirs
  double held = 0;   ///< the share of the 90% intervals that hold them

  Accuracy(const Result& result, const std::vector<double>& truth) {
    const std::vector<double> values = shapley(result.spectrum);
    double total = 0;
    for (std::size_t i = 0; i < truth.size(); ++i) {
      const double miss = std::abs(values[i] - truth[i]);
      error += miss * miss;
      total += truth[i] * truth[i];
      held += miss <= 1.645 * result.shapley_error.at(i) ? 1 / real(truth.size()) : 0;
    }
    error /= total;
  }
};

TEST_CASE("the games' own Shapley values are those of their tables") {
  for (const auto& [name, about] : support::classic_games(9, 1)) {
    CAPTURE(name);
    const support::Game game = support::game_from(about);
    const std::vector<double> exact =
        shapley(transform(game.f, 9, Dense{}, {.tolerance = 0}).spectrum);
    for (std::size_t i = 0; i < 9; ++i) CHECK(std::abs(game.shapley[i] - exact[i]) < 1e-9);
  }
}

TEST_CASE("sums over masks, and the formulas for rules, give the indices of the terms") {
  const std::size_t n = GENERATE(4, 7, 10);
  const Rules rules{{{present(0), absent(1), absent(3)}, 2},
                    {{present(1), present(2)}, -1},
                    {whole_mask(n, false), 5},
                    {whole_mask(n, true), 3}};
  detail::Random random(1);
  const MaskTable masks = Population(n, Weighting::uniform).represent(1024, random);
  const Interactions expected = interactions(to_spectrum(rules, n), Index::sii, 2);
  for (const Indices& found :
       {indices_of(rules, n),
        indices_of_points(masks, evaluate_rules(rules, masks), masks_by_size(n).inverse())}) {
    for (std::size_t i = 0; i < n; ++i) {
      CHECK(std::abs(found.shapley[i] - expected.coefficient({i})) < 1e-12);
      for (std::size_t j = 0; j < i; ++j)
        CHECK(std::abs(found.pairs(i, j) - expected.coefficient({i, j})) < 1e-5);
    }
  }
}

TEST_CASE("sampling a model gives its indices, within the variances that it states") {
  const std::size_t n = GENERATE(9, 24, 41);
  Rules rules = to_rules(support::low_degree(n, 60, 4, 3));
  const auto model = [&](const MaskTable& masks) { return evaluate_rules(rules, masks); };
  detail::Random random(2);
  const Estimate found = model_indices(model, n, Array::Constant(n / 2 + 1, 1500), random);
  const Array ends{{-to_spectrum(rules, n)(Mask(n)), -to_spectrum(rules, n)(Mask::full(n))}};
  rules.push_back({whole_mask(n, false), ends[0]});
  rules.push_back({whole_mask(n, true), ends[1]});
  const Indices exact = indices_of(rules, n);
  CHECK(found.variance.shapley.sum() < 1e-3 * exact.shapley.square().sum());
  CHECK((found.value.shapley - exact.shapley).square().sum() <
        2.5 * found.variance.shapley.sum() + 1e-18);
  CHECK((found.value.pairs - exact.pairs).squaredNorm() < found.variance.pairs.sum() + 1e-8);
}

TEST_CASE("the Shapley values of a game improve with the budget, and their intervals hold") {
  double held = 0;  // One run's share varies widely, so the six are pooled.
  for (const std::string name : {"vote", "cover", "airport"}) {
    CAPTURE(name);
    const support::Game game = support::game_from(support::classic_games(32, 5).at(name));
    const Accuracy small(transform(game.f, 32, {.budget = 600}), game.shapley);
    const Result result = transform(game.f, 32, {.budget = 2400});
    const Accuracy large(result, game.shapley);
    CHECK(large.error < small.error / 2);
    CHECK(large.error < 0.015);
    held += (small.held + large.held) / 6;
    CHECK(1 - result.r2 > support::true_error(result.spectrum, game.f) / 2);
  }
  CHECK(held > 0.78);
}

TEST_CASE("the electoral college gives California its share") {
  const support::Game game = support::read_game(support::data_or_skip("coalitions") / "vote.json");
  const Result result = transform(game.f, game.n(), {.budget = 2048});
  CHECK(std::abs(shapley(result.spectrum)[0] - 0.108) < 0.015);
  CHECK(result.shapley_error[0] < 0.015);
}

TEST_CASE("terms that happen to match the answers do not collapse the intervals") {
  std::vector<int> all(20);
  std::iota(all.begin(), all.end(), 0);
  const support::Game any = support::cover_game(20, {all}, {1});
  const support::Game some = support::cover_game(20, {{0, 1, 2, 3, 4, 5, 6, 7}, {10}}, {2, 0.5});
  for (const auto& [game, budget] : {std::pair{any, 200}, {any, 1000}, {some, 256}}) {
    const Result result = transform(game.f, 20, {.budget = budget});
    const Accuracy accuracy(result, game.shapley);
    CHECK(accuracy.error < 0.01);
    CHECK(accuracy.held > 0.85);
    for (const double error : result.shapley_error) CHECK(error > 1e-5);
  }
}

TEST_CASE("pairs converge, and come with errors that hold") {
  constexpr std::size_t n = 30;
  const support::Game game = support::game_from(support::classic_games(n, 2).at("cover"));
  Rules rules;
  const nlohmann::json about = support::classic_games(n, 2).at("cover");
  for (std::size_t j = 0; j < about["sets"].size(); ++j) {
    Conjunction conditions;
    for (const std::size_t i : about["sets"][j]) conditions = with(conditions, absent(i));
    rules.push_back({conditions, -about["worth"][j].get<double>()});
  }
  const Matrix exact = indices_of(rules, n).pairs;
  std::vector<double> errors;
  for (const std::int64_t budget : {600, 2400}) {
    const Interactions found =
        interactions(transform(game.f, n, Fit{}, {.budget = budget}), Index::sii);
    double error = 0;
    double held = 0;
    for (std::size_t i = 0; i < n; ++i) {
      for (std::size_t j = 0; j < i; ++j) {
        const double miss = std::abs(found.coefficient({i, j}) - exact(i, j));
        error += miss * miss;
        held += miss <= 1.645 * found.error({i, j}).value() ? 1 : 0;
      }
    }
    CHECK(held > 0.8 * real(detail::count_pairs(n)));
    errors.push_back(error / exact.squaredNorm());
  }
  CHECK(errors[1] < errors[0] / 2.5);
}

TEST_CASE("an index has the errors that follow from the result's, and shows them") {
  Result result{.spectrum = Spectrum(3),
                .shapley_error = {0.3, 0.2, 0.1},
                .banzhaf_error = {1, 2, 3},
                .pair_error = {0.8, 0, 0.5}};
  result.spectrum.add({0, 1}, 7);
  CHECK(interactions(result, Index::sii).error({1}) == 0.2);
  CHECK(interactions(result, Index::sii).error({2, 1}) == 0.5);
  CHECK(std::abs(*interactions(result, Index::k_sii).error({0}) - 0.5) < 1e-12);
  CHECK(interactions(result, Index::bii).error({2}) == 3);
  CHECK(!interactions(result, Index::stii).error({0, 1}));
  CHECK(!interactions(result.spectrum, Index::sii).error({0}));
  CHECK(table(interactions(result, Index::sii)).find("+7 ±  1.3") != std::string::npos);
  CHECK(table(interactions(result.spectrum, Index::sii)).find("±") == std::string::npos);
  CHECK(bar_chart(interactions(result, Index::sii)).text().find("Whiskers") != std::string::npos);
}

}  // namespace values_test
