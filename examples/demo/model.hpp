// The demo's boosted trees and held-out rows, both written by train.py.
//
// Data: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street; UCI
// Machine Learning Repository, CC BY 4.0.
#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <mobius/core/mask.hpp>

namespace demo {

/// One tree, as XGBoost saves it: each field has an entry for every node, and node 0 is the root.
struct Tree {
  std::vector<int> left_children;  ///< -1 at a leaf
  std::vector<int> right_children;
  std::vector<std::size_t> split_indices;
  std::vector<float> split_conditions;  ///< the threshold, or a leaf's value

  [[nodiscard]] double operator()(std::span<const double> row) const {
    std::size_t node = 0;
    while (left_children[node] >= 0) {
      // XGBoost compares in single precision.
      const bool left = static_cast<float>(row[split_indices[node]]) < split_conditions[node];
      node = static_cast<std::size_t>(left ? left_children[node] : right_children[node]);
    }
    return split_conditions[node];
  }
};

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Tree, left_children, right_children, split_indices,
                                   split_conditions)

struct Model {
  std::vector<Tree> trees;
  std::vector<std::string> names;         ///< of the 30 features
  std::vector<std::vector<double>> rows;  ///< tumours that the model was not trained on
  std::vector<bool> malignant;            ///< the diagnosis of each row
  std::vector<double> baseline;           ///< the median of the training rows

  /// The log-odds that the tumour is malignant.
  [[nodiscard]] double operator()(std::span<const double> row) const {
    double sum = 0;
    for (const Tree& tree : trees) sum += tree(row);
    return sum;
  }

  /// The f that explains one row: the log-odds with the absent features at their baseline.
  [[nodiscard]] auto masked(std::size_t row) const {
    return [this, &values = rows.at(row)](const mobius::Mask& mask) {
      std::vector<double> mixed = baseline;
      for (std::size_t i = 0; i < mixed.size(); ++i) {
        if (mask[i]) mixed[i] = values[i];
      }
      return (*this)(mixed);
    };
  }
};

/// Reads a file that lies beside this header.
inline nlohmann::json read_file(const std::string& name) {
  const std::filesystem::path path = std::filesystem::path(__FILE__).parent_path() / name;
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path.string());
  return nlohmann::json::parse(file);
}

inline Model load_model() {
  const nlohmann::json learner = read_file("model.json").at("learner");
  const nlohmann::json data = read_file("rows.json");
  Model model;
  learner.at("gradient_booster").at("model").at("trees").get_to(model.trees);
  learner.at("feature_names").get_to(model.names);
  data.at("rows").get_to(model.rows);
  data.at("malignant").get_to(model.malignant);
  data.at("baseline").get_to(model.baseline);
  return model;
}

}  // namespace demo
