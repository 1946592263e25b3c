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
#include <string>
#include <utility>
#include <vector>

#include <sys/resource.h>

#include <mobius/fit/algebra/product.hpp>
#include <mobius/mobius.hpp>

#include "fit/functions.hpp"
#include "fit/scores.hpp"
#include "support/data.hpp"
#include "support/synthetic.hpp"

namespace {

namespace fs = std::filesystem;
using bench::Function;
using bench::Ratios;
using bench::Run;
using bench::Share;
using bench::timed;
using mobius::Weighting;

double median(std::vector<double> values) {
  std::sort(values.begin(), values.end());
  return values[values.size() / 2];
}

struct Peer {
  double error = NAN;
  double seconds = NAN;
  double kernel_shap = NAN;
  double best_shapley = NAN;
};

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
  bench::Peers peers;
  std::uint64_t seeds = 3;

  [[nodiscard]] Peer peer(const Subject& subject, std::int64_t budget) const {
    const std::vector<double> x = peers.row(subject.name, budget, 7);
    return {std::min({x[0], x[1], x[2], x[3]}), x[4], x[5], std::min(x[5], x[6])};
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
  const double deviation =
      std::sqrt(mobius::detail::fitting::variance_of(
                    Eigen::Map<const Eigen::ArrayXd>(clean.data(), std::ssize(clean))) /
                10);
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

/// Why the fit dispatches its matrix product: beside Eigen's own at the same flags.
void print_product_times() {
  using mobius::detail::fitting::Matrix;
  const Matrix a = Matrix::Random(1024, 1024);
  const std::clock_t start = std::clock();
  const Matrix ours = mobius::detail::fitting::product(a, a);
  const std::clock_t middle = std::clock();
  const Matrix theirs = a * a;
  const auto milliseconds = [](std::clock_t ticks) {
    return 1e3 * static_cast<double>(ticks) / CLOCKS_PER_SEC;
  };
  std::printf(
      "\nA product of 1,024 rows takes %.0f ms, and %.0f ms with Eigen; they differ by %.0e.\n",
      milliseconds(middle - start), milliseconds(std::clock() - middle),
      (ours - theirs).cwiseAbs().maxCoeff());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 2) {
    print_noise();
    print_growth();
    print_product_times();
    return 0;
  }
  const fs::path data = argv[1];
  const Study study{argc > 2 ? bench::Peers(argv[2]) : bench::Peers()};
  const std::uint64_t large_seeds = argc > 3 ? std::stoul(argv[3]) : 1;
  const std::vector<Subject> tables = read_subjects(data / "tables", ".f64");
  study.accuracy(tables, {256, 512}, study.seeds);
  study.values(tables);
  study.accuracy(read_subjects(data / "networks", ".mlp"), {1024, 2048}, large_seeds);
  study.accuracy(read_subjects(data / "spectra", ".terms", "tree-"), {1024}, large_seeds);
}
