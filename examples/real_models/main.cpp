// The C++ half of study.py. Each command reads and writes files.
//
//   answer <task> <samples>         puts the model's values into samples that hold only masks
//   fit <samples> <folder> <k>...   writes all.json, and k.json with at most k terms
//   plot <curves> <svg>             draws R² against terms for each model
#include <algorithm>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include <mobius/json.hpp>
#include <mobius/mobius.hpp>

#include "common/onnx/text_task.hpp"
#include "demo/model.hpp"

namespace {

using std::filesystem::path;

void answer(const path& task_file, const path& file) {
  const auto blank = mobius::load<mobius::Samples>(file);
  const std::span<const mobius::Mask> masks = blank.masks();
  std::vector<double> values(masks.size());
  if (const nlohmann::json task = example::read_task(task_file); task.contains("row")) {
    const demo::Model model = demo::load_model();
    std::transform(masks.begin(), masks.end(), values.begin(), model.masked(task.at("row")));
  } else {
    example::TextTask text(task_file);
    text.function()(masks, values);
  }
  mobius::Samples samples(blank.n());
  for (std::size_t i = 0; i < masks.size(); ++i) samples.add(masks[i], values[i]);
  mobius::save(file, samples);
}

void fit(const path& file, const path& folder, std::span<const std::string> sizes) {
  const auto samples = mobius::load<mobius::Samples>(file);
  mobius::save(folder / "all.json", mobius::fit(samples));
  for (const std::string& size : sizes) {
    mobius::save(folder / (size + ".json"), mobius::fit(samples, {.max_terms = std::stoll(size)}));
  }
}

void plot(const path& file, const path& picture) {
  std::vector<mobius::Svg> plots;
  for (const nlohmann::json& model : example::read_task(file)) {
    const auto points = [&](const char* method) {
      std::vector<mobius::FaithfulnessCurve::Point> curve;
      for (const nlohmann::json& point : model.at(method))
        curve.push_back({point.at(0), point.at(1)});
      return curve;
    };
    plots.push_back(
        mobius::r2_plot({points("mobius"), model.at("shapley"), model.at("banzhaf")},
                        {model.at("title"), {{"ProxySPEX, refitted", points("proxyspex")}}}));
  }
  const auto middle = plots.begin() + std::ssize(plots) / 2;
  mobius::save(picture, mobius::stacked({mobius::side_by_side({plots.begin(), middle}),
                                         mobius::side_by_side({middle, plots.end()})}));
}

}  // namespace

int main(int argc, char** argv) {
  return example::run_main(argc, argv, [](const std::vector<std::string>& arguments) {
    const std::string command = arguments.size() < 3 ? "" : arguments[0];
    if (command == "answer") return answer(arguments[1], arguments[2]);
    if (command == "fit") return fit(arguments[1], arguments[2], std::span(arguments).subspan(3));
    if (command == "plot") return plot(arguments[1], arguments[2]);
    throw std::invalid_argument("start this program with ./dev example real_models");
  });
}
