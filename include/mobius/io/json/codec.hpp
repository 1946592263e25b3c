// How spectra, samples and results are laid out in JSON. docs/formats.md describes each field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <mobius/core/mask.hpp>
#include <mobius/core/result.hpp>
#include <mobius/core/samples.hpp>
#include <mobius/core/spectrum.hpp>
#include <mobius/io/json/document.hpp>

namespace mobius::detail {

/// Has `kind`, write(value, document) and read(root) for each type that can be saved.
template <class T>
struct Codec;

inline std::size_t read_n(const Field& root) {
  return static_cast<std::size_t>(root.at("n").count(limits::features));
}

inline std::vector<int> read_features(const Field& list, std::size_t n) {
  std::vector<int> features;
  features.reserve(list.size());
  for (std::size_t i = 0; i < list.size(); ++i) {
    const auto feature = static_cast<int>(list.item(i).count(limits::features));
    if (std::cmp_greater_equal(feature, n)) list.item(i).expected("below n = " + std::to_string(n));
    if (i > 0 && feature <= features.back()) list.fail("should ascend, with no feature twice");
    features.push_back(feature);
  }
  return features;
}

/// Character i of a mask's string is feature i.
inline Json write_masks(std::span<const Mask> masks, std::size_t n) {
  require_json_size(masks.size() * (n + 3), "the text to save");
  Json list = Json::array();
  for (const Mask& mask : masks) {
    std::string bits(mask.size(), '0');
    for_each_bit(mask.words(), [&](std::size_t i) { bits[i] = '1'; });
    list.push_back(std::move(bits));
  }
  return list;
}

inline Mask read_mask(const Field& field, std::size_t n) {
  const std::string_view bits = field.text();
  const auto refuse = [&] { field.expected(std::to_string(n) + " characters, each 0 or 1"); };
  if (bits.size() != n) refuse();
  Mask mask(n);
  mask.assign_words([&](std::size_t w) {
    std::uint64_t word = 0;
    std::size_t position = 0;
    for (const char bit : bits.substr(w * 64, 64)) {
      if ((bit | 1) != '1') refuse();
      word |= static_cast<std::uint64_t>(bit & 1) << position++;
    }
    return word;
  });
  return mask;
}

/// The enumerators up to `last`, by their to_string.
template <class Enum>
Enum read_choice(const Field& field, Enum last) {
  std::string choices;
  for (int i = 0; i <= static_cast<int>(last); ++i) {
    const std::string_view name = to_string(static_cast<Enum>(i));
    if (field.text() == name) return static_cast<Enum>(i);
    choices.append(i == 0 ? "one of " : ", ").append(name);
  }
  field.expected(choices);
}

template <>
struct Codec<Spectrum> {
  static constexpr const char* kind = "spectrum";

  static void write(const Spectrum& spectrum, Json& document) {
    document["n"] = spectrum.n();
    Json& terms = document["terms"] = Json::array();
    for (const Term& term : spectrum) {
      Json& pair = terms.emplace_back(Json::value_t::array);
      pair.push_back(term.features);
      pair.push_back(term.value);
    }
  }

  static Spectrum read(const Field& root) {
    Spectrum spectrum(read_n(root));
    const Field terms = root.at("terms");
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const Field term = terms.item(i);
      if (term.size() != 2) term.fail("should hold a list of features and a value");
      const std::vector<int> features = read_features(term.item(0), spectrum.n());
      const double value = term.item(1).number();
      if (spectrum.coefficient(features) != 0) term.fail("repeats the features of an earlier term");
      spectrum.add(features, value);
    }
    return spectrum;
  }
};

template <>
struct Codec<Samples> {
  static constexpr const char* kind = "samples";

  static void write(const Samples& samples, Json& document) {
    document["n"] = samples.n();
    document["masks"] = write_masks(samples.masks(), samples.n());
    document["values"] = Json::array_t(samples.values().begin(), samples.values().end());
  }

  static Samples read(const Field& root) {
    Samples samples(read_n(root));
    const Field masks = root.at("masks");
    const Field values = root.at("values");
    if (values.size() != masks.size()) {
      values.fail("has " + std::to_string(values.size()) + " entries for " +
                  std::to_string(masks.size()) + " masks");
    }
    for (std::size_t i = 0; i < masks.size(); ++i) {
      const double value = values.item(i).number();
      samples.add(read_mask(masks.item(i), samples.n()), value);
    }
    return samples;
  }
};

template <>
struct Codec<Result> {
  static constexpr const char* kind = "result";

  static void write(const Result& result, Json& document) {
    // Naming every member makes a new one a compile error here, rather than a silent loss.
    const auto& [spectrum, status, r2, queries, rounds, stop, method, tolerance, checks, noise,
                 replayed, constant, advice, unmeasured, shapley_error, banzhaf_error, miss_rate,
                 pair_error] = result;
    Codec<Spectrum>::write(spectrum, document);
    document["status"] = to_string(status);
    document["r2"] = any_number(r2);
    document["queries"] = queries;
    document["rounds"] = rounds;
    document["stop"] = to_string(stop);
    document["method"] = to_string(method);
    document["tolerance"] = any_number(tolerance);
    document["checks"] = checks;
    document["noise"] = any_number(noise);
    document["replayed"] = replayed;
    document["constant"] = constant;
    document["advice"] = advice;
    document["unmeasured"] = unmeasured;
    document["shapley_error"] = write_errors(shapley_error);
    document["banzhaf_error"] = write_errors(banzhaf_error);
    document["miss_rate"] = any_number(miss_rate);
    document["pair_error"] = write_errors(pair_error);
  }

  static Result read(const Field& root) {
    const std::size_t n = read_n(root);
    Result result;
    result.spectrum = Codec<Spectrum>::read(root);
    result.status = read_choice(root.at("status"), Status::approximate);
    result.r2 = root.at("r2").any_number();
    result.queries = root.at("queries").count();
    result.rounds = root.at("rounds").count();
    result.stop = read_choice(root.at("stop"), Stop::requested);
    result.method = read_choice(root.at("method"), Method::fit);
    result.tolerance = root.at("tolerance").any_number();
    result.checks = root.at("checks").count();
    result.noise = root.at("noise").any_number();
    result.replayed = root.at("replayed").count();
    result.constant = root.at("constant").flag();
    result.advice = root.at("advice").text();
    result.unmeasured = read_features(root.at("unmeasured"), n);
    result.shapley_error = read_errors(root.at("shapley_error"), n);
    result.banzhaf_error = read_errors(root.at("banzhaf_error"), n);
    if (root.has("pair_error"))
      result.pair_error = read_errors(root.at("pair_error"), count_pairs(n));
    // Older files lack it. Their checks were not counted for a bound, but a whole table is a proof.
    if (root.has("miss_rate")) {
      result.miss_rate = root.at("miss_rate").any_number();
    } else if (result.status == Status::exact && result.checks == 0) {
      result.miss_rate = 0;
    }
    return result;
  }

 private:
  static Json write_errors(const std::vector<double>& errors) {
    Json list = Json::array();
    for (const double error : errors) list.push_back(any_number(error));
    return list;
  }

  static std::vector<double> read_errors(const Field& list, std::size_t n) {
    if (list.size() != 0 && list.size() != n) list.fail("should have n entries or none");
    std::vector<double> errors(list.size());
    for (std::size_t i = 0; i < errors.size(); ++i) errors[i] = list.item(i).any_number();
    return errors;
  }
};

}  // namespace mobius::detail
