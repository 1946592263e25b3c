#include <mobius/explain/interactions.hpp>

#include <array>
#include <bit>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include <sstream>

#include <Eigen/Dense>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <mobius/dense/dense.hpp>
#include <mobius/explain/values.hpp>
#include <mobius/query/entry.hpp>

#include "support/data.hpp"
#include "support/shared.hpp"
#include "support/synthetic.hpp"

namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::WithinAbs;
using Catch::Matchers::WithinRel;
using mobius::Index;

constexpr std::array all_indices{Index::sii,     Index::k_sii,      Index::stii,
                                 Index::fsii,    Index::bii,        Index::fbii,
                                 Index::moebius, Index::co_moebius, Index::fourier};

std::vector<int> members(unsigned set) {
  std::vector<int> features;
  for (int i = 0; set >> i != 0; ++i) {
    if ((set >> i & 1U) != 0) features.push_back(i);
  }
  return features;
}

double binomial(int n, int k) {
  return std::tgamma(n + 1) / std::tgamma(k + 1) / std::tgamma(n - k + 1);
}

/// The indices as the literature defines them, from f's values alone. Sets are bit patterns.
struct Definitions {
  std::vector<double> f;
  int n = std::countr_zero(f.size());
  unsigned all = (1U << n) - 1;

  [[nodiscard]] double derivative(unsigned set, unsigned context) const {
    double sum = 0;
    for (unsigned part = 0; part <= all; ++part) {
      if ((part & ~set) == 0)
        sum += (std::popcount(set ^ part) % 2 == 0 ? 1 : -1) * f[context | part];
    }
    return sum;
  }

  template <class Weight>
  [[nodiscard]] double mean_derivative(unsigned set, Weight weight) const {
    double sum = 0;
    for (unsigned context = 0; context <= all; ++context) {
      if ((context & set) == 0) sum += weight(std::popcount(context)) * derivative(set, context);
    }
    return sum;
  }

  [[nodiscard]] double sii(unsigned set) const {
    const int rest = n - std::popcount(set);
    return mean_derivative(set, [&](int t) { return 1 / ((rest + 1) * binomial(rest, t)); });
  }

  [[nodiscard]] double k_sii(unsigned set, int k) const {
    constexpr std::array bernoulli{1.0, -0.5, 1.0 / 6, 0.0, -1.0 / 30, 0.0, 1.0 / 42};
    double sum = 0;
    for (unsigned above = set; above <= all; above = (above + 1) | set) {
      if (std::popcount(above) <= k) sum += bernoulli.at(std::popcount(above ^ set)) * sii(above);
    }
    return sum;
  }

  /// The least-squares fit of order k, as a value for every set.
  [[nodiscard]] std::vector<double> faithful(int k, bool shapley) const {
    constexpr double constraint = 1e7;
    std::vector<unsigned> sets;
    for (unsigned set = 0; set <= all; ++set) {
      if (std::popcount(set) <= k) sets.push_back(set);
    }
    Eigen::MatrixXd design(f.size(), sets.size());
    Eigen::VectorXd target(f.size());
    for (unsigned m = 0; m <= all; ++m) {
      const int size = std::popcount(m);
      double root = 1;
      if (shapley)
        root =
            m == 0 || m == all ? constraint : 1 / std::sqrt(binomial(n, size) * size * (n - size));
      for (int j = 0; j < design.cols(); ++j) design(m, j) = (sets[j] & ~m) == 0 ? root : 0;
      target(m) = root * f[m];
    }
    const Eigen::VectorXd fit = design.fullPivHouseholderQr().solve(target);
    std::vector<double> values(f.size());
    for (int j = 0; j < fit.size(); ++j) values[sets[j]] = fit(j);
    return values;
  }

  [[nodiscard]] double value(Index index, unsigned set, int k) const {
    const int s = std::popcount(set);
    switch (index) {
      case Index::sii:
        return sii(set);
      case Index::k_sii:
        return set == 0 ? f[0] : k_sii(set, k);
      case Index::stii:
        if (s < k) return derivative(set, 0);
        return mean_derivative(set, [&](int t) { return k / (n * binomial(n - 1, t)); });
      case Index::bii:
        return mean_derivative(set, [&](int) { return std::ldexp(1, s - n); });
      case Index::moebius:
        return derivative(set, 0);
      case Index::co_moebius:
        return set == 0 ? f[0] : derivative(set, all ^ set);
      default: {
        double sum = 0;
        for (unsigned m = 0; m <= all; ++m) sum += std::popcount(m & set) % 2 == 0 ? f[m] : -f[m];
        return std::ldexp(sum, -n);
      }
    }
  }
};

