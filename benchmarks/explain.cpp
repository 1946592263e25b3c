// CPU time of indices, evaluation, plans, maskers, files and plots, each at two sizes.
//
// `explain --indices <spectrum.json> <folder>` serves indices_shapiq.py: it prints the seconds
// that each index takes, and writes it for shapiq to load.
#include <array>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <string>
#include <vector>

#include <sys/resource.h>

#include <benchmark/benchmark.h>

#include <mobius/json.hpp>
#include <mobius/mobius.hpp>

#include "support/scratch.hpp"
#include "support/synthetic.hpp"

namespace {

using mobius::Index;
using mobius::Spectrum;

constexpr std::array indices{Index::sii,     Index::k_sii,      Index::stii,
                             Index::fsii,    Index::bii,        Index::fbii,
                             Index::moebius, Index::co_moebius, Index::fourier};

/// The mean of as many calls as fit in a twentieth of a second.
template <class Work>
double cpu_seconds(Work work) {
  const std::clock_t start = std::clock();
  for (int calls = 1;; calls *= 2) {
    for (int i = calls / 2; i < calls; ++i) {
      auto result = work();
      benchmark::DoNotOptimize(result);
    }
    const double spent = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
    if (spent > 0.05) return spent / calls;
  }
}

/// time(scale) measures the usual size at scale 1, and ten times the work at scale 10.
template <class Time>
void row(const std::string& what, Time time) {
  const double small = time(1);
  const double large = time(10);
  std::printf("| %s | %.3g | %.3g | %.1f |\n", what.c_str(), 1e3 * small, 1e3 * large,
              large / small);
}

Spectrum sparse(std::size_t scale) {
  return support::low_degree(100 * scale, 4000 * scale, 5, 7);
}

template <class Use>
void spectrum_row(const std::string& what, Use use) {
  row(what, [&](std::size_t scale) {
    const Spectrum spectrum = sparse(scale);
    return cpu_seconds([&] { return use(spectrum); });
  });
}

template <class Masker>
double masker_seconds(const Masker& f, std::size_t count) {
  const std::vector<mobius::Mask> masks = support::uniform_masks(f.n(), count, 1);
  std::vector<double> out(count);
  return cpu_seconds([&] {
    f(masks, out);
    return out[0];
  });
}

void time_maskers() {
  const auto model = [](const auto& input) {
    const void* data = input.data();
    benchmark::DoNotOptimize(data);
    return 1.0;
  };
  using Row = std::vector<double>;
  row("`baseline_masker`, 1,000 masks of 100 columns (more columns)", [&](std::size_t scale) {
    return masker_seconds(mobius::baseline_masker(model, Row(100 * scale, 1), Row(100 * scale)),
                          1000);
  });
  row("`background_masker`, 100 masks, 100 rows of 100 columns (more rows)",
      [&](std::size_t scale) {
        return masker_seconds(mobius::background_masker(model, Row(100, 1), Row(10'000 * scale)),
                              100);
      });
  row("`token_masker`, 1,000 masks of 100 tokens (more tokens)", [&](std::size_t scale) {
    return masker_seconds(mobius::token_masker(model, std::vector<int>(100 * scale)), 1000);
  });
  row("`patch_masker`, 100 masks of 224 × 224 × 3 (more pixels)", [&](std::int64_t scale) {
    const mobius::PatchGrid grid{.height = 224 * scale, .width = 224};
    return masker_seconds(
        mobius::patch_masker(model, std::vector<float>(224 * 224 * 3 * scale), grid), 100);
  });
  row("`SharedOutputs`, 10 outputs on 1,000 masks (more masks)", [&](std::size_t scale) {
    const std::vector<mobius::Mask> masks = support::uniform_masks(100, 1000 * scale, 1);
    Row out(masks.size());
    return cpu_seconds([&] {
      mobius::SharedOutputs shared([](const mobius::Mask&) { return std::array<double, 10>{}; },
                                   100, 10);
      for (int k = 0; k < 10; ++k) shared.output(k)(masks, out);
      return out[0];
    });
  });
}

void time_evaluation() {
  const auto on_masks = [](const char* what, auto use) {
    row(what, [&](std::size_t scale) {
      const Spectrum spectrum = sparse(scale);
      const std::vector<mobius::Mask> masks = support::uniform_masks(spectrum.n(), 256, 1);
      return cpu_seconds([&] { return use(spectrum, masks); });
    });
  };
  on_masks("`spectrum(mask)`, 256 masks", [](const Spectrum& s, const auto& masks) {
    double sum = 0;
    for (const mobius::Mask& mask : masks) sum += s(mask);
    return sum;
  });
  on_masks("`evaluate`, 256 masks",
           [](const Spectrum& s, const auto& masks) { return mobius::evaluate(s, masks); });
}

void time_plans() {
  const auto plan = [](std::int64_t scale) {
    return mobius::plan(100, mobius::Peeling{.sparsity = 200 * scale, .max_degree = 4});
  };
  row("`plan`, `Peeling` for 200 terms of degree 4 (more terms)",
      [&](std::int64_t scale) { return cpu_seconds([&] { return plan(scale); }); });
  row("`decode`, the same", [&](std::int64_t scale) {
    const mobius::Plan masks = plan(scale);
    const Spectrum f = support::low_degree(100, 200 * scale, 4, 1);
    mobius::Samples samples(100);
    for (const mobius::Mask& mask : masks) samples.add(mask, f(mask));
    return cpu_seconds([&] { return mobius::decode(masks, samples); });
  });
}

template <class Make>
void time_files(const std::string& what, Make make) {
  const support::Scratch folder;
  const auto path = [&](std::size_t scale) { return folder / std::to_string(scale); };
  row("`save` " + what, [&](std::size_t scale) {
    const auto value = make(scale);
    return cpu_seconds([&] {
      mobius::save(path(scale), value);
      return 0;
    });
  });
  row("`load` " + what, [&](std::size_t scale) {
    return cpu_seconds([&] { return mobius::load<decltype(make(1))>(path(scale)); });
  });
}

void time_everything() {
  std::printf(
      "Spectra have 4,000 terms of degree 5 on 100 features, and then ten times both.\n\n"
      "| Work | ms | ms at 10× | Ratio |\n|---|---:|---:|---:|\n");
  for (const Index index : indices) {
    spectrum_row("`interactions`, " + std::string(to_string(index)) + " to order 3",
                 [index](const Spectrum& s) { return mobius::interactions(s, index, 3); });
  }
  spectrum_row("`shapley`", [](const Spectrum& s) { return mobius::shapley(s); });
  spectrum_row("`strongest`, 20", [](const Spectrum& s) { return mobius::strongest(s, 20); });
  spectrum_row("`highest_mask`, 10", [](const Spectrum& s) { return mobius::highest_mask(s, 10); });
  time_evaluation();
  time_plans();
  time_maskers();
  time_files("a spectrum", sparse);
  time_files("10,000 samples of 100 features (more samples)", [](std::size_t scale) {
    mobius::Samples samples(100);
    mobius::detail::Random random(1);
    for (const auto& mask : support::uniform_masks(100, 10'000 * scale, 1))
      samples.add(mask, random.uniform());
    return samples;
  });
  spectrum_row("`shapiq_json`, the terms themselves", [](const Spectrum& s) {
    return mobius::shapiq_json(mobius::interactions(s, Index::moebius));
  });
  spectrum_row("`table`", [](const Spectrum& s) { return mobius::table(s); });
  spectrum_row("`bar_chart`", [](const Spectrum& s) { return mobius::bar_chart(s).text(); });
  spectrum_row("`sentence_plot`",
               [](const Spectrum& s) { return mobius::sentence_plot(s, {}).text(); });
  spectrum_row("`graph_plot`", [](const Spectrum& s) { return mobius::graph_plot(s).text(); });
  spectrum_row("`patch_plot`", [](const Spectrum& s) {
    const auto rows = static_cast<std::int64_t>(s.n() / 10);
    return mobius::patch_plot(s, {.height = 224, .width = 224, .rows = rows, .columns = 10}).text();
  });
  row("`r2_plot`, 50 points (more points)", [](std::int64_t scale) {
    mobius::FaithfulnessCurve curve;
    for (std::int64_t k = 1; k <= 50 * scale; ++k)
      curve.points.push_back({k, 1 - 1 / static_cast<double>(k)});
    return cpu_seconds([&] { return mobius::r2_plot(curve).text(); });
  });
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  std::printf("\nPeak memory: %ld MiB.\n", usage.ru_maxrss / 1024);
}

void serve_indices(const std::filesystem::path& file, const std::filesystem::path& folder) {
  const auto spectrum = mobius::load<Spectrum>(file);
  for (const Index index : indices) {
    for (const int order : {2, 3}) {
      const auto compute = [&] { return mobius::interactions(spectrum, index, order); };
      const std::string name = std::string(to_string(index)) + " " + std::to_string(order);
      std::printf("%s %.9f\n", name.c_str(), cpu_seconds(compute));
      mobius::save_shapiq(folder / (name + ".json"), compute());
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 4 && std::string(argv[1]) == "--indices") {
    serve_indices(argv[2], argv[3]);
  } else {
    time_everything();
  }
}
