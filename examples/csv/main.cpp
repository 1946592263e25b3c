// Finds which factors of an experiment act together, from measurements that already exist.
#include <exception>
#include <filesystem>
#include <iostream>
#include <stdexcept>
#include <string>

#include <mobius/mobius.hpp>

#include "read_measurements.hpp"

namespace {

constexpr const char* usage = R"(usage: csv [options] [file]
The file is UTF-8 text: a header, then one row for each measurement, with a 0 or 1 for each factor.
Without a file, a made-up growth experiment is read.
  --value NAME      the column of the measured value (default: the last)
  --ignore NAME     a column that is no factor, such as a sample number; may be repeated
  --delimiter CHAR  between cells, such as ';' or tab (default: ',')
  --decimal CHAR    in numbers (default: '.')
  --skip COUNT      lines above the header
)";

struct Arguments {
  std::string path = (std::filesystem::path(__FILE__).parent_path() / "growth.csv").string();
  example::CsvLayout layout;
};

Arguments parse(int argc, char** argv) {
  Arguments arguments;
  for (int i = 1; i < argc; ++i) {
    const std::string word = argv[i];
    if (!word.starts_with("--")) {
      arguments.path = word;
      continue;
    }
    const std::string value = ++i < argc ? argv[i] : "";
    if (value.empty()) throw std::invalid_argument(word + " needs a value; see --help");
    if (word == "--value") {
      arguments.layout.value_column = value;
    } else if (word == "--ignore") {
      arguments.layout.ignored.insert(value);
    } else if (word == "--delimiter") {
      arguments.layout.delimiter = value == "tab" ? '\t' : value[0];
    } else if (word == "--decimal") {
      arguments.layout.decimal_point = value[0];
    } else if (word == "--skip" && value.find_first_not_of("0123456789") == std::string::npos) {
      arguments.layout.title_lines = std::stoi(value);
    } else {
      throw std::invalid_argument("cannot use " + word + "; see --help");
    }
  }
  return arguments;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc == 2 && std::string(argv[1]) == "--help") {
    std::cout << usage;
    return 0;
  }
  try {
    const Arguments arguments = parse(argc, argv);
    const auto [names, value_name, samples] =
        example::read_measurements(arguments.path, arguments.layout);
    const mobius::Result result = mobius::fit(samples, {.max_terms = 12});
    std::cout << mobius::summary(result, {.names = names, .title = "What explains " + value_name})
              << '\n';
  } catch (const std::exception& error) {
    std::cerr << "csv: " << error.what() << "\n";
    return 1;
  }
}