void check_against(const Definitions& truth, const mobius::Spectrum& spectrum, Index index, int k) {
  CAPTURE(to_string(index), k);
  const auto values = mobius::interactions(spectrum, index, k);
  const bool faithful = index == Index::fsii || index == Index::fbii;
  const auto fit = faithful ? truth.faithful(k, index == Index::fsii) : std::vector<double>();
  for (unsigned set = 0; set <= truth.all; ++set) {
    if (std::popcount(set) > k) continue;
    CAPTURE(set);
    const double expected = faithful ? fit[set] : truth.value(index, set, k);
    REQUIRE_THAT(values.coefficient(members(set)), WithinAbs(expected, 1e-9));
  }
  for (const auto& term : values) REQUIRE(std::ssize(term.features) <= k);
}

double sum_without_constant(const mobius::Interactions& values) {
  double sum = 0;
  for (const auto& [features, value] : values) sum += features.empty() ? 0 : value;
  return sum;
}

mobius::Spectrum one_product(std::size_t n, int degree) {
  std::vector<int> features(static_cast<std::size_t>(degree));
  std::iota(features.begin(), features.end(), 0);
  mobius::Spectrum spectrum(n);
  spectrum.add(features, 1);
  return spectrum;
}

TEST_CASE("every index matches its definition") {
  for (const std::size_t terms : {3, 12, 100}) {
    const auto spectrum = support::rescaled(support::any_degree(7, terms, terms), 1, 0.7);
    std::vector<double> table;
    for (unsigned m = 0; m < 128; ++m) {
      mobius::Mask mask(7);
      mask.assign_words([m](std::size_t) { return m; });
      table.push_back(spectrum(mask));
    }
    for (const Index index : all_indices) {
      for (const int k : {1, 2, 3, 4, 7}) check_against({table}, spectrum, index, k);
    }
  }
}

TEST_CASE("indices match shapiq's on real models") {
  const auto folder = support::data_or_skip("indices");
  std::map<std::string, Index> by_name{{"SV", Index::k_sii}, {"BV", Index::bii}};
  for (const Index index : all_indices) by_name[std::string(to_string(index))] = index;
  for (const std::string game : {"housing-network", "housing-boosting"}) {
    const auto table = support::read_table(folder / (game + ".f64"));
    const auto spectrum = mobius::transform(table, 8, mobius::Dense{}, {.tolerance = 0}).spectrum;
    std::ifstream file = support::open(folder / (game + ".tsv"));
    int lines = 0;
    for (std::string name, order, set, value;
         std::getline(file, name, '\t') && std::getline(file, order, '\t') &&
         std::getline(file, set, '\t') && std::getline(file, value);
         ++lines) {
      CAPTURE(game, name, order, set);
      std::vector<int> features;
      std::istringstream list(set);
      for (std::string feature; std::getline(list, feature, ',');)
        features.push_back(std::stoi(feature));
      const auto values = mobius::interactions(spectrum, by_name.at(name), std::stoi(order));
      REQUIRE_THAT(values.coefficient(features), WithinAbs(std::stod(value), 1e-8));
    }
    CHECK(lines > 1000);
  }
}

TEST_CASE("efficient indices sum to f(all) - f(none), and the empty set holds f(none)") {
  mobius::Spectrum spectrum(3);
  spectrum.add({}, 5);
  spectrum.add({0}, 1);
  spectrum.add({0, 1, 2}, 6);
  for (const Index index : {Index::k_sii, Index::stii, Index::fsii}) {
    const auto values = mobius::interactions(spectrum, index, 2);
    CHECK_THAT(sum_without_constant(values), WithinAbs(7, 1e-12));
    CHECK(values.coefficient({}) == 5);
    // High orders are where the weights cancel most.
    CHECK_THAT(sum_without_constant(mobius::interactions(one_product(16, 16), index, 13)),
               WithinAbs(1, 1e-8));
  }
}

