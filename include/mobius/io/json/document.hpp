// Reads and writes the envelope of a JSON file, and reads its fields with messages that say where.
#pragma once

#include <cerrno>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <limits>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include <nlohmann/json.hpp>

#include <mobius/core/errors.hpp>
#include <mobius/io/json/classic_numbers.hpp>
#include <mobius/io/text.hpp>

namespace mobius {

namespace limits {
inline constexpr std::int64_t json_bytes = std::int64_t{1} << 30;
}

namespace detail {

using Json = nlohmann::json;

/// The version that is written for a format. Every earlier one is read.
inline std::int64_t json_version(std::string_view format) {
  return format == "mobius.plan" ? 2 : 1;
}

/// What is wrong with a file. Its name is added where the reading began.
[[noreturn]] inline void throw_damaged(const std::string& cause) {
  throw std::invalid_argument(cause);
}

/// Text from a file, made safe to put in a message.
inline std::string excerpt(std::string_view text) {
  constexpr double most_ems = 140;
  return shortened(text, most_ems);
}

/// JSON has no words for the numbers that are not finite, so they are written as strings.
inline Json any_number(double value) {
  if (std::isfinite(value)) return value;
  if (std::isnan(value)) return "NaN";
  return value > 0 ? "Infinity" : "-Infinity";
}

/// A value, and the way to it from the top of its document. It must not outlive its parent.
class Field {
 public:
  explicit Field(const Json& root) : value_(&root) {}

  [[nodiscard]] bool has(const char* key) const { return value_->contains(key); }
  [[nodiscard]] bool is_null() const { return value_->is_null(); }

  Field at(const char* key) const {
    if (!value_->is_object()) expected("an object");
    const auto found = value_->find(key);
    if (found == value_->end()) Field(*value_, this, key, 0).fail("is missing");
    return {*found, this, key, 0};
  }

  /// For index < size().
  Field item(std::size_t index) const { return {(*value_)[index], this, nullptr, index}; }

  [[nodiscard]] std::size_t size() const {
    if (!value_->is_array()) expected("a list");
    return value_->size();
  }

  [[nodiscard]] const std::string& text() const {
    if (!value_->is_string()) expected("a string");
    return value_->get_ref<const std::string&>();
  }

  [[nodiscard]] bool flag() const {
    if (!value_->is_boolean()) expected("true or false");
    return value_->get<bool>();
  }

  [[nodiscard]] std::int64_t count(
      std::int64_t most = std::numeric_limits<std::int64_t>::max()) const {
    if (!value_->is_number_unsigned() || std::cmp_greater(value_->get<std::uint64_t>(), most)) {
      expected("a whole number from 0 to " + std::to_string(most));
    }
    return value_->get<std::int64_t>();
  }

  [[nodiscard]] double number() const {
    if (!value_->is_number()) expected("a finite number");
    return value_->get<double>();
  }

  [[nodiscard]] double any_number() const {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    for (const double value : {std::numeric_limits<double>::quiet_NaN(), infinity, -infinity}) {
      if (*value_ == detail::any_number(value)) return value;
    }
    return number();
  }

  [[noreturn]] void fail(const std::string& fault) const { throw_damaged(path() + " " + fault); }

  [[noreturn]] void expected(const std::string& what) const {
    fail("should be " + what + ", not " +
         (value_->is_structured() ? std::string("this ") + value_->type_name()
                                  : excerpt(value_->dump())));
  }

 private:
  Field(const Json& value, const Field* parent, const char* key, std::size_t index)
      : value_(&value), parent_(parent), key_(key), index_(index) {}

  [[nodiscard]] std::string path() const {
    if (parent_ == nullptr) return "";
    const std::string above = parent_->path();
    if (key_ == nullptr) return above + "[" + std::to_string(index_) + "]";
    return above.empty() ? key_ : above + "." + key_;
  }

