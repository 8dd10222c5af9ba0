// An error that is sent to the client, with the fields of OpenAI's error object.
#pragma once

#include <stdexcept>
#include <string>
#include <utility>

namespace hardwire {

struct ApiError : std::runtime_error {
  ApiError(int http_status, const std::string& message, std::string error_code = {}, std::string parameter = {})
      : std::runtime_error(message), status(http_status), code(std::move(error_code)), param(std::move(parameter)) {}

  int status;
  std::string code, param;
};

}  // namespace hardwire
