// usage: fit [data folder [peers file [seeds]]]
//
// The plain call on functions that are not sparse: its error, how honest its R² and error bars are,
// and its own CPU time. The folder holds tables/, networks/ and spectra/. The peers file holds the
// figures of other tools on them, as fit_shapiq.py writes it. Without a folder, the functions are
// generated: noise on f, and growing budgets.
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

#include <sys/resource.h>

#include <Eigen/Cholesky>

#include <mobius/mobius.hpp>

#include "fit/functions.hpp"
#include "support/data.hpp"
#include "support/synthetic.hpp"

namespace {

namespace fs = std::filesystem;
using Function = std::function<double(const mobius::Mask&)>;
using mobius::Weighting;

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

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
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

  void print(const char* what) const {
    if (count > 0) {
      std::printf("- %s: %d of %d (%.0f%%)\n", what, hits, count, 100.0 * hits / count);
    }
  }
};

struct Peer {
  double error = NAN;
  double seconds = NAN;
  double kernel_shap = NAN;
  double best_shapley = NAN;
};

using Peers = std::map<std::pair<std::string, std::int64_t>, Peer>;

Peers read_peers(const fs::path& path) {
  std::ifstream file = support::open(path);
  Peers peers;
  std::string line;
  std::getline(file, line);
  while (std::getline(file, line)) {
    std::istringstream fields(line);
    std::string name;
    std::int64_t budget = 0;
    fields >> name >> budget;
    std::vector<double> x;
    for (std::string word; fields >> word;) x.push_back(std::stod(word));
    peers[{name, budget}] = {std::min({x.at(0), x.at(1), x.at(2), x.at(3)}), x.at(4), x.at(5),
                             std::min(x.at(5), x.at(6))};
  }
  return peers;
}

struct Subject {
  std::string name;
  std::size_t n = 0;
  Function f;
  std::vector<double> table{};  ///< if it is given on all masks

  [[nodiscard]] double error(const mobius::Spectrum& spectrum) const {
    if (table.empty()) return support::true_error(spectrum, f, 20'000);
    std::vector<double> fitted(table.size());
    for (const mobius::Term& term : spectrum) {
      std::size_t set = 0;
      for (const int i : term.features) set |= std::size_t{1} << i;
      fitted[set] = term.value;
    }
    mobius::dense_inverse(fitted);
    return 1 - mobius::detail::r_squared(table, fitted);
  }
};

struct Study {
  Peers peers;
  std::uint64_t seeds = 3;

  [[nodiscard]] Peer peer(const Subject& subject, std::int64_t budget) const {
    const auto found = peers.find({subject.name, budget});
    return found == peers.end() ? Peer{} : found->second;
  }

  void accuracy(const std::vector<Subject>& subjects, const std::vector<std::int64_t>& budgets,
                std::uint64_t runs) const {
    std::printf(
        "\n| function | budget | 1 - R² | reported | best peer | ratio | terms | CPU s | ProxySPEX "
        "s |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|\n");
    Ratios ratios;
    Ratios times;
    Share honest;
    for (const Subject& subject : subjects) {
      for (const std::int64_t budget : budgets) {
        std::vector<double> errors;
        std::vector<double> reported;
        std::vector<double> terms;
        std::vector<double> seconds;
        for (std::uint64_t seed = 0; seed < runs; ++seed) {
          const Run run = timed(subject.f, subject.n, {.budget = budget, .seed = 100 + seed});
          errors.push_back(subject.error(run.result.spectrum));
          reported.push_back(1 - run.result.r2);
          terms.push_back(static_cast<double>(run.result.spectrum.size()));
          seconds.push_back(run.seconds);
          honest.add(support::is_honest(run.result.r2, errors.back()));
        }
        const Peer other = peer(subject, budget);
        times.add(other.seconds / median(seconds));
        std::printf("| %s | %d | %.4f | %.4f | %.4f | %.2f | %.0f | %.2f | %.2f |\n",
                    fs::path(subject.name).stem().c_str(), static_cast<int>(budget), median(errors),
                    median(reported), other.error, ratios.add(other.error / median(errors)),
                    median(terms), median(seconds), other.seconds);
      }
    }
    std::printf("\n");
    ratios.print("the best peer's error over ours");
    times.print("ProxySPEX's CPU time over ours");
    honest.print("runs whose reported 1 - R² is within 0.01 + 30% of the true one");
  }

