// How a plan is laid out in JSON: its masks, and all that `decode` needs to know about them.
// It lies outside io/ because it knows the methods.
#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <system_error>
#include <utility>
#include <variant>
#include <vector>

#include <mobius/io/json/codec.hpp>
#include <mobius/peeling/design/design.hpp>
#include <mobius/plan.hpp>

namespace mobius::detail {

template <>
struct Codec<Plan> {
  static constexpr const char* kind = "plan";

  static void write(const Plan& plan, Json& document) {
    document["n"] = plan.n;
    document["masks"] = write_masks(plan.masks, plan.n);
    std::visit(
        [&](const auto& method) {
          document["method"]["name"] = to_string(name_of(method));
          write_fields(method, document["method"]);
        },
        plan.method);
    write_fields(plan.options, document["options"]);
    if (plan.options.checks) document["options"]["checks"] = *plan.options.checks;
    if (plan.design) document["design"] = write_design(*plan.design);
  }

  static Plan read(const Field& root) {
    Plan plan{.n = read_n(root)};
    const Field method = root.at("method");
    const Field name = method.at("name");
    switch (read_choice(name, Method::fit)) {
      case Method::dense:
        break;
      case Method::peeling:
        smt::validate(plan.method.emplace<Peeling>(read_fields<Peeling>(method)));
        break;
      case Method::fit:
        validate(plan.method.emplace<Fit>(read_fields<Fit>(method)));
        break;
      default:
        name.expected("Dense, Peeling or Fit");
    }
    const Field options = root.at("options");
    plan.options = read_fields<Options>(options);
    if (options.has("checks")) assign(options.at("checks"), plan.options.checks);
    validate(plan.options);
    plan.masks = read_masks(root.at("masks"), plan.n);
    if (root.has("design")) plan.design = read_design(root.at("design"), plan);
    return plan;
  }

 private:
  static std::vector<Mask> read_masks(const Field& list, std::size_t n) {
    std::vector<Mask> masks(list.size());
    for (std::size_t i = 0; i < masks.size(); ++i) masks[i] = read_mask(list.item(i), n);
    return masks;
  }

  static Json write_matrix(const peeling::TestMatrix& matrix) {
    Json rows = Json::array();
    for (std::size_t p = 0; p < matrix.rows(); ++p) {
      rows.push_back(Json::array_t(matrix.row(p).begin(), matrix.row(p).end()));
    }
    return rows;
  }

  static peeling::TestMatrix read_matrix(const Field& list, std::size_t n) {
    std::vector<std::vector<int>> rows(list.size());
    for (std::size_t p = 0; p < rows.size(); ++p) rows[p] = read_features(list.item(p), n);
    return {n, std::move(rows)};
  }

  static Json write_design(const smt::Design& design) {
    Json groups = Json::array();
    for (const peeling::Group& group : design.groups()) {
      groups.push_back(
          {{"aliasing", write_matrix(group.aliasing())}, {"delays", write_matrix(group.delays())}});
    }
    return {{"sparsity", design.sparsity()},
            {"small_sizes", design.small_degree() + 1},
            {"scoring", write_masks(design.scoring(), design.n())},
            {"groups", std::move(groups)}};
  }

  /// A design takes memory in proportion to n, which only the plan's masks vouch for.
  static std::shared_ptr<const smt::Design> read_design(const Field& design, const Plan& plan) {
    const auto n = static_cast<std::int64_t>(plan.n);
    const Field sizes = design.at("small_sizes");
    const std::int64_t small_degree = sizes.count(n + 1) - 1;
    if (std::cmp_greater(smt::count_small_masks(n, small_degree), plan.size())) {
      sizes.fail("calls for more masks than the plan has");
    }
    const Field list = design.at("groups");
    if (list.size() > plan.size()) list.fail("has more entries than the plan has masks");
    std::vector<peeling::Group> groups;
    for (std::size_t c = 0; c < list.size(); ++c) {
      const Field group = list.item(c);
      peeling::TestMatrix aliasing = read_matrix(group.at("aliasing"), plan.n);
      groups.emplace_back(std::move(aliasing), read_matrix(group.at("delays"), plan.n));
    }
    return std::make_shared<const smt::Design>(plan.n, design.at("sparsity").count(), small_degree,
                                               read_masks(design.at("scoring"), plan.n),
                                               std::move(groups));
  }

  static Method name_of(const Dense&) { return Method::dense; }
  static Method name_of(const Peeling&) { return Method::peeling; }
  static Method name_of(const Fit&) { return Method::fit; }

  /// Naming every member makes a new one a compile error here, rather than a silent loss.
  template <class T, class Visit>
  static void for_each_field(T& object, Visit visit) {
    if constexpr (std::same_as<T, Peeling>) {
      auto& [sparsity, max_degree, distinct_values, noise, bits, groups, delays] = object;
      visit("sparsity", sparsity);
      visit("max_degree", max_degree);
      visit("distinct_values", distinct_values);
      visit("noise", noise);
      visit("bits", bits);
      visit("groups", groups);
      visit("delays", delays);
    } else if constexpr (std::same_as<T, Fit>) {
      auto& [max_terms, adaptive] = object;
      visit("max_terms", max_terms);
      visit("adaptive", adaptive);
    } else if constexpr (std::same_as<T, Options>) {
      visit("budget", object.budget);
      visit("seed", object.seed);
      visit("weighting", object.weighting);
      visit("tolerance", object.tolerance);
    }
  }

  template <class T>
  static void write_fields(T object, Json& fields) {
    for_each_field(object,
                   [&](const char* key, const auto& value) { fields[key] = encode(value); });
  }

  template <class T>
  static T read_fields(const Field& fields) {
    T object;
    for_each_field(object, [&](const char* key, auto& value) { assign(fields.at(key), value); });
    return object;
  }

  static Json encode(Weighting value) {
    return value == Weighting::shapley ? "shapley" : "uniform";
  }
  /// A string, because many readers of JSON would round 64 bits to a double.
  static Json encode(std::uint64_t seed) { return std::to_string(seed); }
  template <class T>
  static Json encode(const T& value) {
    return value;
  }
  template <class T>
  static Json encode(const std::optional<T>& value) {
    return value ? Json(*value) : Json();
  }

  static void assign(const Field& field, bool& value) { value = field.flag(); }
  static void assign(const Field& field, double& value) { value = field.number(); }
  static void assign(const Field& field, std::int64_t& value) { value = field.count(); }
  static void assign(const Field& field, std::uint64_t& seed) {
    const std::string& digits = field.text();
    const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), seed);
    if (error != std::errc() || end != digits.data() + digits.size())
      field.expected("the decimal digits of 64 bits");
  }
  static void assign(const Field& field, Weighting& value) {
    if (field.text() != "uniform" && field.text() != "shapley")
      field.expected("uniform or shapley");
    value = field.text() == "shapley" ? Weighting::shapley : Weighting::uniform;
  }
  template <class T>
  static void assign(const Field& field, std::optional<T>& value) {
    if (!field.is_null()) assign(field, value.emplace());
  }
};

}  // namespace mobius::detail
