// Readers for the three kinds of function in a data folder: spectra, value tables and networks.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/core/spectrum.hpp>

namespace support {

inline std::ifstream open(const std::filesystem::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error("cannot read " + path.string());
  return file;
}

/// The files of a folder whose names begin with `prefix` and end with `extension`, sorted.
inline std::vector<std::filesystem::path> files(const std::filesystem::path& folder,
                                                std::string_view extension,
                                                std::string_view prefix = "") {
  std::vector<std::filesystem::path> found;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with(prefix) && name.ends_with(extension)) found.push_back(entry.path());
  }
  std::sort(found.begin(), found.end());
  return found;
}

/// "n <features>", then a line for each term: its value and its features.
inline mobius::Spectrum read_terms(const std::filesystem::path& path) {
  std::ifstream file = open(path);
  std::string line;
  std::size_t n = 0;
  file >> line >> n;
  mobius::Spectrum spectrum(n);
  while (std::getline(file, line)) {
    std::istringstream fields(line);
    double value = 0;
    if (fields >> value) {
      spectrum.add(std::vector<int>(std::istream_iterator<int>(fields), {}), value);
    }
  }
  return spectrum;
}

/// A function given on all 2^n masks.
struct Table {
  std::vector<double> values;

  [[nodiscard]] std::size_t n() const {
    return static_cast<std::size_t>(std::countr_zero(values.size()));
  }
  double operator()(const mobius::Mask& mask) const {
    return values[mask.size() == 0 ? 0 : mask.words()[0]];
  }
};

/// Raw little-endian doubles.
inline Table read_table(const std::filesystem::path& path) {
  std::ifstream file = open(path);
  Table table{std::vector<double>(std::filesystem::file_size(path) / sizeof(double))};
  file.read(reinterpret_cast<char*>(table.values.data()),
            static_cast<std::streamsize>(table.values.size() * sizeof(double)));
  return table;
}

/// A feed-forward network whose input is the mask itself.
struct Network {
  struct Layer {
    std::string activation;
    std::vector<double> bias;
    std::vector<std::vector<double>> weights;  // [input][output]
  };
  std::vector<Layer> layers;

  [[nodiscard]] std::size_t n() const { return layers.front().weights.size(); }

  double operator()(const mobius::Mask& mask) const {
    std::vector<double> in(n());
    for (std::size_t i = 0; i < in.size(); ++i) in[i] = mask[i] ? 1 : 0;
    for (const Layer& layer : layers) {
      std::vector<double> out = layer.bias;
      for (std::size_t i = 0; i < in.size(); ++i) {
        if (in[i] == 0) continue;
        for (std::size_t j = 0; j < out.size(); ++j) out[j] += in[i] * layer.weights[i][j];
      }
      activate(layer.activation, out);
      in = std::move(out);
    }
    return in[0];
  }

  static void activate(std::string_view activation, std::vector<double>& values) {
    if (activation == "relu") {
      for (double& x : values) x = std::max(x, 0.0);
    } else if (activation == "tanh") {
      for (double& x : values) x = std::tanh(x);
    } else if (activation == "sigmoid") {
      for (double& x : values) x = 1 / (1 + std::exp(-x));
    }
  }
};

/// "mlp <layers>", then for each layer "<inputs> <outputs> <activation>" and a line for each
/// output: its bias and its weights.
inline Network read_network(const std::filesystem::path& path) {
  std::ifstream file = open(path);
  std::string word;
  std::size_t layers = 0;
  file >> word >> layers;
  Network network{std::vector<Network::Layer>(layers)};
  for (Network::Layer& layer : network.layers) {
    std::size_t inputs = 0;
    std::size_t outputs = 0;
    file >> inputs >> outputs >> layer.activation;
    layer.bias.resize(outputs);
    layer.weights.assign(inputs, layer.bias);
    for (std::size_t j = 0; j < outputs; ++j) {
      file >> layer.bias[j];
      for (std::size_t i = 0; i < inputs; ++i) file >> layer.weights[i][j];
    }
  }
  if (!file) throw std::runtime_error(path.string() + " is not a network");
  return network;
}

}  // namespace support