  const Json* value_;
  const Field* parent_ = nullptr;
  const char* key_ = nullptr;
  std::size_t index_ = 0;
};

inline void require_json_size(std::uintmax_t bytes, const std::string& name) {
  if (std::cmp_less_equal(bytes, limits::json_bytes)) return;
  throw FileError("mobius: " + name + " has " + std::to_string(bytes) +
                  " bytes; the limit for JSON is " + std::to_string(limits::json_bytes));
}

/// Invalid UTF-8 in a name becomes U+FFFD, so that it cannot cost anyone a result.
inline std::string dump(const Json& document) {
  std::string text = document.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n";
  require_json_size(text.size(), "the text to save");
  return text;
}

inline std::string read_json_text(const std::filesystem::path& path) {
  const std::string failure = "mobius: cannot read " + path.string() + ": ";
  std::error_code error;
  if (!std::filesystem::is_regular_file(path, error)) {
    throw FileError(failure + (error ? error.message() : "it is not a regular file"));
  }
  const std::uintmax_t size = std::filesystem::file_size(path);
  require_json_size(size, path.string());
  std::string text(size, '\0');
  if (!std::ifstream(path, std::ios::binary).read(text.data(), std::ssize(text))) {
    throw FileError(failure + std::generic_category().message(errno));
  }
  return text;
}

/// Nested brackets take a hundred times their size in memory, so they are counted beforehand.
inline void require_shallow(std::string_view text) {
  constexpr std::int64_t deepest = 64;  // our own files reach 4
  std::int64_t depth = 0;
  bool in_string = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '\\') ++i;
    if (c == '"') in_string = !in_string;
    if (in_string) continue;
    if (c == ']' || c == '}') --depth;
    if ((c == '[' || c == '{') && ++depth > deepest) {
      throw_damaged("it is nested too deeply, so it is not a mobius file");
    }
  }
}

inline Json parse_document(std::string_view text) {
  // The parser takes a zero byte for the end, and would pass over what follows.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw_damaged("byte " + std::to_string(zero) + " is 0, so it is damaged or not UTF-8 text");
  }
  require_shallow(text);
  const ClassicNumbers classic;
  try {
    return Json::parse(text);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    throw_damaged("it is not valid JSON (" + excerpt(message.substr(message.find(' ') + 1)) + ")");
  }
}

/// `kind` is "spectrum" and so on, or empty for any.
inline void require_envelope(const Field& root, std::string_view kind) {
  constexpr std::string_view prefix = "mobius.";
  if (!root.has("format")) throw_damaged("it has no \"format\", so it is not a mobius file");
  const std::string format = root.at("format").text();
  if (!format.starts_with(prefix)) {
    throw_damaged("its format is \"" + excerpt(format) + "\", so it is not a mobius file");
  }
  const std::int64_t version = root.at("version").count();
  const std::int64_t newest = json_version(format);
  if (version < 1 || version > newest) {
    throw_damaged("it has version " + std::to_string(version) +
                  ", and this mobius writes version " + std::to_string(newest) +
                  (version > newest ? "; use a newer mobius" : ""));
  }
  if (!kind.empty() && format.substr(prefix.size()) != kind) {
    throw_damaged("it holds a " + excerpt(format) + ", not a mobius." + std::string(kind));
  }
}

/// Returns read(root). Whatever is wrong with the text becomes a FileError that names its source.
template <class Read>
auto read_document(std::string_view text, const std::string& source, std::string_view kind,
                   Read read) {
  require_json_size(text.size(), source);
  try {
    const Json document = parse_document(text);
    const Field root(document);
    require_envelope(root, kind);
    return read(root);
  } catch (const std::invalid_argument& error) {
    constexpr std::string_view prefix = "mobius: ";
    std::string_view cause = error.what();
    if (cause.starts_with(prefix)) cause.remove_prefix(prefix.size());
    throw FileError("mobius: cannot load " + source + ": " + std::string(cause));
  }
}

}  // namespace detail
}  // namespace mobius
