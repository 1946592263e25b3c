// Interactions in the JSON of shapiq 1.6 to 1.8, for `shapiq.InteractionValues.load`.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>

#include <mobius/core/result.hpp>
#include <mobius/explain/interactions.hpp>
#include <mobius/io/json/document.hpp>
#include <mobius/io/write_file.hpp>

namespace mobius {
namespace detail {

/// Written as text, since a JSON object would sort its keys and take ten times the memory.
inline std::string shapiq_data(const Interactions& values) {
  std::string text;
  const auto add = [&](std::span<const int> features, double value) {
    if (!std::isfinite(value)) throw std::invalid_argument("mobius: a value is not finite");
    text += features.empty() ? "{\"Empty," : ",\"";
    for (const int i : features) text.append(std::to_string(i)).push_back(',');
    text.back() = '"';
    std::array<char, 32> digits{};
    char* const end = digits.data() + digits.size();
    text.append(":").append(
        digits.data(), std::to_chars(digits.data(), end, value, std::chars_format::scientific).ptr);
  };
  // shapiq's plots expect the empty set and every single feature, also where the value is 0.
  add({}, values.coefficient({}));
  for (int i = 0; std::cmp_less(i, values.n()); ++i) add({&i, 1}, values.coefficient({i}));
  for (const auto& [features, value] : values) {
    if (features.size() > 1) add(features, value);
  }
  return text + "}";
}

}  // namespace detail

/// `origin` is the result that the values come from: shapiq records whether they are estimates,
/// and the queries used. Without it they are marked exact.
inline std::string shapiq_json(const Interactions& values, const Result* origin = nullptr) {
  using detail::Json;
  // For this index, shapiq keeps the empty set's value as its baseline.
  const bool intercept = values.index() == Index::fbii;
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
  std::string text = document.dump();
  text.pop_back();  // the closing brace
  return text + ",\"data\":" + detail::shapiq_data(values) + "}\n";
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
