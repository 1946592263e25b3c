// What the programs share: the task file that tasks.py wrote, and how they run and end.
#pragma once

#include <cstdint>
#include <exception>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

#include <mobius/core/options.hpp>
#include <mobius/io/svg/svg.hpp>

#include "common/interrupt.hpp"

namespace example {

inline nlohmann::json read_task(const std::filesystem::path& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot open " + path.string());
  return nlohmann::json::parse(file);
}

inline std::string signed_number(double value) {
  std::ostringstream text;
  text << std::showpos << std::fixed << std::setprecision(1) << value;
  return text.str();
}

/// The arguments that launch.py gives: a budget, the picture to write, and one or more tasks.
struct Job {
  std::int64_t budget;
  std::filesystem::path picture;
  std::vector<std::filesystem::path> tasks;

  /// Small batches keep the bar moving and Ctrl-C quick.
  [[nodiscard]] mobius::Options options(const std::filesystem::path& journal = {}) const {
    return {
        .budget = budget, .max_batch = 32, .progress = bar_until_interrupt(), .journal = journal};
  }

  void save(const mobius::Svg& svg) const {
    mobius::save(picture, svg);
    std::cout << "The picture is in " << picture.string() << '\n';
  }
};

/// Calls work(arguments), and turns an exception into a message and an exit status.
template <class Work>
int run_main(int argc, char** argv, Work work) {
  try {
    work(std::vector<std::string>(argv + 1, argv + argc));
    return 0;
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
  }
}

template <class Work>
int run_job(int argc, char** argv, Work work) {
  return run_main(argc, argv, [&](const std::vector<std::string>& arguments) {
    if (arguments.size() < 3) throw std::invalid_argument("start this program with ./dev example");
    work(Job{std::stoll(arguments[0]), arguments[1], {arguments.begin() + 2, arguments.end()}});
  });
}

}  // namespace example
