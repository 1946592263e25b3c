// An XGBoost model file, through libxgboost's C interface.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <xgboost/c_api.h>
#include <nlohmann/json.hpp>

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
    config_ = R"({"type": 1, "training": false, "strict_shape": true, "missing": NaN,
                  "iteration_begin": 0, "iteration_end": )" +
              std::to_string(rounds) + "}";
  }

  [[nodiscard]] std::size_t n() const { return n_; }
  /// Empty if the model was trained without names.
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }

  /// The margins (such as log-odds) of rows that lie end to end: for each row, one for each class
  /// or target. They are valid until the next call.
  [[nodiscard]] std::span<const float> margins(std::span<const float> rows) const {
    const nlohmann::json array_interface{
        {"data", {reinterpret_cast<std::uintptr_t>(rows.data()), true}},
        {"shape", {rows.size() / n_, n_}},
        {"typestr", "<f4"},
        {"version", 3}};
    const bst_ulong* shape = nullptr;
    bst_ulong dimensions = 0;
    const float* values = nullptr;
    check(XGBoosterPredictFromDense(handle_.get(), array_interface.dump().c_str(), config_.c_str(),
                                    nullptr, &shape, &dimensions, &values));
    return {values, shape[0] * shape[1]};
  }

 private:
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
