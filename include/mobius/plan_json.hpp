// How a plan is laid out in JSON: its masks, and all that `decode` needs to run its method again.
// It lies outside io/ because it knows the methods.
#pragma once

#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <system_error>
#include <variant>

#include <mobius/io/json/codec.hpp>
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
    plan.options = read_fields<Options>(root.at("options"));
    validate(plan.options);
    const Field masks = root.at("masks");
    for (std::size_t i = 0; i < masks.size(); ++i)
      plan.masks.push_back(read_mask(masks.item(i), plan.n));
    return plan;
  }

 private:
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
