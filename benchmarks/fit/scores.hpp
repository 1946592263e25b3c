// What the benchmarks of Fit share: a timed run, summaries, and the peers' figures.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <functional>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include <mobius/transform.hpp>

#include "support/data.hpp"

namespace bench {

using Function = std::function<double(const mobius::Mask&)>;

struct Run {
  mobius::Result result;
  double seconds = 0;  ///< of CPU, outside f
};

template <class... Method>
Run timed(const Function& f, std::size_t n, const mobius::Options& options,
          const Method&... method) {
  std::clock_t spent = -std::clock();
  const auto batch = [&](std::span<const mobius::Mask> masks, std::span<double> out) {
    spent += std::clock();
    std::transform(masks.begin(), masks.end(), out.begin(), std::cref(f));
    spent -= std::clock();
  };
  mobius::Result result = mobius::transform(batch, n, method..., options);
  return {std::move(result), static_cast<double>(spent + std::clock()) / CLOCKS_PER_SEC};
}

/// A geometric mean of ratios, each capped at 10, and the least of them.
struct Ratios {
  double logs = 0;
  double count = 0;
  double least = 10;

  double add(double ratio) {
    if (std::isnan(ratio)) return ratio;
    ratio = std::min(ratio, 10.0);
    logs += std::log(ratio);
    count += 1;
    least = std::min(least, ratio);
    return ratio;
  }

  void print(const char* what) const {
    if (count > 0) std::printf("- %s: %.2f, least %.2f\n", what, std::exp(logs / count), least);
  }
};

struct Share {
  int hits = 0;
  int count = 0;

  void add(bool hit) {
    hits += hit ? 1 : 0;
    ++count;
  }

  void add(const Share& other) {
    hits += other.hits;
    count += other.count;
  }

  [[nodiscard]] double share() const { return 1.0 * hits / count; }

  void print(const char* what) const {
    if (count > 0) {
      std::printf("- %s: %d of %d (%.0f%%)\n", what, hits, count, 100 * share());
    }
  }
};

/// A table with a header, and then a file name, a budget and figures on each line.
class Peers {
 public:
  Peers() = default;

  explicit Peers(const std::filesystem::path& path) {
    std::ifstream file = support::open(path);
    std::string line;
    std::getline(file, line);
    while (std::getline(file, line)) {
      std::istringstream fields(line);
      std::pair<std::string, std::int64_t> key;
      fields >> key.first >> key.second;
      for (std::string word; fields >> word;) rows_[key].push_back(std::stod(word));
    }
  }

  /// `columns` figures; NaN for those that are missing.
  [[nodiscard]] std::vector<double> row(const std::string& name, std::int64_t budget,
                                        std::size_t columns) const {
    const auto found = rows_.find({name, budget});
    std::vector<double> figures = found == rows_.end() ? std::vector<double>() : found->second;
    figures.resize(columns, NAN);
    return figures;
  }

 private:
  std::map<std::pair<std::string, std::int64_t>, std::vector<double>> rows_;
};

}  // namespace bench