  void values(const std::vector<Subject>& tables) const {
    std::printf(
        "\n| Shapley error | budget | default | KernelSHAP | Weighting::shapley | best peer "
        "|\n|---|--:|--:|--:|--:|--:|\n");
    Ratios by_default;
    Ratios weighted;
    Share shapley_held;
    Share banzhaf_held;
    for (const Subject& table : tables) {
      const mobius::Spectrum exact = mobius::transform(table.f, table.n, mobius::Dense{}).spectrum;
      const std::vector<double> shapley = mobius::shapley(exact);
      const std::vector<double> banzhaf = mobius::banzhaf(exact);
      const auto error = [&](std::int64_t budget, Weighting weighting) {
        std::vector<double> errors;
        for (std::uint64_t seed = 0; seed < seeds; ++seed) {
          const mobius::Result r = mobius::transform(
              table.f, table.n, {.budget = budget, .seed = 100 + seed, .weighting = weighting});
          const std::vector<double> ours = mobius::shapley(r.spectrum);
          const std::vector<double> means = mobius::banzhaf(r.spectrum);
          double missed = 0;
          double total = 0;
          for (std::size_t i = 0; i < table.n; ++i) {
            missed += std::pow(ours[i] - shapley[i], 2);
            total += std::pow(shapley[i], 2);
            if (r.shapley_error.empty()) continue;
            shapley_held.add(std::abs(ours[i] - shapley[i]) <= 1.645 * r.shapley_error[i]);
            banzhaf_held.add(std::abs(means[i] - banzhaf[i]) <= 1.645 * r.banzhaf_error[i]);
          }
          errors.push_back(missed / total);
        }
        return median(errors);
      };
      for (const std::int64_t budget : {256, 512}) {
        const Peer other = peer(table, budget);
        const double plain = error(budget, Weighting::uniform);
        const double aimed = error(budget, Weighting::shapley);
        by_default.add(other.kernel_shap / plain);
        weighted.add(other.best_shapley / aimed);
        std::printf("| %s | %d | %.5f | %.5f | %.5f | %.5f |\n",
                    fs::path(table.name).stem().c_str(), static_cast<int>(budget), plain,
                    other.kernel_shap, aimed, other.best_shapley);
      }
    }
    std::printf("\n");
    by_default.print("KernelSHAP's squared error over ours, by default");
    weighted.print("the best peer's over ours, with Weighting::shapley");
    shapley_held.print("Shapley values inside their 90% interval");
    banzhaf_held.print("Banzhaf values inside their 90% interval");
  }
};

std::vector<Subject> read_subjects(const fs::path& folder, const char* extension,
                                   const char* prefix = "") {
  std::vector<Subject> subjects;
  for (const fs::path& path : support::files(folder, extension, prefix)) {
    const auto add = [&](const auto& f) {
      subjects.push_back({path.filename().string(), f.n(), f});
    };
    if (path.extension() == ".mlp") add(support::read_network(path));
    if (path.extension() == ".terms") add(support::read_terms(path));
    if (path.extension() != ".f64") continue;
    const support::Table table = support::read_table(path);
    add(table);
    subjects.back().table = table.values;
  }
  return subjects;
}

void print_noise() {
  const mobius::Spectrum truth = support::low_degree(100, 400, 4, 7, support::Values::signs);
  const std::vector<double> clean = mobius::evaluate(truth, support::uniform_masks(100, 10'000, 1));
  const double deviation = std::sqrt(mobius::detail::fitting::moments(clean).variance / 10);
  mobius::detail::Random random(1);
  const Run run =
      timed([&](const mobius::Mask& mask) { return truth(mask) + deviation * random.normal(); },
            100, {.budget = 100'000});
  int found = 0;
  for (const mobius::Term& term : mobius::strongest(run.result.spectrum, 400)) {
    found += truth.coefficient(term.features) != 0 ? 1 : 0;
  }
  std::printf(
      "Noise on f at 10 dB, n = 100, 400 terms of ±1, 100,000 queries: %d of the 400 strongest "
      "terms are true, in %.1f s.\n",
      found, run.seconds);
}

void print_growth() {
  std::printf(
      "\n| random network | budget | 1 - R² | reported | terms | CPU s | peak MiB so far "
      "|\n|---|--:|--:|--:|--:|--:|--:|\n");
  const std::vector<std::pair<std::size_t, std::int64_t>> sizes{
      {64, 100}, {64, 1000}, {64, 10'000}, {64, 100'000}, {2000, 100'000}};
  for (const auto& [n, budget] : sizes) {
    const support::Network f = support::random_network(n, 1);
    const Run run = timed(f, n, {.budget = budget});
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    std::printf("| n = %zu | %d | %.4f | %.4f | %zu | %.2f | %ld |\n", n, static_cast<int>(budget),
                support::true_error(run.result.spectrum, f), 1 - run.result.r2,
                run.result.spectrum.size(), run.seconds, usage.ru_maxrss / 1024);
  }
}

/// Why the fit has matrix code of its own: its main step, beside Eigen's at the same flags.
void print_inverse_times() {
  constexpr int size = 1024;
  mobius::detail::fitting::Matrix ours(size, size);
  Eigen::MatrixXd theirs(size, size);
  for (int i = 0; i < size * size; ++i) {
    ours.all()(i / size, i % size) = theirs(i / size, i % size) =
        1.0 / (1 + std::abs(i / size - i % size));
  }
  const std::clock_t start = std::clock();
  const double our_corner = mobius::detail::fitting::Whitener(ours).inverse()[0][0];
  const std::clock_t middle = std::clock();
  const Eigen::MatrixXd inverse = theirs.llt().solve(Eigen::MatrixXd::Identity(size, size));
  const auto milliseconds = [](std::clock_t ticks) {
    return 1e3 * static_cast<double>(ticks) / CLOCKS_PER_SEC;
  };
  std::printf(
      "\nInverting a covariance of 1,024 rows takes %.0f ms, and %.0f ms with Eigen; a corner "
      "differs by %.0e.\n",
      milliseconds(middle - start), milliseconds(std::clock() - middle),
      std::abs(our_corner - inverse(0, 0)));
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    print_noise();
    print_growth();
    print_inverse_times();
    return 0;
  }
  const fs::path data = argv[1];
  const Study study{argc > 2 ? read_peers(argv[2]) : Peers{}};
  const std::uint64_t large_seeds = argc > 3 ? std::stoul(argv[3]) : 1;
  const std::vector<Subject> tables = read_subjects(data / "tables", ".f64");
  study.accuracy(tables, {256, 512}, study.seeds);
  study.values(tables);
  study.accuracy(read_subjects(data / "networks", ".mlp"), {1024, 2048}, large_seeds);
  study.accuracy(read_subjects(data / "spectra", ".terms", "tree-"), {1024}, large_seeds);
}
