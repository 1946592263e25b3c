// usage: shapley [data folder [peers file [seeds [budget]...]]]
//        shapley --write <folder>
//
// The Shapley values of the plain call, with only a budget: their error, how often their intervals
// hold, how honest R² is, and the CPU time outside f. The folder holds coalitions/*.json, and
// networks/*.mlp with their .shapley files. The peers file holds the errors of other tools on them,
// as shapley_shapiq.py writes it. Without a folder, the games are generated; --write saves those.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mobius/mobius.hpp>

#include "fit/functions.hpp"
#include "fit/scores.hpp"
#include "support/games.hpp"

namespace {

namespace fs = std::filesystem;

struct Subject {
  std::string name;
  support::Game game;
  std::vector<double> pairs{};  ///< SII, in the order of Result::pair_error, if known
};

std::map<std::string, nlohmann::json> generated_games() {
  std::map<std::string, nlohmann::json> games;
  for (const std::size_t n : {35, 90}) {
    for (auto& [kind, about] : support::classic_games(n, n)) {
      games[kind + "-" + std::to_string(n) + ".json"] = std::move(about);
    }
  }
  return games;
}

void write_games(const fs::path& folder) {
  fs::create_directories(folder);
  for (auto& [name, about] : generated_games()) {
    about["shapley"] = support::game_from(about).shapley;
    std::ofstream(folder / name) << about;
  }
}

std::vector<Subject> read_subjects(const fs::path& data) {
  std::vector<Subject> subjects;
  for (const auto& [folder, extension] : {std::pair{"networks", ".mlp"}, {"coalitions", ".json"}}) {
    for (fs::path path : support::files(data / folder, extension)) {
      subjects.push_back({path.filename().string(), support::read_game(path)});
      std::ifstream pairs(path.replace_extension(".pairs"));
      subjects.back().pairs.assign(std::istream_iterator<double>(pairs), {});
    }
  }
  return subjects;
}

/// Estimates beside the true values, over several runs.
struct Errors {
  double missed = 0;
  double total = 0;
  bench::Share held;

  void add(double estimate, double error, double truth) {
    missed += std::pow(estimate - truth, 2);
    total += truth * truth;
    held.add(std::abs(estimate - truth) <= 1.645 * error + 1e-9);
  }

  [[nodiscard]] double relative() const { return missed / total; }
};

struct Summary {
  bench::Ratios values;
  bench::Ratios pairs;
  bench::Share held;
  bench::Share pairs_held;
  bench::Share honest;
  double least_held = 1;
  double most_time = 0;
};

void measure(const Subject& subject, std::int64_t budget, std::uint64_t seeds,
             const bench::Peers& peers, Summary& summary) {
  const std::size_t n = subject.game.n();
  Errors values;
  Errors pairs;
  double error = 0;
  double reported = 0;
  double seconds = 0;
  for (std::uint64_t seed = 0; seed < seeds; ++seed) {
    auto [result, spent] = bench::timed(subject.game.f, n, {.budget = budget, .seed = 100 + seed});
    const std::vector<double> shapley = mobius::shapley(result.spectrum);
    result.shapley_error.resize(n);
    for (std::size_t i = 0; i < n; ++i)
      values.add(shapley[i], result.shapley_error[i], subject.game.shapley[i]);
    if (!subject.pairs.empty()) {
      const mobius::Interactions sii = mobius::interactions(result, mobius::Index::sii, 2);
      for (std::size_t i = 1, k = 0; i < n; ++i) {
        for (std::size_t j = 0; j < i; ++j)
          pairs.add(sii.coefficient({i, j}), sii.error({i, j}).value_or(0), subject.pairs.at(k++));
      }
    }
    const double missed = support::true_error(result.spectrum, subject.game.f, 20'000);
    summary.honest.add(support::is_honest(result.r2, missed));
    error += missed / static_cast<double>(seeds);
    reported += (1 - result.r2) / static_cast<double>(seeds);
    seconds += spent / static_cast<double>(seeds);
  }
  // The columns are four peers' errors, a time, and perhaps ProxySHAP's error on the pairs.
  const std::vector<double> peer = peers.row(subject.name, budget, 6);
  const double ratio = *std::min_element(peer.begin(), peer.begin() + 4) / values.relative();
  const double time = 1e6 * seconds / static_cast<double>(budget);
  std::printf("| %s | %zu | %.2e | %.1f | %.0f%% | %.4f | %.4f | %.0f |\n",
              fs::path(subject.name).stem().c_str(), n, values.relative(), ratio,
              100 * values.held.share(), error, reported, time);
  summary.values.add(ratio);
  summary.pairs.add(peer[5] / pairs.relative());
  summary.held.add(values.held);
  summary.pairs_held.add(pairs.held);
  summary.least_held = std::min(summary.least_held, values.held.share());
  if (n <= 150) summary.most_time = std::max(summary.most_time, time);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 3 && std::string_view(argv[1]) == "--write") {
    write_games(argv[2]);
    return 0;
  }
  std::vector<Subject> subjects;
  if (argc > 1) {
    subjects = read_subjects(argv[1]);
  } else {
    for (const auto& [name, about] : generated_games())
      subjects.push_back({name, support::game_from(about)});
  }
  const bench::Peers peers = argc > 2 ? bench::Peers(argv[2]) : bench::Peers();
  const std::uint64_t seeds = argc > 3 ? std::stoul(argv[3]) : 3;
  std::vector<std::int64_t> budgets{1024, 4096, 16384};
  if (argc > 4) budgets.clear();
  for (int i = 4; i < argc; ++i) budgets.push_back(std::stol(argv[i]));

  for (const std::int64_t budget : budgets) {
    std::printf(
        "\n| %d queries | n | squared error | best peer's over ours | held | 1 - R² | reported | "
        "µs a "
        "query |\n|---|--:|--:|--:|--:|--:|--:|--:|\n",
        static_cast<int>(budget));
    Summary summary;
    for (const Subject& subject : subjects) measure(subject, budget, seeds, peers, summary);
    std::printf("\n");
    summary.values.print("the best peer's squared error over ours");
    summary.held.print("Shapley values inside their 90% interval");
    std::printf("- the least for one function: %.0f%%\n", 100 * summary.least_held);
    summary.pairs.print("ProxySHAP's squared error on pairs over ours");
    summary.pairs_held.print("pairs inside their 90% interval");
    summary.honest.print("runs whose reported 1 - R² is within 0.01 + 30% of the true one");
    std::printf("- the most µs a query, up to n = 150: %.0f\n", summary.most_time);
  }
}
