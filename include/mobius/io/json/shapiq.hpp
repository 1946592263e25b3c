// Interactions in the JSON of shapiq 1.6, for `shapiq.InteractionValues.load`.
#pragma once

#include <cmath>
#include <cstddef>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <utility>

#include <mobius/core/result.hpp>
#include <mobius/explain/interactions.hpp>
#include <mobius/io/json/document.hpp>
#include <mobius/io/write_file.hpp>

namespace mobius {

/// `origin` is the result that the values come from: shapiq records whether they are estimates,
/// and the queries used. Without it they are marked exact.
inline std::string shapiq_json(const Interactions& values, const Result* origin = nullptr) {
  using detail::Json;
  // shapiq's plots expect every single feature, so those of value 0 are written too.
  Json data{{"Empty", 0.0}};
  for (std::size_t i = 0; i < values.n(); ++i) data[std::to_string(i)] = 0.0;
  for (const auto& [features, value] : values) {
    if (!std::isfinite(value)) throw std::invalid_argument("mobius: a value is not finite");
    std::string key = features.empty() ? "Empty" : "";
    for (const int i : features) key += (key.empty() ? "" : ",") + std::to_string(i);
    data[key] = value;
  }
  // For these two, shapiq keeps the empty set's value as its baseline.
  const bool intercept = values.index() == Index::fbii || values.index() == Index::fourier;
  const bool estimated = origin != nullptr && origin->status != Status::exact;
  Json document{{"object_name", "InteractionValues"},
                {"data_type", "interaction_values"},
                {"version", "1.6.0"},
                {"created_from", "mobius"},
                {"description", nullptr},
                {"parameters", Json::object()}};
  document["metadata"] = {
      {"n_players", values.n()},
      {"index", to_string(values.index())},
      {"max_order", values.max_order()},
      {"min_order", 0},
      {"estimated", estimated},
      {"estimation_budget", estimated ? Json(origin->queries) : Json()},
      {"baseline_value", intercept ? values.coefficient({}) : values.baseline()}};
  document["data"] = std::move(data);
  return detail::dump(document);
}

/// shapiq wants the name to end in ".json".
inline void save_shapiq(const std::filesystem::path& path, const Interactions& values) {
  write_file(path, shapiq_json(values));
}

inline void save_shapiq(const std::filesystem::path& path, const Interactions& values,
                        const Result& origin) {
  write_file(path, shapiq_json(values, &origin));
}

}  // namespace mobius
