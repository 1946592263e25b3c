// Which patches of an image ResNet-18 relies on. Its two likeliest classes share the inferences.
#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <fstream>
#include <iostream>
#include <iterator>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include <mobius/mobius.hpp>

#include "common/onnx/session.hpp"
#include "common/onnx/task.hpp"

namespace {

constexpr std::size_t explained = 2;

std::vector<std::size_t> likeliest(const std::vector<float>& logits) {
  std::vector<std::size_t> classes(logits.size());
  std::iota(classes.begin(), classes.end(), std::size_t{0});
  std::sort(classes.begin(), classes.end(), [&](auto a, auto b) { return logits[a] > logits[b]; });
  classes.resize(explained);
  return classes;
}

/// A1 is the top left patch, as in a spreadsheet.
mobius::FeatureNames patch_names(const mobius::PatchGrid& grid) {
  mobius::FeatureNames names;
  for (std::int64_t i = 0; i < grid.rows * grid.columns; ++i) {
    names.push_back(static_cast<char>('A' + i % grid.columns) +
                    std::to_string(i / grid.columns + 1));
  }
  return names;
}

void explain(const example::Job& job) {
  const nlohmann::json task = example::read_task(job.tasks[0]);
  const std::vector<float> pixels = task.at("pixels");
  const std::int64_t side = task.at("side");
  const std::int64_t patches = task.at("grid");
  const mobius::PatchGrid grid{.height = side, .width = side, .rows = patches, .columns = patches};
  example::Session session(task.at("model").get<std::string>());
  const std::vector<float> whole = session.run<float>(pixels, {1, grid.channels, side, side});
  const std::vector<std::size_t> classes = likeliest(whole);

  const auto model = [&](std::span<const float> images, std::span<double> out) {
    const auto count = static_cast<std::int64_t>(out.size() / explained);
    const std::vector<float> logits = session.run(images, {count, grid.channels, side, side});
    for (std::size_t i = 0; i < out.size(); ++i) {
      out[i] =
          example::log_odds(std::span(logits).subspan(i / explained * whole.size(), whole.size()),
                            classes[i % explained]);
    }
  };
  mobius::SharedOutputs shared(
      mobius::patch_masker(model, pixels, grid, {0}, {.outputs = explained, .max_inputs = 8}));

  std::ifstream png(task.at("png").get<std::string>(), std::ios::binary);
  const mobius::ImageFile image{{std::istreambuf_iterator<char>(png), {}}};
  std::vector<mobius::Svg> maps;
  for (std::size_t k = 0; k < explained; ++k) {
    const mobius::Result result =
        k == 0 ? mobius::transform(shared.output(0), shared.n(), job.options())
               : mobius::fit(shared.samples(k));
    const std::string title = task.at("labels").at(classes[k]).get<std::string>() + ", log-odds " +
                              example::signed_number(example::log_odds(whole, classes[k]));
    const mobius::DisplayOptions display{patch_names(grid), 6, title};
    const mobius::Interactions pairs =
        mobius::interactions(result.spectrum, mobius::Index::k_sii, 2);
    std::cout << mobius::summary(result, {.count = 0, .title = title}) << '\n'
              << mobius::table(pairs, {display.names, 8, "Patches and their pairs (k-SII)"})
              << '\n';
    maps.push_back(mobius::patch_plot(pairs, grid, image, display));
  }
  std::cout << shared.inferences() << " inferences served both classes.\n";
  job.save(mobius::side_by_side(maps));
}

}  // namespace

int main(int argc, char** argv) {
  return example::run_job(argc, argv, explain);
}
