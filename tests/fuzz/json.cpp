// Any bytes as a JSON file: a FileError, or a value that survives a second round trip.
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <mobius/json.hpp>

namespace {

template <class T>
void read_as(std::string_view text) {
  T value;
  try {
    value = mobius::parse_json<T>(text);
  } catch (const mobius::FileError& error) {
    const std::string message = error.what();
    if (mobius::detail::shortened(message, 1000) != message) std::abort();  // unsafe to print
    return;
  }
  const std::string saved = mobius::json_text(value);
  if (mobius::json_text(mobius::parse_json<T>(saved)) != saved) std::abort();
}

/// Chance never finds a valid file, so the input is also spliced into one.
template <class T>
void read_spliced(const T& value, std::string_view input) {
  static const std::string valid = mobius::json_text(value);
  const auto byte = [&](std::size_t i) { return std::size_t{static_cast<std::uint8_t>(input[i])}; };
  std::string text = valid;
  read_as<T>(text.replace((byte(0) + 256 * byte(1)) % text.size(), byte(2) % 32, input.substr(3)));
  read_as<T>(input);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 4) return 0;
  const std::string input(data, data + size - 1);
  mobius::Spectrum spectrum(3);
  spectrum.add({}, 1);
  spectrum.add({0, 2}, -0.5);
  mobius::Samples samples(3);
  samples.add(mobius::Mask(3).set(1), 2.5);
  const std::uint8_t kind = data[size - 1] % 4;
  if (kind == 0) read_spliced(spectrum, input);
  if (kind == 1) read_spliced(samples, input);
  if (kind == 2) {
    read_spliced(
        mobius::Result{.spectrum = spectrum, .unmeasured = {1}, .shapley_error = {1, 2, 3}}, input);
  }
  if (kind == 3) {
    const std::vector masks{mobius::Mask(3)};
    const mobius::peeling::Group group({3, {{0, 2}}}, {3, {{1}, {0, 1}}});
    const auto design =
        std::make_shared<mobius::detail::smt::Design>(3, 2, 0, masks, std::vector{group});
    read_spliced(mobius::Plan{3, mobius::Peeling{.sparsity = 2}, {.budget = 9}, masks, design},
                 input);
  }
  return 0;
}
