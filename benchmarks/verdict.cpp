// How often a result that is called exact is not, on functions that hide part of themselves.
//
//     verdict [search|plain] [functions of each kind] [budget] [data folder]
//
// With a data folder it also takes the tree models in its *.jsonl files.
#include <array>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <mobius/mobius.hpp>

#include "support/leaves_file.hpp"
#include "support/methods.hpp"
#include "support/models.hpp"
#include "support/verdicts.hpp"

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  const support::NamedMethod method = argc > 1 && arguments[0] == "plain"
                                          ? support::plain()
                                          : support::named("Search", mobius::Search{});
  const std::uint64_t functions = argc > 2 ? std::stoull(arguments[1]) : 400;
  const std::int64_t budget = argc > 3 ? std::stoll(arguments[2]) : 20'000;
  const auto run = [&](const support::Model& model, std::uint64_t seed) {
    return method.run(model.f, model.n, {.budget = budget, .seed = seed});
  };

  support::Verdicts::print_header();
  support::Verdicts all;
  for (const support::Family& family : support::families) {
    support::Verdicts verdicts;
    for (std::uint64_t seed = 0; seed < functions; ++seed) {
      support::Random random(seed, family.name.size());
      const support::Model model =
          family.draw(support::pick(random, std::array{16U, 20U, 30U, 60U, 150U}), random);
      verdicts.add(model, run(model, seed));
    }
    verdicts.print(family.name);
    all.add(verdicts);
  }
  all.print("all");
  if (argc <= 4) return 0;
  for (const std::filesystem::path& path : support::files(arguments[3], ".jsonl")) {
    support::Verdicts verdicts;
    for (const support::Model& model : support::read_leaves(path))
      verdicts.add(model, run(model, 1));
    verdicts.print(path.stem().string());
  }
}
