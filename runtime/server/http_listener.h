// cpp-httplib's server, with a thread for each connection, one request to a connection, and bounds on that request.
#pragma once

#include <httplib.h>

#include <cstddef>
#include <string>

#include "runtime/server/connections.h"

namespace hardwire {

class HttpListener : public httplib::Server {
 public:
  // A request must arrive within `max_request_s`. This class limits a body as sent; handlers limit it as decoded.
  HttpListener(int max_connections, size_t max_body_bytes, double max_request_s);
  ~HttpListener() override;

  // Returns the port, or -1 on failure. With `port` 0, the system chooses a free port.
  int open(const std::string& host, int port);

  Connections& connections() { return connections_; }

 private:
  bool process_and_close_socket(int socket) override;
  void answer(Connection& connection);

  Connections connections_;
  size_t max_body_bytes_;
  double max_request_s_;
};

}  // namespace hardwire
