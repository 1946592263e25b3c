// Reads tree models, one a line: {"n": features, "leaves": [[present, absent, value], ...]}.
#pragma once

#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include "support/data.hpp"
#include "support/models.hpp"

namespace support {

inline std::vector<Model> read_leaves(const std::filesystem::path& path) {
  std::vector<Model> models;
  std::ifstream file = open(path);
  for (std::string line; std::getline(file, line);) {
    const auto model = nlohmann::json::parse(line);
    Leaves leaves;
    for (const auto& leaf : model.at("leaves")) {
      leaves.all.push_back({leaf.at(0), leaf.at(1), leaf.at(2)});
    }
    models.push_back(model_of(model.at("n"), leaves));
  }
  return models;
}

}  // namespace support