TEST_CASE("terms of degree 1,000 and 2,000 overflow nothing") {
  const auto spectrum = one_product(2000, 1000);
  for (const Index index : {Index::k_sii, Index::stii, Index::fsii}) {
    CHECK_THAT(sum_without_constant(mobius::interactions(spectrum, index, 2)), WithinAbs(1, 1e-8));
    CHECK_THAT(mobius::interactions(one_product(2000, 2000), index, 1).coefficient({7}),
               WithinRel(1.0 / 2000, 1e-12));
    CHECK(mobius::interactions(spectrum, index, 1000).size() == 1);
  }
  CHECK(mobius::interactions(spectrum, Index::sii, 2).coefficient({3, 9}) == 1.0 / 999);
  CHECK(mobius::interactions(spectrum, Index::bii, 2).coefficient({3, 9}) == 0x1p-998);
  CHECK(mobius::interactions(spectrum, Index::fbii, 2).coefficient({3}) == -998 * 0x1p-999);
  CHECK(mobius::interactions(spectrum, Index::fourier, 1).coefficient({3}) == -0x1p-1000);
  CHECK(mobius::interactions(spectrum, Index::stii, 999).size() == 1000);
}

TEST_CASE("the size of the interactions follows the terms, not n") {
  const auto spectrum = support::low_degree(10'000, 20, 5, 1);
  const auto values = mobius::interactions(spectrum, Index::k_sii, 3);
  CHECK(values.size() > 200);
  CHECK(values.size() <= 20 * 25);
  CHECK(std::is_sorted(values.begin(), values.end(), [](const auto& a, const auto& b) {
    return mobius::detail::set_precedes(a.features, b.features);
  }));
  const auto first_order = mobius::interactions(spectrum, Index::k_sii, 1);
  const std::vector<double> shapley = mobius::shapley(spectrum);
  for (int i = 0; i < 10'000; ++i)
    REQUIRE_THAT(first_order.coefficient({i}), WithinAbs(shapley[i], 1e-15));
}

TEST_CASE("the table and the walk give the same sums in the same order") {
  const std::vector<int> features{2, 3, 5, 70, 71, 200, 300, 301};
  std::vector<mobius::Term> terms;
  for (const mobius::Term& term : support::any_degree(8, 60, 1, support::Values::signs)) {
    terms.push_back(term);
    for (int& i : terms.back().features) i = features[i];
  }
  for (std::size_t size = 1; size <= 6; ++size) {
    std::vector<mobius::detail::SubsetSums::Tail> sets;
    for (const auto& [set, value] : terms) {
      if (set.size() >= size) sets.push_back({set.data(), set.data() + set.size(), value});
    }
    const auto into = [](std::vector<mobius::Term>& sums) {
      return [&sums](std::span<const int> prefix, int last, double sum) {
        if (sum == 0) return;
        sums.push_back({{prefix.begin(), prefix.end()}, sum});
        sums.back().features.push_back(last);
      };
    };
    std::vector<mobius::Term> walked;
    std::vector<mobius::Term> tabled;
    mobius::detail::SubsetSums(302).run(sets, size, into(walked));
    mobius::detail::table_sums(sets, size, features, into(tabled));
    CHECK_FALSE(walked.empty());
    CHECK(walked == tabled);
  }
}

TEST_CASE("huge interactions and bad arguments are refused") {
  const auto spectrum = one_product(2000, 1000);
  for (const Index index : all_indices) {
    if (index == Index::moebius) continue;
    CHECK_THROWS_WITH(mobius::interactions(spectrum, index, 3),
                      ContainsSubstring("limit of 1073741824 bytes"));
    CHECK_THROWS_AS(mobius::interactions(spectrum, index, 500), std::invalid_argument);
  }
  CHECK_THROWS_WITH(mobius::interactions(support::low_degree(36, 5000, 70, 1), Index::stii, 7),
                    ContainsSubstring("steps"));
  CHECK_THROWS_AS(mobius::interactions(spectrum, Index::sii, 0), std::invalid_argument);
  CHECK_THROWS_AS(mobius::interactions(spectrum, Index::sii, -1), std::invalid_argument);
  const auto values = mobius::interactions(spectrum, Index::sii, 1);
  CHECK_THROWS_AS(values.coefficient({2000}), std::invalid_argument);
  CHECK_THROWS_AS(values.coefficient({1, 2}), std::invalid_argument);
}

TEST_CASE("interactions of no terms or no features, and copies that outlive the original") {
  mobius::Spectrum constant(0);
  constant.add({}, 3);
  for (const Index index : all_indices) {
    CHECK(mobius::interactions(mobius::Spectrum(5), index).empty());
    CHECK(mobius::interactions(constant, index).coefficient({}) == 3);
  }
  auto copy = mobius::interactions(constant, Index::moebius);
  {
    const auto original = mobius::interactions(one_product(9, 9), Index::moebius);
    copy = original;
  }
  CHECK(copy.begin()->features.back() == 8);
}

}  // namespace
