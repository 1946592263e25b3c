// Reads a model's input rows from a CSV file with a header.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <arrow/array.h>
#include <arrow/compute/cast.h>
#include <arrow/csv/api.h>
#include <arrow/io/file.h>
#include <arrow/table.h>

#include "column.hpp"

namespace example {

inline std::shared_ptr<arrow::Table> read_csv(const std::string& path,
                                              const arrow::csv::ConvertOptions& convert) {
  const auto checked = [&](const auto& result) {
    if (!result.ok()) throw std::runtime_error(path + ": " + result.status().message());
    return *result;
  };
  const auto reader = checked(arrow::csv::TableReader::Make(
      arrow::io::default_io_context(), checked(arrow::io::ReadableFile::Open(path)),
      arrow::csv::ReadOptions::Defaults(), arrow::csv::ParseOptions::Defaults(), convert));
  return checked(checked(reader->Read())->CombineChunks());
}

inline std::vector<std::string> read_header(const std::string& path) {
  return read_csv(path, arrow::csv::ConvertOptions::Defaults())->ColumnNames();
}

inline constexpr float missing_value = std::numeric_limits<float>::quiet_NaN();

template <class Label, class Cell>
float code_of(const std::vector<Label>& labels, const Cell& cell) {
  const auto found = std::find(labels.begin(), labels.end(), cell);
  if (found != labels.end()) return static_cast<float>(found - labels.begin());
  std::ostringstream message;
  message << "the model was not trained on the category " << cell;
  throw std::runtime_error(message.str());
}

/// A column's cells as the model takes them.
inline std::vector<float> encode(const arrow::Array& cells, const Column& column, float missing) {
  std::vector<float> values;
  if (!column.words.empty()) {
    for (const auto word : static_cast<const arrow::StringArray&>(cells)) {
      values.push_back(word->empty() ? missing_value : code_of(column.words, *word));
    }
    return values;
  }
  const auto numbers =
      arrow::compute::Cast(cells, arrow::float64(), arrow::compute::CastOptions::Unsafe());
  if (!numbers.ok()) throw std::runtime_error(numbers.status().message());
  for (const auto number : static_cast<const arrow::DoubleArray&>(**numbers)) {
    float value = static_cast<float>(number.value_or(missing_value));
    if (!std::isnan(value) && !column.numbers.empty()) value = code_of(column.numbers, *number);
    if (column.categorical && value < 0) value = missing_value;  // pandas' code for an empty cell
    values.push_back(value == missing ? missing_value : value);
  }
  return values;
}

/// These columns of every row. True and False become 1 and 0. An empty cell, or one that equals
/// `missing`, becomes NaN, which is XGBoost's missing value.
inline std::vector<std::vector<float>> read_rows(const std::string& path,
                                                 const std::vector<Column>& columns,
                                                 float missing) {
  auto convert = arrow::csv::ConvertOptions::Defaults();
  for (const Column& column : columns) {
    convert.include_columns.push_back(column.name);
    if (!column.words.empty()) convert.column_types[column.name] = arrow::utf8();
  }
  const auto table = read_csv(path, convert);
  if (table->num_rows() == 0) throw std::runtime_error(path + " has no rows below its header");

  std::vector<std::vector<float>> rows(table->num_rows());
  for (const Column& column : columns) {
    try {
      const auto values = encode(*table->GetColumnByName(column.name)->chunk(0), column, missing);
      for (std::size_t i = 0; i < rows.size(); ++i) rows[i].push_back(values[i]);
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(path + ", column \"" + column.name + "\": " + error.what());
    }
  }
  return rows;
}

}  // namespace example
