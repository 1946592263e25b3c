// The two halves of a transform whose f is evaluated by another program.
#include <exception>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

#include <mobius/json.hpp>
#include <mobius/mobius.hpp>

int main(int argc, char** argv) try {
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.size() == 2 && words[0] == "write") {
    const mobius::Plan plan = mobius::plan(60, mobius::Peeling{.sparsity = 20, .max_degree = 3});
    mobius::save(words[1], plan);
    std::cout << "The plan has " << plan.size() << " masks.\n";
  } else if (words.size() == 3 && words[0] == "decode") {
    const auto plan = mobius::load<mobius::Plan>(words[1]);
    std::cout << mobius::decode(plan, mobius::load<mobius::Samples>(words[2])) << '\n';
  } else {
    throw std::invalid_argument("usage: plan write PLAN, or plan decode PLAN SAMPLES");
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
