// Files that earlier releases wrote: they open whole, their plans decode and their journals resume.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <string>

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <mobius/json.hpp>
#include <mobius/mobius.hpp>
#include <mobius/peeling/design/sizing_v1.hpp>

#include "support/compare.hpp"
#include "support/methods.hpp"
#include "support/scratch.hpp"
#include "support/shared.hpp"

namespace {

namespace fs = std::filesystem;
using mobius::Mask;
using mobius::Result;
using mobius::Spectrum;

fs::path fixture(const std::string& name) {
  return fs::path(__FILE__).parent_path() / "0.1.0" / name;
}

Spectrum sparse(std::size_t n) {
  const auto k = static_cast<int>(n - 1);
  Spectrum f(n);
  f.add({}, 1.5);
  f.add({1}, -2);
  f.add({0, k}, 0.75);
  f.add({2, 3, k}, 4);
  return f;
}

double smooth(const Mask& mask) {
  double sum = 0;
  for (const int i : mask.features()) sum += (i % 3 == 0 ? -1.0 : 0.75) / (1 + i % 5);
  return sum / (1 + std::abs(sum));
}

/// Saving what was loaded gives back every value of the file.
template <class T>
void check_opens_whole(const fs::path& path) {
  CAPTURE(path);
  auto stored = nlohmann::json::parse(support::read_bytes(path));
  stored.erase("version");
  auto again =
      nlohmann::json::parse(mobius::json_text(mobius::load<T>(path), mobius::load_names(path)));
  for (const auto& change : nlohmann::json::diff(stored, again)) CHECK(change["op"] == "add");
}

void check_json_files(const fs::path& folder, Spectrum (*function)(std::size_t)) {
  check_opens_whole<Spectrum>(folder / "spectrum.json");
  check_opens_whole<Result>(folder / "result.json");
  check_opens_whole<mobius::Samples>(folder / "samples.json");
  for (const std::string method : {"dense", "peeling", "fit"}) {
    CAPTURE(method);
    const fs::path path = folder / ("plan-" + method + ".json");
    check_opens_whole<mobius::Plan>(path);
    const auto plan = mobius::load<mobius::Plan>(path);
    const Spectrum f = function(plan.n);
    mobius::Samples samples(plan.n);
    for (const Mask& mask : plan) samples.add(mask, f(mask));
    const Result result = mobius::decode(plan, samples);
    CHECK(support::compare(result.spectrum, f).within(1e-9));
    if (method != "fit") CHECK(result.status == mobius::Status::exact);
  }
}

/// Resumes a copy of the journal, which has `held` answers. They count against the budget.
Result resume(const fs::path& journal, std::int64_t held, const support::NamedMethod& method,
              const support::Function& f, std::int64_t budget) {
  // The probes, and the opening of a Search that now asks for other masks.
  constexpr std::int64_t overlap = 64;
  CAPTURE(journal, method.name, budget);
  const mobius::Samples before = mobius::read_journal(journal);
  CHECK(std::cmp_equal(before.size(), held));
  const support::Scratch scratch;
  support::write_bytes(scratch / "copy", support::read_bytes(journal));
  std::int64_t calls = 0;
  const auto counted = [&](const Mask& mask) { return ++calls, f(mask); };
  Result result = method.run(counted, before.n(), {.budget = budget, .journal = scratch / "copy"});
  CHECK(calls <= budget - held + overlap);
  CHECK(support::read_bytes(scratch / "copy").starts_with(support::read_bytes(journal)));
  return result;
}

}  // namespace

TEST_CASE("JSON files of 0.1.0 open whole, and their plans decode") {
  check_json_files(fixture(""), sparse);
  CHECK(mobius::load<Spectrum>(fixture("spectrum.json")) == sparse(66));
}

TEST_CASE("Journals of 0.1.0 resume, at their own budget and at a larger one") {
  const std::int64_t more = GENERATE(0, 100);
  const Result exact =
      resume(fixture("sparse.journal"), 339, support::plain(), sparse(66), 2000 + more);
  CHECK(exact.status == mobius::Status::exact);
  CHECK(exact.spectrum == sparse(66));
  CHECK(exact.replayed > 50);
  const support::NamedMethod fit = support::named("Fit", mobius::Fit{});
  CHECK(resume(fixture("fit.journal"), 120, fit, smooth, 120 + more).replayed == 120);
  CHECK(
      resume(fixture("interrupted.journal"), 200, support::plain(), smooth, 300 + more).replayed >=
      200);
}

TEST_CASE("The reference files of 0.1.0 open, decode and resume too") {
  const fs::path folder = support::data_or_skip("../released/20f9e83");
  const auto function = [](std::size_t n) {
    Spectrum f(n);
    f.add({}, 5);
    f.add({0}, 2);
    f.add({3}, -1);
    f.add({3, 7}, 3);
    f.add({1, 2, static_cast<int>(n - 1)}, 0.1);
    return f;
  };
  check_json_files(folder, function);
  CHECK(resume(folder / "sparse-70.journal", 348, support::plain(), function(70), 2000).status ==
        mobius::Status::exact);
  const auto curved = [f = function(30)](const Mask& mask) {
    return std::tanh(f(mask) - 5 - 0.3 * static_cast<double>(mask.count()) + 0.15 * 30);
  };
  for (const std::int64_t budget : {300, 400}) {
    CHECK(resume(folder / "smooth-30.journal", 300, support::plain(), curved, budget).replayed ==
          300);
  }
}

TEST_CASE("The designs of version 1 never change, since its plan files hold only the hints") {
  namespace smt = mobius::detail::smt;
  const auto digest = [](std::size_t n, const mobius::Peeling& hints,
                         const mobius::Options& options) {
    const smt::Design design(
        n, smt::v1::choose_layout(static_cast<std::int64_t>(n), hints, options.budget), options);
    smt::Design::Writer writer(design);
    Mask mask(n);
    std::uint64_t sum = 0;
    for (std::size_t i = 0; i < design.size(); ++i) {
      writer.write_next(mask);
      sum = mobius::detail::mix(sum + mobius::detail::fingerprint(mask.words()).low);
    }
    return sum;
  };
  CHECK(digest(70, {.sparsity = 30}, {}) == 0x481393f9fb80bbe1);
  CHECK(digest(200, {.sparsity = 100, .max_degree = 5, .distinct_values = true}, {.seed = 3}) ==
        0x7ec5f079c7c7859a);
  CHECK(digest(20, {.sparsity = 10, .max_degree = 2, .noise = 0.1}, {}) == 0x2146a1bc59eb19e6);
  CHECK(digest(90, {.max_degree = 9}, {.budget = 9000, .weighting = mobius::Weighting::shapley}) ==
        0x5dec099ef35dd0d4);
}
