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
#include <arrow/compute/cast.h>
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
  std::string value_name;
  mobius::Samples samples;
};

template <class T>
T value_or_throw(arrow::Result<T> result) {
  if (!result.ok())
    throw std::runtime_error(result.status().message() +
                             "; the file must be CSV in UTF-8, or see --delimiter and --skip");
  return std::move(result).ValueUnsafe();
}

inline std::shared_ptr<arrow::Table> read_table(const std::string& path, const CsvLayout& layout) {
  arrow::csv::ReadOptions read;
  read.use_threads = false;  // errors then name their row
  read.skip_rows = layout.title_lines;
  arrow::csv::ParseOptions parse;
  parse.delimiter = layout.delimiter;
  parse.newlines_in_values = true;
  auto convert = arrow::csv::ConvertOptions::Defaults();
  convert.null_values = {""};
  convert.decimal_point = layout.decimal_point;
  const auto reader = value_or_throw(arrow::csv::TableReader::Make(
      arrow::io::default_io_context(), value_or_throw(arrow::io::ReadableFile::Open(path)), read,
      parse, convert));
  return value_or_throw(value_or_throw(reader->Read())->CombineChunks());
}

/// The columns to use, with the measured value last.
inline std::vector<std::string> choose_columns(const arrow::Table& table, const CsvLayout& layout) {
  if (table.num_rows() == 0) throw std::runtime_error("there are no rows below the header");
  arrow::util::InitializeUTF8();
  std::vector<std::string> names;
  for (int c = 0; c < table.num_columns(); ++c) {
    const std::string name = table.field(c)->name();
    const std::string column = "column " + std::to_string(c + 1);
    const bool blank = name.empty() && table.column(c)->null_count() == table.num_rows();
    if (blank || layout.ignored.contains(name)) continue;
    if (!arrow::util::ValidateUTF8(name))
      throw std::runtime_error("the header is not UTF-8; save the file as CSV UTF-8");
    if (name.empty())
      throw std::runtime_error(column + " has no name in the header; name it, or see --skip");
    if (name == "0" || name == "1") {
      throw std::runtime_error("the first row holds numbers; add a header that names the columns");
    }
    if (std::count(names.begin(), names.end(), name) > 0) {
      throw std::runtime_error("two columns are named \"" + name + "\"; rename one");
    }
    names.push_back(name);
  }
  if (names.size() < 2)
    throw std::runtime_error("the header has fewer than two columns; see --delimiter and --skip");
  if (!layout.value_column.empty()) {
    const auto value = std::find(names.begin(), names.end(), layout.value_column);
    if (value == names.end()) {
      throw std::runtime_error("no column is named \"" + layout.value_column + "\"");
    }
    std::rotate(value, value + 1, names.end());
  }
  return names;
}

/// A column as numbers. TRUE and FALSE count as 1 and 0.
inline std::shared_ptr<arrow::DoubleArray> numbers_of(const arrow::Table& table,
                                                      const std::string& name) {
  const auto numbers =
      arrow::compute::Cast(*table.GetColumnByName(name)->chunk(0), arrow::float64());
  if (!numbers.ok()) {
    throw std::runtime_error("under \"" + name + "\": " + numbers.status().message() +
                             "; mend that cell, or see --ignore and --decimal");
  }
  return std::static_pointer_cast<arrow::DoubleArray>(*numbers);
}

inline Measurements read_measurements(const std::string& path, const CsvLayout& layout) {
  const std::shared_ptr<arrow::Table> table = read_table(path, layout);
  std::vector<std::string> names = choose_columns(*table, layout);
  std::vector<std::shared_ptr<arrow::DoubleArray>> columns;
  columns.reserve(names.size());
  for (const std::string& name : names) columns.push_back(numbers_of(*table, name));

  const std::size_t n = names.size() - 1;
  mobius::Samples samples(n);
  for (std::int64_t row = 0; row < table->num_rows(); ++row) {
    const auto is_empty = [row](const auto& column) { return column->IsNull(row); };
    if (std::all_of(columns.begin(), columns.end(), is_empty)) continue;
    const auto cell = [&](std::size_t c) {
      const std::string place =
          "data row " + std::to_string(row + 1) + " under \"" + names[c] + '"';
      if (is_empty(columns[c]))
        throw std::runtime_error(place + " is empty; fill it or delete the row");
      const double value = columns[c]->Value(row);
      if (!std::isfinite(value)) throw std::runtime_error(place + " is not a finite number");
      if (c < n && value != 0 && value != 1) {
        throw std::runtime_error(place + " is neither 0 nor 1; see --value and --ignore");
      }
      return value;
    };
    mobius::Mask mask(n);
    for (std::size_t c = 0; c < n; ++c) mask.set(c, cell(c) == 1);
    samples.add(std::move(mask), cell(n));
  }
  if (samples.empty()) throw std::runtime_error("every row below the header is empty");
  std::string value_name = std::move(names.back());
  names.pop_back();
  return {std::move(names), std::move(value_name), std::move(samples)};
}

}  // namespace example
