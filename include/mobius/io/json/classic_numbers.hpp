// nlohmann/json converts numbers with strtod and the first byte of the locale's decimal point,
// which fails where that has several bytes, as in ps_AF.
#pragma once

#include <locale.h>  // NOLINT(modernize-deprecated-headers): <clocale> lacks POSIX's uselocale

#include <new>

namespace mobius::detail {

/// Gives this thread the C locale, for the life of the object.
class ClassicNumbers {
 public:
  ClassicNumbers() : classic_(::newlocale(LC_ALL_MASK, "C", nullptr)) {
    if (classic_ == nullptr) throw std::bad_alloc();
    before_ = ::uselocale(classic_);
  }
  ClassicNumbers(const ClassicNumbers&) = delete;
  ClassicNumbers& operator=(const ClassicNumbers&) = delete;
  ~ClassicNumbers() {
    ::uselocale(before_);
    ::freelocale(classic_);
  }

 private:
  ::locale_t classic_;
  ::locale_t before_ = nullptr;
};

}  // namespace mobius::detail
