// Saves and loads a Spectrum, Result, Samples or Plan. What is loaded equals what was saved.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include <mobius/io/display.hpp>
#include <mobius/io/json/codec.hpp>
#include <mobius/io/json/document.hpp>
#include <mobius/io/write_file.hpp>

namespace mobius {

template <class T>
concept Savable = requires { detail::Codec<T>::kind; };

namespace detail {

inline FeatureNames read_names(const Field& root) {
  if (!root.has("names")) return {};
  const Field list = root.at("names");
  if (list.size() != read_n(root)) list.fail("should have n entries");
  FeatureNames names(list.size());
  for (std::size_t i = 0; i < names.size(); ++i) names[i] = list.item(i).text();
  return names;
}

}  // namespace detail

/// What `save` writes.
template <Savable T>
std::string json_text(const T& value, const FeatureNames& names = {}) {
  detail::Json document;
  const std::string format = std::string("mobius.") + detail::Codec<T>::kind;
  document["format"] = format;
  document["version"] = detail::json_version(format);
  detail::Codec<T>::write(value, document);
  detail::require_one_each("names", names.size(), document["n"].get<std::size_t>());
  if (!names.empty()) document["names"] = names;
  return detail::dump(document);
}

template <Savable T>
T parse_json(std::string_view text) {
  return detail::read_document(text, "the text", detail::Codec<T>::kind, detail::Codec<T>::read);
}

/// If this fails, a file that was at `path` is left as it was.
template <Savable T>
void save(const std::filesystem::path& path, const T& value, const FeatureNames& names = {}) {
  write_file(path, json_text(value, names));
}

/// For instance load<Result>("run.json"). Throws FileError, naming the cause.
template <Savable T>
T load(const std::filesystem::path& path) {
  return detail::read_document(detail::read_json_text(path), path.string(), detail::Codec<T>::kind,
                               detail::Codec<T>::read);
}

/// The names that were saved with any of the types; empty if none were.
inline FeatureNames load_names(const std::filesystem::path& path) {
  return detail::read_document(detail::read_json_text(path), path.string(), "", detail::read_names);
}

}  // namespace mobius
