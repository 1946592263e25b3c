// Every method behind one name, so that a test can loop over them.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include <mobius/mobius.hpp>

namespace support {

using Function = std::function<double(const mobius::Mask&)>;

struct NamedMethod {
  std::string name;
  std::function<mobius::Result(const Function&, std::size_t, const mobius::Options&)> run;
};

template <class M>
NamedMethod named(std::string name, M method) {
  return {std::move(name),
          [method](const Function& f, std::size_t n, const mobius::Options& options) {
            return mobius::transform(f, n, method, options);
          }};
}

inline NamedMethod plain() {
  return {"plain", [](const Function& f, std::size_t n, const mobius::Options& options) {
            return mobius::transform(f, n, options);
          }};
}

/// The methods that promise an exact result for a sparse function.
inline std::vector<NamedMethod> exact_methods(std::size_t n, const mobius::Peeling& hints) {
  std::vector<NamedMethod> methods{plain(), named("Search", mobius::Search{}),
                                   named("Peeling", hints)};
  if (n <= 12) methods.push_back(named("Dense", mobius::Dense{}));
  return methods;
}

inline std::vector<NamedMethod> all_methods(std::size_t n, const mobius::Peeling& hints) {
  std::vector<NamedMethod> methods = exact_methods(n, hints);
  methods.push_back(named("Fit", mobius::Fit{}));
  return methods;
}

}  // namespace support
