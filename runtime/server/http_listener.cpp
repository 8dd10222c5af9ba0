#include "runtime/server/http_listener.h"

#include <fmt/core.h>
#include <netdb.h>
#include <poll.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string_view>
#include <utility>

namespace hardwire {
namespace {

constexpr size_t kMaxHeadBytes = 65'536;  // The request line and the headers.
constexpr size_t kMaxFraming = 8;         // Bytes sent for each byte of the body: a one-byte HTTP chunk takes six.
constexpr size_t kLargestBodiesHeld = 32;
constexpr int kIdleTimeoutMs = 5000;

// Accepted sockets come straight to process_and_close_socket(), which gives each its thread.
class NoQueue : public httplib::TaskQueue {
 public:
  explicit NoQueue(Connections& connections) : connections_(connections) {}
  void enqueue(std::function<void()> task) override { task(); }
  void shutdown() override { connections_.finish(); }

 private:
  Connections& connections_;
};

// The library's own stream would read a request of any length, for any time.
class BoundedStream : public httplib::Stream {
 public:
  BoundedStream(Connection& connection, double max_request_s)
      : connection_(connection), max_request_s_(max_request_s) {}

  // From here on, a read past `bytes` ends the request with `refusal`.
  void allow(size_t bytes, ApiError refusal) {
    bytes_left_ = bytes;
    too_large_ = std::move(refusal);
  }

  socket_t socket() const override { return connection_.socket(); }
  bool is_readable() const override { return !unread_.empty() || connection_.wait_for(POLLIN, kIdleTimeoutMs); }
  bool is_writable() const override { return connection_.wait_for(POLLOUT, kIdleTimeoutMs); }
  void get_remote_ip_and_port(std::string& ip, int& port) const override { find_address(getpeername, ip, port); }
  void get_local_ip_and_port(std::string& ip, int& port) const override { find_address(getsockname, ip, port); }

  ssize_t read(char* data, size_t size) override {
    if (bytes_left_ == 0) connection_.read_error = too_large_;
    if (unread_.empty() && !connection_.read_error) receive();
    if (connection_.read_error) return 0;
    size = unread_.copy(data, std::min(size, bytes_left_));
    unread_.remove_prefix(size);
    bytes_left_ -= size;
    return static_cast<ssize_t>(size);
  }

  ssize_t write(const char* data, size_t size) override {
    for (size_t done = 0; done < size;) {
      if (!is_writable()) return -1;
      const ssize_t sent = send(socket(), data + done, size - done, MSG_NOSIGNAL | MSG_DONTWAIT);
      if (sent < 0 && errno != EAGAIN) return -1;
      done += std::max<ssize_t>(sent, 0);
    }
    return static_cast<ssize_t>(size);
  }

  // Closing on a body that was refused unread would reset the connection, and the client could lose the refusal.
  void drain() {
    shutdown(socket(), SHUT_WR);
    const Stopwatch linger;
    while (1e3 * linger.seconds() < kIdleTimeoutMs && connection_.wait_for(POLLIN, 200)) {
      if (recv(socket(), buffer_.data(), buffer_.size(), 0) <= 0) break;
    }
  }

 private:
  void receive() {
    if (connection_.watch.seconds() > max_request_s_ || !is_readable()) {
      const std::string message = fmt::format("a request must arrive within {} s, with no pause of {} s",
                                              max_request_s_, kIdleTimeoutMs / 1000);
      connection_.read_error = ApiError(408, message, "request_timeout");
      return;
    }
    const ssize_t received = recv(socket(), buffer_.data(), buffer_.size(), 0);
    unread_ = {buffer_.data(), static_cast<size_t>(std::max<ssize_t>(received, 0))};
  }

  void find_address(int (*ask)(int, sockaddr*, socklen_t*), std::string& ip, int& port) const {
    sockaddr_storage storage{};
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    socklen_t size = sizeof storage;
    std::array<char, NI_MAXHOST> host{}, service{};
    if (ask(socket(), address, &size) != 0 || getnameinfo(address, size, host.data(), host.size(), service.data(),
                                                          service.size(), NI_NUMERICHOST | NI_NUMERICSERV) != 0) {
      return;
    }
    ip = host.data();
    port = std::stoi(service.data());
  }

  Connection& connection_;
  double max_request_s_;
  size_t bytes_left_ = 0;
  std::optional<ApiError> too_large_;
  std::array<char, 16'384> buffer_{};
  std::string_view unread_;
};

}  // namespace

HttpListener::HttpListener(int max_connections, size_t max_body_bytes, double max_request_s)
    : connections_(max_connections, kLargestBodiesHeld * max_body_bytes),
      max_body_bytes_(max_body_bytes),
      max_request_s_(max_request_s) {
  new_task_queue = [this] { return new NoQueue(connections_); };
  set_tcp_nodelay(true);
  // The library's default, SO_REUSEPORT, would silently share the port with another server.
  set_socket_options([](int socket) {
    const int on = 1;
    setsockopt(socket, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  });
}

HttpListener::~HttpListener() {
  if (svr_sock_ != INVALID_SOCKET) close(svr_sock_);
}

int HttpListener::open(const std::string& host, int port) {
  if (port == 0) {
    port = bind_to_any_port(host);
  } else if (!bind_to_port(host, port)) {
    port = -1;
  }
  if (port >= 0) ::listen(svr_sock_, SOMAXCONN);  // The library's backlog of 5 makes a burst of clients wait seconds.
  return port;
}

bool HttpListener::process_and_close_socket(int socket) {
  connections_.serve(socket, [this](Connection& connection) { answer(connection); });
  return true;
}

void HttpListener::answer(Connection& connection) {
  BoundedStream stream(connection, max_request_s_);
  stream.allow(kMaxHeadBytes, {431, fmt::format("the request line and headers are larger than {} bytes", kMaxHeadBytes),
                               "headers_too_large"});
  bool closed = false;
  process_request(stream, true, closed, [&](httplib::Request& request) {
    const size_t bytes = kMaxFraming * max_body_bytes_;
    stream.allow(bytes, {413, fmt::format("the body is larger than {} bytes as sent", bytes), "body_too_large"});
    request.headers.erase("Accept-Encoding");
    request.ranges.clear();
  });
  stream.drain();
}

}  // namespace hardwire
