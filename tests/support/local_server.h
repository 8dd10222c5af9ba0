// An HTTP server on the loopback address, for as long as it is in scope.
#pragma once

#include <httplib.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

namespace hardwire::testing {

class LocalServer {
 public:
  using Handler = httplib::Server::Handler;

  explicit LocalServer(const Handler& handler) : LocalServer(handler, "http", std::make_unique<httplib::Server>()) {}

  // Over TLS, with these PEM files.
  LocalServer(const Handler& handler, const std::string& certificate, const std::string& key)
      : LocalServer(handler, "https", std::make_unique<httplib::SSLServer>(certificate.c_str(), key.c_str())) {}

  ~LocalServer() {
    server_->stop();
    thread_.join();
  }

  const std::string& url() const { return url_; }

 private:
  LocalServer(const Handler& handler, const std::string& scheme, std::unique_ptr<httplib::Server> server)
      : server_(std::move(server)) {
    server_->new_task_queue = [] { return new httplib::ThreadPool(1); };
    server_->set_tcp_nodelay(true).Get(".*", handler);
    const int port = server_->bind_to_any_port("127.0.0.1");
    if (port < 0) throw std::runtime_error("cannot serve on 127.0.0.1");
    url_ = scheme + "://127.0.0.1:" + std::to_string(port);
    thread_ = std::thread([this] { server_->listen_after_bind(); });
    while (!server_->is_running()) std::this_thread::yield();
  }

  std::unique_ptr<httplib::Server> server_;
  std::string url_;
  std::thread thread_;
};

}  // namespace hardwire::testing
