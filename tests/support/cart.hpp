// Decision trees trained by least squares (CART; Breiman et al., 1984), alone, bagged or boosted.
// Unlike random trees they are lopsided, reuse features, and give many leaves the same label.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>

#include "support/leaves.hpp"

namespace support {

using mobius::detail::Random;

/// Each column takes this many values.
inline constexpr std::size_t column_levels = 16;
using Row = std::vector<std::uint8_t>;

struct DataSet {
  std::vector<Row> rows;
  std::vector<double> targets;
};

/// A noisy quadratic of up to 14 columns, or two times in three a label cut from it.
inline DataSet draw_data(std::size_t n, std::size_t rows, Random& random) {
  const std::size_t informative = std::min(n, 4 + random.below(11));
  std::vector<double> weights(2 * informative);
  std::ranges::generate(weights, [&] { return random.normal(); });
  const double noise = 0.05 + 0.5 * random.uniform();
  DataSet data{std::vector<Row>(rows, Row(n)), {}};
  for (Row& row : data.rows) {
    std::ranges::generate(row, [&] { return random.below(column_levels); });
    const auto x = [&](std::size_t j) { return 2.0 * row[j % informative] / column_levels - 1; };
    double target = noise * random.normal();
    for (std::size_t j = 0; j < informative; ++j) {
      target += x(j) * (weights[2 * j] + weights[2 * j + 1] * x(j + 1));
    }
    data.targets.push_back(target);
  }
  if (random.below(3) != 0) {
    const double threshold = 2 * random.uniform() - 1;
    for (double& target : data.targets) target = target > threshold ? 1 : 0;
  }
  return data;
}

class Tree {
 public:
  /// Tries each column at a node with probability `share`, and multiplies the leaves by `scale`.
  Tree(const DataSet& data, std::span<const std::size_t> rows, int depth, double share,
       double scale, Random& random) {
    grow(data, rows, depth, share, random);
    for (Node& node : nodes_) node.value *= scale;
  }

  double operator()(const Row& row) const {
    std::size_t at = 0;
    while (!nodes_[at].is_leaf()) at = nodes_[at].child(row);
    return nodes_[at].value;
  }

  /// The leaves that masks reach when absent features take their values from the baseline.
  void add_leaves(const Row& row, const Row& baseline, double weight, Leaves& leaves) const {
    for (std::vector<std::pair<std::size_t, Leaf>> open(1); !open.empty();) {
      auto [at, leaf] = std::move(open.back());
      open.pop_back();
      const Node& node = nodes_[at];
      const auto column = static_cast<int>(node.column);
      if (node.is_leaf()) {
        leaves.all.push_back({leaf.present, leaf.absent, weight * node.value});
      } else if (node.child(row) == node.child(baseline) ||
                 std::ranges::count(leaf.present, column) > 0) {
        open.emplace_back(node.child(row), leaf);
      } else if (std::ranges::count(leaf.absent, column) > 0) {
        open.emplace_back(node.child(baseline), leaf);
      } else {
        open.emplace_back(node.child(row), leaf).second.present.push_back(column);
        open.emplace_back(node.child(baseline), leaf).second.absent.push_back(column);
      }
    }
  }

 private:
  struct Node {
    double value = 0;
    std::size_t column = 0;
    std::size_t cut = 0;  // the least value that goes right; 0 in a leaf
    std::array<std::size_t, 2> children{};

    [[nodiscard]] bool is_leaf() const { return cut == 0; }
    [[nodiscard]] std::size_t child(const Row& row) const {
      return children[row[column] < cut ? 0 : 1];
    }
  };

  static Node best_split(const DataSet& data, std::span<const std::size_t> rows, double share,
                         Random& random) {
    const auto count = static_cast<double>(rows.size());
    Node best;
    for (const std::size_t r : rows) best.value += data.targets[r];
    best.value /= count;
    double best_gain = 1e-12;  // above rounding, so that a pure node is a leaf
    for (std::size_t column = 0; column < data.rows[0].size(); ++column) {
      if (random.uniform() >= share) continue;
      std::array<double, column_levels> sums{};
      std::array<double, column_levels> counts{};
      for (const std::size_t r : rows) {
        sums[data.rows[r][column]] += data.targets[r] - best.value;
        ++counts[data.rows[r][column]];
      }
      std::partial_sum(sums.begin(), sums.end(), sums.begin());
      std::partial_sum(counts.begin(), counts.end(), counts.begin());
      for (std::size_t last = 0; counts[last] < count; ++last) {
        const double gain =
            sums[last] * sums[last] / std::max(counts[last] * (1 - counts[last] / count), 0.5);
        if (gain <= best_gain) continue;
        best_gain = gain;
        best.column = column;
        best.cut = last + 1;
      }
    }
    return best;
  }

  std::size_t grow(const DataSet& data, std::span<const std::size_t> rows, int depth, double share,
                   Random& random) {
    const std::size_t at = nodes_.size();
    Node node = nodes_.emplace_back(best_split(data, rows, depth > 0 ? share : 0, random));
    if (node.is_leaf()) return at;
    const auto goes_left = [&](std::size_t r) { return data.rows[r][node.column] < node.cut; };
    std::vector<std::size_t> left;
    std::vector<std::size_t> right;
    std::ranges::partition_copy(rows, std::back_inserter(left), std::back_inserter(right),
                                goes_left);
    node.children = {grow(data, left, depth - 1, share, random),
                     grow(data, right, depth - 1, share, random)};
    nodes_[at] = node;
    return at;
  }

  std::vector<Node> nodes_;
};

struct Training {
  int trees = 1;
  int depth = 1;
  bool boosted = false;
};

/// Trees whose sum is the model. Several each get a bootstrap sample and a third of the columns.
inline std::vector<Tree> train(DataSet data, Training training, Random& random) {
  constexpr double learning_rate = 0.1;
  const bool several = training.trees > 1;
  std::vector<std::size_t> rows(data.rows.size());
  std::iota(rows.begin(), rows.end(), std::size_t{0});
  std::vector<Tree> trees;
  while (std::ssize(trees) < training.trees) {
    if (several) std::ranges::generate(rows, [&] { return random.below(rows.size()); });
    const Tree& tree =
        trees.emplace_back(data, rows, training.depth, several ? 1.0 / 3 : 1,
                           training.boosted ? learning_rate : 1.0 / training.trees, random);
    for (std::size_t r = 0; training.boosted && r < rows.size(); ++r) {
      data.targets[r] -= tree(data.rows[r]);
    }
  }
  return trees;
}

}  // namespace support
