// One HTTP request, through libcurl.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace hardwire {

struct HttpRequest {
  std::string url;
  std::string token;  // Sent as a bearer token.
  std::string user_agent;
  int timeout_s = 0;  // The longest that the server may send nothing.
  bool head_only = false;
  int64_t first_byte = 0;  // Asks for the body from this byte on.
  // Takes the pieces of a successful body, with the status. If unset, the response collects them.
  std::function<void(int status, std::string_view piece)> receive;
};

struct HttpResponse {
  int status = 0;
  std::string failure;       // Why there is no whole response; empty if there is one.
  bool interrupted = false;  // The connection failed, so a retry may succeed.
  std::string redirect;      // An absolute URL. It is not followed, so that the caller decides who gets the token.
  std::map<std::string, std::string> headers;  // Names are in lower case.
  std::string body;

  bool ok() const { return failure.empty() && status / 100 == 2; }
  std::string cause() const { return failure.empty() ? "HTTP status " + std::to_string(status) : failure; }
  std::string header(const std::string& name) const { return headers.contains(name) ? headers.at(name) : ""; }
};

HttpResponse send(const HttpRequest& request);

// Percent-encodes one part of a URL's path.
std::string url_escape(const std::string& text);

}  // namespace hardwire
