// cpp-httplib's server, with one request to a connection, bounds on that request, and a way for a handler to see that
// its client has left.
#pragma once

#include <httplib.h>

#include <cstddef>
#include <optional>
#include <string>

#include "models/support/progress.h"
#include "runtime/server/api_error.h"

namespace hardwire {

struct HttpConnection {
  int socket = -1;
  Stopwatch watch;
  std::optional<ApiError> cut_off;  // Why the rest of the request was not read.
  std::string note;                 // For the log.

  bool client_left() const;
};

class HttpListener : public httplib::Server {
 public:
  // The one that the calling thread serves.
  static HttpConnection& connection();

  // A request must arrive within `max_request_s`. Handlers bound the body as decoded; this bounds it as sent.
  HttpListener(int threads, size_t max_body_bytes, double max_request_s);
  ~HttpListener() override;

  // Returns the port, which the system chooses for 0, or -1.
  int open(const std::string& host, int port);

 private:
  bool process_and_close_socket(int socket) override;

  size_t max_body_bytes_;
  double max_request_s_;
};

}  // namespace hardwire
