// Bad arguments throw std::invalid_argument. Everything else that the library throws is here.
#pragma once

#include <stdexcept>

namespace mobius {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// f returned NaN or infinity, left an answer unwritten, or gave values too large to subtract.
class AnswerError : public Error {
 public:
  using Error::Error;
};

/// A file could not be read or written, or is not what it should be.
class FileError : public Error {
 public:
  using Error::Error;
};

}  // namespace mobius
