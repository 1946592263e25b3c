// Seeded models with known spectra that are easy to get almost right: trained trees, rule lists and
// nearly linear ReLU networks. Each hides part of itself on a few masks.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <mobius/core/random.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/kernel/dense.hpp>

#include "support/cart.hpp"
#include "support/leaves.hpp"

namespace support {

struct Model {
  std::size_t n = 0;
  std::function<double(const mobius::Mask&)> f{};
  /// Computed on demand, since it can take longer than a search.
  std::function<mobius::Spectrum()> spectrum{};
};

template <class T, std::size_t Size>
T pick(Random& random, const std::array<T, Size>& choices) {
  return choices[random.below(Size)];
}

inline Model model_of(std::size_t n, const Leaves& leaves) {
  return {n, leaves, [n, leaves] { return leaves.spectrum(n); }};
}

/// Up to 16 of the n features, which is few enough to tabulate.
inline std::vector<int> draw_inputs(std::size_t n, Random& random) {
  mobius::Mask chosen(n);
  random.fill_count(chosen, std::min<std::size_t>(n, 16));
  return chosen.features();
}

/// Adds the terms of an f that depends only on `inputs`.
template <class F>
void add_tabulated(const F& f, std::span<const int> inputs, mobius::Spectrum& spectrum) {
  std::vector<double> table(std::size_t{1} << inputs.size());
  mobius::Mask mask(spectrum.n());
  const auto mask_at = [&](std::size_t index) -> const mobius::Mask& {
    for (std::size_t j = 0; j < inputs.size(); ++j) {
      mask.set(static_cast<std::size_t>(inputs[j]), ((index >> j) & 1U) != 0);
    }
    return mask;
  };
  for (std::size_t index = 0; index < table.size(); ++index) table[index] = f(mask_at(index));
  mobius::dense_forward(table);
  for (std::size_t index = 0; index < table.size(); ++index) {
    if (table[index] != 0) spectrum.add(mask_at(index).features(), table[index]);
  }
}

/// A multiple of 2^-24. Such numbers add without rounding, so terms that cancel reach exactly 0.
inline double draw_weight(Random& random) {
  return std::round(random.normal() * 0x1p24) * 0x1p-24;
}

/// The value of the first of 5 to 20 rules that holds: a label, or one time in three any number.
inline Model rule_list(std::size_t n, Random& random) {
  const std::vector<int> inputs = draw_inputs(n, random);
  const bool labels = random.below(3) != 0;
  std::vector<Leaf> rules(5 + random.below(16));
  for (Leaf& rule : rules) {
    std::vector<int> order = inputs;
    random.shuffle(order);
    order.resize(std::min(order.size(), 2 + random.below(3)));
    for (const int i : order) (random.below(2) == 0 ? rule.present : rule.absent).push_back(i);
    rule.value = labels ? static_cast<double>(random.below(2)) : draw_weight(random);
  }
  const auto f = [rules](const mobius::Mask& mask) {
    const auto first = std::ranges::find_if(rules, [&](const Leaf& r) { return r.holds(mask); });
    return first == rules.end() ? 0 : first->value;
  };
  return {n, f, [=] {
            mobius::Spectrum spectrum(n);
            add_tabulated(f, inputs, spectrum);
            return spectrum;
          }};
}

/// Four to eight units, whose biases keep them active on most masks or on all.
inline Model relu_network(std::size_t n, Random& random) {
  struct Unit {
    std::vector<int> inputs;
    std::vector<double> weights{};
    double bias = 0;
    double sign = 1;

    double operator()(const mobius::Mask& mask) const {
      double sum = bias;
      for (std::size_t j = 0; j < inputs.size(); ++j) {
        sum += mask[static_cast<std::size_t>(inputs[j])] ? weights[j] : 0;
      }
      return sign * std::max(sum, 0.0);
    }
  };
  // As in a network with small first weights: one scale of biases, near that of the weights' sums.
  const double margin = 4 + 12 * random.uniform();
  std::vector<Unit> units;
  for (std::size_t count = 4 + random.below(5); count > 0; --count) {
    Unit unit{draw_inputs(n, random)};
    unit.weights.resize(unit.inputs.size());
    std::ranges::generate(unit.weights, [&] { return draw_weight(random); });
    unit.bias = std::round(margin) + draw_weight(random);
    unit.sign = random.below(2) == 0 ? 1 : -1;
    units.push_back(std::move(unit));
  }
  const auto f = [units](const mobius::Mask& mask) {
    double sum = 0;
    for (const Unit& unit : units) sum += unit(mask);
    return sum;
  };
  return {n, f, [=] {
            mobius::Spectrum spectrum(n);
            for (const Unit& unit : units) add_tabulated(unit, unit.inputs, spectrum);
            return spectrum;
          }};
}

/// Trains on fresh data, and masks one row against one other, or one time in three against several.
inline Model trained(std::size_t n, Training training, Random& random) {
  const DataSet data = draw_data(n, pick(random, std::array{500U, 2000U, 4000U}), random);
  const std::vector<Tree> trees = train(data, training, random);
  const std::size_t backgrounds = pick(random, std::array{1U, 1U, 1U, 1U, 3U, 8U});
  const Row& row = data.rows[random.below(data.rows.size())];
  Leaves leaves;
  for (std::size_t b = 0; b < backgrounds; ++b) {
    const Row& baseline = data.rows[random.below(data.rows.size())];
    for (const Tree& tree : trees) {
      tree.add_leaves(row, baseline, 1 / static_cast<double>(backgrounds), leaves);
    }
  }
  return model_of(n, leaves);
}

inline Model deep_tree(std::size_t n, Random& random) {
  return trained(n, {.depth = pick(random, std::array{8, 12, 16, 16})}, random);
}

inline Model random_forest(std::size_t n, Random& random) {
  const int trees = pick(random, std::array{3, 10, 25});
  return trained(n, {.trees = trees, .depth = pick(random, std::array{4, 6, 10})}, random);
}

inline Model boosted_trees(std::size_t n, Random& random) {
  const int trees = pick(random, std::array{20, 50});
  const int depth = pick(random, std::array{3, 4, 6});
  return trained(n, {.trees = trees, .depth = depth, .boosted = true}, random);
}

struct Family {
  std::string_view name;
  Model (*draw)(std::size_t n, Random& random);
};

inline constexpr std::array<Family, 5> families{{{"deep trees", deep_tree},
                                                 {"forests", random_forest},
                                                 {"boosting", boosted_trees},
                                                 {"rule lists", rule_list},
                                                 {"ReLU networks", relu_network}}};

}  // namespace support
