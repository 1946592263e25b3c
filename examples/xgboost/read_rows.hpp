// Reads a model's input rows from a CSV file with a header.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include <arrow/array.h>
#include <arrow/csv/api.h>
#include <arrow/io/file.h>
#include <arrow/table.h>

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

/// The named columns of every row. An empty cell becomes NaN, which is XGBoost's missing value.
inline std::vector<std::vector<float>> read_rows(const std::string& path,
                                                 const std::vector<std::string>& names) {
  auto convert = arrow::csv::ConvertOptions::Defaults();
  convert.include_columns = names;
  for (const std::string& name : names) convert.column_types[name] = arrow::float32();
  const auto table = read_csv(path, convert);
  if (table->num_rows() == 0) throw std::runtime_error(path + " has no rows below its header");

  std::vector<std::vector<float>> rows(table->num_rows());
  for (const auto& column : table->columns()) {
    const auto& cells = static_cast<const arrow::FloatArray&>(*column->chunk(0));
    for (std::int64_t i = 0; i < cells.length(); ++i) {
      rows[i].push_back(cells[i].value_or(std::numeric_limits<float>::quiet_NaN()));
    }
  }
  return rows;
}

}  // namespace example
