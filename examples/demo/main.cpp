// Explains one prediction of a boosted-tree model, from its answers alone.
// usage: demo [row]
#include <cmath>
#include <cstddef>
#include <exception>
#include <iomanip>
#include <iostream>
#include <stdexcept>

#include <mobius/mobius.hpp>

#include "common/arguments.hpp"
#include "common/interrupt.hpp"
#include "demo/model.hpp"

namespace {

double percent(double log_odds) {
  return 100 / (1 + std::exp(-log_odds));
}

void explain(const demo::Model& model, std::size_t row) {
  std::cout << std::setprecision(3) << model.trees.size()
            << " boosted trees, trained on the Wisconsin breast cancer data, give tumour " << row
            << "\n(in truth " << (model.malignant[row] ? "malignant" : "benign") << ") a "
            << percent(model(model.rows[row]))
            << "% chance of being malignant, and the median tumour "
            << percent(model(model.baseline)) << "%. Why?\n"
            << "f is the model's log-odds, with each absent measurement set to its median.\n\n";

  const mobius::Result result =
      mobius::transform(model.masked(row), model.names.size(), mobius::Search{},
                        {.progress = example::bar_until_interrupt()});

  std::cout << mobius::summary(result, {.names = model.names}) << "\n\n"
            << "Shapley values, which share each term equally among its features:\n"
            << mobius::table(mobius::shapley(result.spectrum), {.names = model.names, .count = 8});
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc > 2) throw std::invalid_argument("usage: ./dev demo [row]");
  const demo::Model model = demo::load_model();
  explain(model, argc > 1 ? example::parse_index("the row", argv[1], model.rows.size()) : 0);
} catch (const std::exception& error) {
  std::cerr << "demo: " << error.what() << '\n';
  return 1;
}
