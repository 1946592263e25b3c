// A model in ONNX Runtime with one input and one row of logits, as export.py writes them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <string>
#include <vector>

#include <onnxruntime_cxx_api.h>

namespace example {

class Session {
 public:
  explicit Session(const std::string& path) : session_(environment_, path.c_str(), options()) {}

  /// The logits of each input in turn. The first dimension of `shape` counts the inputs.
  template <class T>
  std::vector<float> run(std::span<const T> inputs, const std::vector<std::int64_t>& shape) {
    const Ort::AllocatorWithDefaultOptions allocator;
    Ort::Value tensor = Ort::Value::CreateTensor<T>(allocator, shape.data(), shape.size());
    std::copy(inputs.begin(), inputs.end(), tensor.GetTensorMutableData<T>());
    const char* const input = "input";
    const char* const output = "logits";
    const std::vector<Ort::Value> results = session_.Run({}, &input, &tensor, 1, &output, 1);
    const auto* logits = results[0].GetTensorData<float>();
    return {logits, logits + results[0].GetTensorTypeAndShapeInfo().GetElementCount()};
  }

 private:
  /// Uses every core, unless OMP_NUM_THREADS says otherwise.
  static Ort::SessionOptions options() {
    Ort::SessionOptions options;
    if (const char* threads = std::getenv("OMP_NUM_THREADS")) {
      options.SetIntraOpNumThreads(std::stoi(threads));
    }
    return options;
  }

  Ort::Env environment_{ORT_LOGGING_LEVEL_ERROR};
  Ort::Session session_;
};

/// log(p / (1 - p)) for the softmax p of one class. Unlike p, it does not flatten near 0 and 1.
/// It is a float like the logits, so that the library sees how precise the answers are.
inline float log_odds(std::span<const float> logits, std::size_t target) {
  double others = 0;
  for (std::size_t k = 0; k < logits.size(); ++k) {
    if (k != target) others += std::exp(static_cast<double>(logits[k]) - logits[target]);
  }
  return static_cast<float>(-std::log(others));
}

}  // namespace example
