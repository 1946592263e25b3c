// Reads a table of 0/1 columns and one measured value, through Apache Arrow's CSV reader.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include <arrow/array.h>
#include <arrow/csv/api.h>
#include <arrow/io/file.h>
#include <arrow/table.h>
#include <arrow/util/utf8.h>

#include <mobius/core/samples.hpp>

namespace example {

struct CsvLayout {
  std::string value_column;  ///< the last one if empty
  std::set<std::string> ignored;
  char delimiter = ',';
  char decimal_point = '.';
  int title_lines = 0;
};

struct Measurements {
  std::vector<std::string> names;
  mobius::Samples samples;
};

template <class T>
T value_or_throw(arrow::Result<T> result) {
  if (!result.ok()) throw std::runtime_error(result.status().message());
  return std::move(result).ValueUnsafe();
}

inline std::shared_ptr<arrow::Table> read_table(const std::string& path, const CsvLayout& layout,
                                                arrow::csv::ConvertOptions convert) {
  arrow::csv::ReadOptions read;
  read.use_threads = false;  // errors then name their row
  read.skip_rows = layout.title_lines;
  arrow::csv::ParseOptions parse;
  parse.delimiter = layout.delimiter;
  parse.newlines_in_values = true;
  convert.decimal_point = layout.decimal_point;
  const auto reader = value_or_throw(arrow::csv::TableReader::Make(
      arrow::io::default_io_context(), value_or_throw(arrow::io::ReadableFile::Open(path)), read,
      parse, convert));
  return value_or_throw(value_or_throw(reader->Read())->CombineChunks());
}

/// The columns to use, with the measured value last.
inline std::vector<std::string> choose_columns(const arrow::Table& table, const CsvLayout& layout) {
  arrow::util::InitializeUTF8();
  std::vector<std::string> names;
  for (int c = 0; c < table.num_columns(); ++c) {
    const std::string name = table.field(c)->name();
    const std::string column = "column " + std::to_string(c + 1);
    const bool blank = name.empty() && table.column(c)->null_count() == table.num_rows();
    if (blank || layout.ignored.contains(name)) continue;
    if (!arrow::util::ValidateUTF8(name)) throw std::runtime_error("the header is not UTF-8");
    if (name.empty()) throw std::runtime_error(column + " has no name in the header");
    if (name == "0" || name == "1") {
      throw std::runtime_error("the first row holds numbers; add a header that names the columns");
    }
    if (std::count(names.begin(), names.end(), name) > 0) {
      throw std::runtime_error(column + " repeats the name \"" + name + "\"");
    }
    names.push_back(name);
  }
  if (names.size() < 2) throw std::runtime_error("the header has fewer than two columns");
  if (!layout.value_column.empty()) {
    const auto value = std::find(names.begin(), names.end(), layout.value_column);
    if (value == names.end()) {
      throw std::runtime_error("no column is named \"" + layout.value_column + "\"");
    }
    std::rotate(value, value + 1, names.end());
  }
  return names;
}

inline Measurements read_measurements(const std::string& path, const CsvLayout& layout) {
  auto convert = arrow::csv::ConvertOptions::Defaults();
  convert.null_values = {""};
  std::vector<std::string> names = choose_columns(*read_table(path, layout, convert), layout);
  const int n = static_cast<int>(names.size()) - 1;
  convert.include_columns = names;
  for (const std::string& name : names) convert.column_types[name] = arrow::boolean();
  convert.column_types[names.back()] = arrow::float64();
  for (const char* zeros : {"0", "00"}) {
    convert.true_values.push_back(std::string("1") + layout.decimal_point + zeros);
    convert.false_values.push_back(std::string("0") + layout.decimal_point + zeros);
  }
  const std::shared_ptr<arrow::Table> table = read_table(path, layout, convert);

  mobius::Samples samples(names.size() - 1);
  for (std::int64_t row = 0; row < table->num_rows(); ++row) {
    const auto is_empty = [row](const auto& column) { return column->chunk(0)->IsNull(row); };
    const auto& columns = table->columns();
    if (std::all_of(columns.begin(), columns.end(), is_empty)) continue;
    const auto fault = [&](std::ptrdiff_t c, const char* what) {
      return std::runtime_error("data row " + std::to_string(row + 1) + " has " + what +
                                " under \"" + names[c] + "\"; mend it or delete the row");
    };
    if (const auto empty = std::find_if(columns.begin(), columns.end(), is_empty);
        empty != columns.end()) {
      throw fault(empty - columns.begin(), "an empty cell");
    }
    mobius::Mask mask(samples.n());
    for (int c = 0; c < n; ++c) {
      mask.set(c, static_cast<const arrow::BooleanArray&>(*columns[c]->chunk(0)).Value(row));
    }
    const double value = static_cast<const arrow::DoubleArray&>(*columns[n]->chunk(0)).Value(row);
    if (!std::isfinite(value)) throw fault(n, "no finite number");
    samples.add(std::move(mask), value);
  }
  if (samples.empty()) throw std::runtime_error("there are no rows below the header");
  names.pop_back();
  return {std::move(names), std::move(samples)};
}

}  // namespace example
