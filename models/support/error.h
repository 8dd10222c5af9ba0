// The errors that a user can act on. Any other exception is an internal error.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace hardwire {

// The message names the file and line or the setting, the value found and the limit. The hint says what to try.
class Error : public std::runtime_error {
 public:
  explicit Error(const std::string& message, std::string hint = {})
      : std::runtime_error(message), hint_(std::move(hint)) {}
  const std::string& hint() const { return hint_; }

 private:
  std::string hint_;
};

// Bad input or usage: exit status 2.
class InputError : public Error {
  using Error::Error;
};

// The design breaks a physical limit: exit status 3.
class DoesNotFit : public Error {
  using Error::Error;
};

}  // namespace hardwire
