// Cooperative games whose Shapley values are known exactly, described in JSON by their `kind`:
//
//   total       values[sum of the present weights - least]
//   cover       the sum of worth[j] over the sets[j] that have a feature present
//   neighbours  the mean over `orders` of `right` at the first k present features (Jia et al.,
//   2019)
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <mobius/core/mask.hpp>
#include <mobius/core/random.hpp>

#include "support/data.hpp"

namespace support {

struct Game {
  std::function<double(const mobius::Mask&)> f;
  std::vector<double> shapley;

  [[nodiscard]] std::size_t n() const { return shapley.size(); }
};

inline Game total_game(const std::vector<int>& weights, const std::vector<double>& values,
                       int least) {
  const std::size_t n = weights.size();
  const auto span = std::ssize(values);
  Game game{[=](const mobius::Mask& mask) {
              int sum = -least;
              for (const int i : mask.features()) sum += weights[i];
              return values[sum];
            },
            std::vector<double>(n)};
  for (std::size_t i = 0; i < n; ++i) {
    // ways[size][sum - least] counts the sets of the other players.
    std::vector<std::vector<double>> ways(n, std::vector<double>(values.size()));
    ways[0][-least] = 1;
    for (std::size_t j = 0; j < n; ++j) {
      for (std::size_t size = n - 1; size > 0 && j != i; --size) {
        for (auto sum = std::max<std::ptrdiff_t>(0, weights[j]);
             sum < std::min(span, span + weights[j]); ++sum) {
          ways[size][sum] += ways[size - 1][sum - weights[j]];
        }
      }
    }
    for (const std::vector<double>& of_size : ways) {
      const double sets = std::accumulate(of_size.begin(), of_size.end(), 0.0);
      for (std::ptrdiff_t sum = 0; sum < span; ++sum) {
        if (of_size[sum] == 0) continue;
        game.shapley[i] +=
            (values[sum + weights[i]] - values[sum]) * of_size[sum] / sets / static_cast<double>(n);
      }
    }
  }
  return game;
}

inline Game cover_game(std::size_t n, const std::vector<std::vector<int>>& sets,
                       const std::vector<double>& worth) {
  Game game{[=](const mobius::Mask& mask) {
              double sum = 0;
              for (std::size_t j = 0; j < sets.size(); ++j) {
                if (std::ranges::any_of(sets[j], [&](int i) { return mask[i]; })) sum += worth[j];
              }
              return sum;
            },
            std::vector<double>(n)};
  for (std::size_t j = 0; j < sets.size(); ++j) {
    for (const int i : sets[j]) game.shapley[i] += worth[j] / static_cast<double>(sets[j].size());
  }
  return game;
}

inline Game neighbours_game(const std::vector<std::vector<int>>& orders,
                            const std::vector<std::vector<double>>& right, std::size_t k) {
  const std::size_t n = orders[0].size();
  const auto divisor = static_cast<double>(orders.size() * k);
  Game game{[=](const mobius::Mask& mask) {
              double sum = 0;
              for (std::size_t t = 0; t < orders.size(); ++t) {
                for (std::size_t rank = 0, found = 0; rank < n && found < k; ++rank) {
                  if (!mask[orders[t][rank]]) continue;
                  sum += right[t][rank];
                  ++found;
                }
              }
              return sum / divisor;
            },
            std::vector<double>(n)};
  for (std::size_t t = 0; t < orders.size(); ++t) {
    double value = 0;
    for (std::size_t rank = n; rank-- > 0;) {
      const double step = right[t][rank] - (rank + 1 < n ? right[t][rank + 1] : 0);
      value += step * static_cast<double>(std::min(k, rank + 1)) / static_cast<double>(rank + 1);
      game.shapley[orders[t][rank]] += value / divisor;
    }
  }
  return game;
}

inline Game game_from(const nlohmann::json& about) {
  if (about.at("kind") == "total") {
    return total_game(about.at("weights"), about.at("values"), about.at("least"));
  }
  if (about.at("kind") == "neighbours") {
    return neighbours_game(about.at("orders"), about.at("right"), about.at("k"));
  }
  const std::size_t n = about.value("n", about.value("shapley", nlohmann::json::array()).size());
  return cover_game(n, about.at("sets"), about.at("worth"));
}

/// A game in JSON, or a network with a .shapley file of its values beside it.
inline Game read_game(std::filesystem::path path) {
  if (path.extension() == ".json") return game_from(nlohmann::json::parse(open(path)));
  const Network network = read_network(path);
  std::ifstream file = open(path.replace_extension(".shapley"));
  return {network, {std::istream_iterator<double>(file), {}}};
}

/// Descriptions of the classic games, by name, with n players.
inline std::map<std::string, nlohmann::json> classic_games(std::size_t n, std::uint64_t seed) {
  mobius::detail::Random random(seed, 107);
  const auto draw = [&](const auto& one) {
    std::vector<decltype(one())> values(n);
    std::ranges::generate(values, one);
    return values;
  };
  const auto order = [&] {
    std::vector<int> players(n);
    std::iota(players.begin(), players.end(), 0);
    random.shuffle(players);
    return players;
  };
  // `curve` takes the sum as a share of its range.
  const auto total = [](const std::vector<int>& weights, const auto& curve) {
    int least = 0;
    int most = 0;
    for (const int weight : weights) (weight < 0 ? least : most) += weight;
    std::vector<double> values;
    for (int sum = 0; sum <= most - least; ++sum)
      values.push_back(curve(1.0 * sum / (most - least)));
    return nlohmann::json{
        {"kind", "total"}, {"weights", weights}, {"values", values}, {"least", least}};
  };
  const auto even = [&] { return 1 + static_cast<int>(random.below(12)); };
  const auto skewed = [&] { return 1 + static_cast<int>(4 * std::exp(0.8 * random.normal())); };
  const auto signed_weight = [&] { return static_cast<int>(std::lround(4 * random.normal())); };

  std::map<std::string, nlohmann::json> games;
  games["vote"] = total(draw(skewed), [](double x) { return x > 0.5 ? 1.0 : 0.0; });
  games["supermajority"] = total(draw(skewed), [](double x) { return x > 0.75 ? 1.0 : 0.0; });
  games["bankruptcy"] = total(draw(even), [](double x) { return std::max(0.0, x - 0.55); });
  games["saturation"] = total(draw(even), [](double x) { return x / (x + 0.1); });
  games["label"] = total(draw(signed_weight), [](double x) { return x > 0.5 ? 1.0 : 0.0; });
  games["optimum"] =
      total(draw(skewed), [](double x) { return std::exp(-30 * std::pow(x - 0.4, 2)); });

  nlohmann::json cover{{"kind", "cover"}, {"n", n}};
  nlohmann::json airport = cover;
  const std::vector<int> by_runway = order();
  for (std::size_t j = 0; j < n; ++j) {
    std::vector<int> set = order();
    set.resize(2 + random.below(n / 3));
    cover["sets"].push_back(set);
    cover["worth"].push_back(random.uniform());
    airport["sets"].push_back(std::vector(by_runway.begin() + j, by_runway.end()));
    airport["worth"].push_back(std::exp(random.normal()));
  }
  games["cover"] = cover;
  games["airport"] = airport;

  nlohmann::json& neighbours = games["neighbours"] = {{"kind", "neighbours"}, {"k", 3}};
  for (int test_point = 0; test_point < 12; ++test_point) {
    neighbours["orders"].push_back(order());
    neighbours["right"].push_back(draw([&] { return random.uniform() < 0.7 ? 1.0 : 0.0; }));
  }
  return games;
}

}  // namespace support
