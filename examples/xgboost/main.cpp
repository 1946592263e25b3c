// Explains one prediction of your own XGBoost model, asking it for batches of rows.
#include <getopt.h>

#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <iostream>
#include <optional>
#include <set>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <nlohmann/json.hpp>

#include <mobius/mobius.hpp>

#include "booster.hpp"
#include "common/arguments.hpp"
#include "common/interrupt.hpp"
#include "read_rows.hpp"

namespace {

constexpr const char* usage = R"(usage: ./dev example xgboost <model> <rows.csv> [options]

Explains the model's margin (log-odds, for a classifier) on one row. The file has a header; a model
that knows its feature names picks its columns by name. Empty cells are missing values, and
categorical columns hold the labels that the model was trained on.

  --row <i>            the row to explain, from 0 (default 0)
  --background <csv>   the rows that absent features are averaged over (default: all of rows.csv)
  --output <k>         the class or target, from 0; needed if the model has several
  --budget <queries>   the most masks to ask for; each costs one prediction a background row
  --missing <number>   the `missing` that the model was trained with; its file does not record it
  --codes              categorical columns hold the model's codes 0, 1, ... in place of labels
  --json               print the status, the queries and the Shapley values as JSON
)";

struct Arguments {
  std::string model;
  std::string rows;
  std::string row = "0";
  std::optional<std::string> background;
  std::optional<std::string> output;
  std::optional<std::int64_t> budget;
  float missing = example::missing_value;
  bool codes = false;
  bool json = false;
  bool help = false;
};

float parse_number(const std::string& what, std::string_view text) {
  float number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error == std::errc{} && end == text.data() + text.size()) return number;
  throw std::invalid_argument(what + " must be a number, not \"" + std::string(text) + "\"");
}

Arguments parse_arguments(int argc, char** argv) {
  constexpr std::array<option, 9> options{{{"row", required_argument, nullptr, 'r'},
                                           {"background", required_argument, nullptr, 'g'},
                                           {"output", required_argument, nullptr, 'o'},
                                           {"budget", required_argument, nullptr, 'b'},
                                           {"missing", required_argument, nullptr, 'm'},
                                           {"codes", no_argument, nullptr, 'c'},
                                           {"json", no_argument, nullptr, 'j'},
                                           {"help", no_argument, nullptr, 'h'},
                                           {}}};
  Arguments arguments;
  for (int key = 0; (key = getopt_long(argc, argv, "h", options.data(), nullptr)) != -1;) {
    switch (key) {
      case 'r':
        arguments.row = optarg;
        break;
      case 'g':
        arguments.background = optarg;
        break;
      case 'o':
        arguments.output = optarg;
        break;
      case 'b':
        arguments.budget = example::parse_index("--budget", optarg, mobius::limits::queries + 1);
        break;
      case 'm':
        arguments.missing = parse_number("--missing", optarg);
        break;
      case 'c':
        arguments.codes = true;
        break;
      case 'j':
        arguments.json = true;
        break;
      case 'h':
        arguments.help = true;
        return arguments;
      default:
        throw std::invalid_argument(usage);
    }
  }
  if (argc - optind != 2) throw std::invalid_argument(usage);
  arguments.model = argv[optind];
  arguments.rows = argv[optind + 1];
  return arguments;
}

std::vector<std::string> feature_names(const example::Booster& booster, const std::string& path) {
  if (!booster.names().empty()) return booster.names();
  std::vector<std::string> names = example::read_header(path);
  if (names.size() != booster.n() || std::set(names.begin(), names.end()).size() != names.size()) {
    throw std::invalid_argument("the model has no feature names, so " + path + " must hold its " +
                                std::to_string(booster.n()) +
                                " features and nothing else, in order, under distinct names");
  }
  return names;
}

std::vector<example::Column> columns_to_read(std::vector<example::Column> columns, bool codes) {
  for (example::Column& column : columns) {
    if (codes) {
      column = {.name = column.name, .categorical = column.categorical};
    } else if (column.categorical && column.numbers.empty() && column.words.empty()) {
      throw std::invalid_argument("the column \"" + column.name +
                                  "\" is categorical, and the model does not record its labels; "
                                  "write its codes (pandas: .cat.codes) and pass --codes");
    }
  }
  return columns;
}

void explain(const Arguments& arguments) {
  const example::Booster booster(arguments.model);
  const std::vector<std::string> names = feature_names(booster, arguments.rows);
  const auto columns = columns_to_read(booster.columns(names), arguments.codes);
  const auto read = [&](const std::string& path) {
    return example::read_rows(path, columns, arguments.missing);
  };
  const auto rows = read(arguments.rows);
  const auto& row = rows[example::parse_index("--row", arguments.row, rows.size())];

  const std::size_t outputs = booster.margins(row).size();
  if (outputs > 1 && !arguments.output) {
    throw std::invalid_argument("the model has " + std::to_string(outputs) +
                                " classes or targets; choose one with --output");
  }
  const auto output = example::parse_index("--output", arguments.output.value_or("0"), outputs);

  const auto predict = [&](std::span<const float> batch, std::span<double> out) {
    const std::span<const float> margins = booster.margins(batch);
    for (std::size_t i = 0; i < out.size(); ++i) out[i] = margins[i * outputs + output];
  };
  const auto f = mobius::background_masker(
      predict, row, arguments.background ? read(*arguments.background) : rows,
      {.max_inputs = 4096});
  const mobius::Result result =
      mobius::transform(f, f.n(), mobius::Search{},
                        {.budget = arguments.budget, .progress = example::bar_until_interrupt()});

  const std::vector<double> shapley = mobius::shapley(result.spectrum);
  if (arguments.json) {
    std::cout << nlohmann::json{{"status", to_string(result.status)},
                                {"terms", result.spectrum.size()},
                                {"queries", result.queries},
                                {"shapley", shapley}}
              << '\n';
  } else {
    std::cout << mobius::summary(result, {.names = names}) << "\n\nShapley values:\n"
              << mobius::table(shapley, {.names = names});
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Arguments arguments = parse_arguments(argc, argv);
  if (arguments.help) {
    std::cout << usage;
  } else {
    explain(arguments);
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
