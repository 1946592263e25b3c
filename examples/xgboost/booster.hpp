// An XGBoost model file, through libxgboost's C interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include <xgboost/c_api.h>
#include <nlohmann/json.hpp>

#include "column.hpp"

namespace example {

class Booster {
 public:
  explicit Booster(const std::string& path) {
    BoosterHandle handle = nullptr;
    check(XGBoosterCreate(nullptr, 0, &handle));
    handle_.reset(handle);
    check(XGBoosterLoadModel(handle, path.c_str()));

    bst_ulong count = 0;
    check(XGBoosterGetNumFeature(handle, &count));
    n_ = count;
    const char** names = nullptr;
    check(XGBoosterGetStrFeatureInfo(handle, "feature_name", &count, &names));
    names_.assign(names, names + count);

    // After early stopping, XGBoost's scikit-learn interface predicts with the best rounds only.
    const char* best = nullptr;
    int stopped_early = 0;
    check(XGBoosterGetAttr(handle, "best_iteration", &best, &stopped_early));
    const int rounds = stopped_early != 0 ? std::stoi(best) + 1 : 0;  // 0 means all
    config_ = R"({"type": 1, "training": false, "strict_shape": true,
                  "iteration_begin": 0, "iteration_end": )" +
              std::to_string(rounds) + "}";
  }

  [[nodiscard]] std::size_t n() const { return n_; }
  /// Empty if the model was trained without names.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// Trees split on a category's position in a list, which XGBoost 3.1 and later keep in the model.
  [[nodiscard]] std::vector<Column> columns(const std::vector<std::string>& names) const {
    bst_ulong count = 0;
    const char** types = nullptr;
    check(XGBoosterGetStrFeatureInfo(handle_.get(), "feature_type", &count, &types));
    std::vector<Column> columns(n_);
    for (std::size_t i = 0; i < n_; ++i) {
      columns[i] = {.name = names[i],
                    .categorical = i < count && types[i] == std::string_view("c")};
    }
    const nlohmann::json lists = category_lists();
    for (std::size_t i = 0; i < lists.size(); ++i) {
      const nlohmann::json& values = lists[i].at("values");
      if (!lists[i].contains("offsets")) {
        values.get_to(columns.at(i).numbers);
        continue;
      }
      const auto bytes = values.get<std::vector<char>>();
      const auto offsets = lists[i].at("offsets").get<std::vector<std::size_t>>();
      for (std::size_t k = 1; k < offsets.size(); ++k) {
        columns.at(i).words.emplace_back(std::string_view(bytes.data(), bytes.size())
                                             .substr(offsets[k - 1], offsets[k] - offsets[k - 1]));
      }
    }
    return columns;
  }

  /// The margins (such as log-odds) of rows that lie end to end: for each row, one for each class
  /// or target. They are valid until the next call.
  [[nodiscard]] std::span<const float> margins(std::span<const float> rows) const {
    const nlohmann::json array_interface{
        {"data", {reinterpret_cast<std::uintptr_t>(rows.data()), true}},
        {"shape", {rows.size() / n_, n_}},
        {"typestr", "<f4"},
        {"version", 3}};
    // Linear models predict only from a DMatrix.
    DMatrixHandle matrix = nullptr;
    check(XGDMatrixCreateFromDense(array_interface.dump().c_str(), R"({"missing": NaN})", &matrix));
    const std::unique_ptr<void, decltype(&XGDMatrixFree)> owner(matrix, XGDMatrixFree);
    const bst_ulong* shape = nullptr;
    bst_ulong dimensions = 0;
    const float* values = nullptr;
    check(XGBoosterPredictFromDMatrix(handle_.get(), matrix, config_.c_str(), &shape, &dimensions,
                                      &values));
    return {values, shape[0] * shape[1]};
  }

 private:
  [[nodiscard]] nlohmann::json category_lists() const {
    bst_ulong size = 0;
    const char* bytes = nullptr;
    check(XGBoosterSaveModelToBuffer(handle_.get(), R"({"format": "ubj"})", &size, &bytes));
    const auto model = nlohmann::json::from_ubjson(bytes, bytes + size);
    const nlohmann::json& booster = model.at("learner").at("gradient_booster");
    const nlohmann::json& trees = booster.contains("gbtree") ? booster.at("gbtree") : booster;
    return trees.value("/model/cats/enc"_json_pointer, nlohmann::json::array());
  }

  static void check(int status) {
    if (status == 0) return;
    const std::string message = XGBGetLastError();
    throw std::runtime_error("XGBoost: " + message.substr(0, message.find("\nStack trace")));
  }

  std::unique_ptr<void, decltype(&XGBoosterFree)> handle_{nullptr, XGBoosterFree};
  std::size_t n_ = 0;
  std::vector<std::string> names_;
  std::string config_;
};

}  // namespace example
