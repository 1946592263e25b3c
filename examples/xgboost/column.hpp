#pragma once

#include <string>
#include <vector>

namespace example {

/// One input of a model. A categorical one has labels of either kind, in the order of their codes,
/// unless the model does not record them.
struct Column {
  std::string name;
  bool categorical = false;
  std::vector<double> numbers{};
  std::vector<std::string> words{};
};

}  // namespace example
