#include "runtime/server/connections.h"

#include <poll.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <system_error>
#include <utility>

namespace hardwire {
namespace {

constexpr rlim_t kReservedFiles = 32;  // The standard streams, the listening socket and the chip's files.
constexpr size_t kFreeBodyBytes = 65'536;
constexpr std::chrono::milliseconds kPollInterval(10);  // No signal is sent when a connection begins to wait.

thread_local Connection* served = nullptr;

bool becomes_ready(int socket, short events, int timeout_ms) {
  pollfd watched{.fd = socket, .events = events};
  int ready = 0;
  do {
    ready = poll(&watched, 1, timeout_ms);
  } while (ready < 0 && errno == EINTR);
  return ready > 0;
}

}  // namespace

int connections_allowed(int wanted) {
  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  return static_cast<int>(std::min<rlim_t>(wanted, files.rlim_cur - std::min(kReservedFiles, files.rlim_cur / 2)));
}

Connection& Connection::current() { return *served; }

bool Connection::client_left() const { return becomes_ready(socket_, POLLRDHUP, 0); }

bool Connection::wait_for(short events, int timeout_ms) {
  if (becomes_ready(socket_, events, 0)) return true;
  awaited_ = events;
  const bool ready = becomes_ready(socket_, events, timeout_ms);
  awaited_ = 0;
  return ready;
}

void Connections::serve(int socket, const std::function<void(Connection&)>& answer) {
  std::unique_lock lock(mutex_);
  while (std::ssize(open_) >= max_connections_ || !start(socket, answer)) {
    if (std::ranges::none_of(open_, &Connection::dropped_)) drop_oldest(0);
    one_closed_.wait_for(lock, kPollInterval);
    closed_.clear();
  }
  closed_.clear();
}

// Returns false if the system cannot start another thread.
bool Connections::start(int socket, const std::function<void(Connection&)>& answer) {
  const auto connection = open_.emplace(open_.end(), socket);
  try {
    connection->thread_ = std::jthread([this, connection, answer] {
      answer(*(served = &*connection));
      close(connection);
    });
  } catch (const std::system_error&) {
    open_.pop_back();
    return false;
  }
  return true;
}

// Under the lock, so that drop() never meets a descriptor that has been reused.
void Connections::close(List::iterator connection) {
  const std::lock_guard lock(mutex_);
  ::close(connection->socket_);
  bytes_left_ += connection->charged_bytes_;
  closed_.splice(closed_.end(), open_, connection);
  one_closed_.notify_one();
}

bool Connections::hold_body(Connection& connection, size_t bytes) {
  if (bytes <= kFreeBodyBytes) return true;
  const std::lock_guard lock(mutex_);
  const size_t more = bytes - kFreeBodyBytes - connection.charged_bytes_;
  while (!connection.dropped_ && more > bytes_left_) {
    if (!drop_oldest(1)) return false;
  }
  if (connection.dropped_) return false;
  bytes_left_ -= more;
  connection.charged_bytes_ += more;
  return true;
}

bool Connections::drop_oldest(size_t least_charged_bytes) {
  const auto oldest = std::ranges::find_if(open_, [&](const Connection& connection) {
    return connection.awaited_ != 0 && connection.charged_bytes_ >= least_charged_bytes;
  });
  if (oldest != open_.end()) drop(*oldest);
  return oldest != open_.end();
}

// After the shutdown, the connection's thread wakes, fails to read or write, and closes the socket.
void Connections::drop(Connection& connection) {
  connection.dropped_ = true;
  bytes_left_ += std::exchange(connection.charged_bytes_, 0);
  shutdown(connection.socket_, SHUT_RDWR);
}

void Connections::finish() {
  std::unique_lock lock(mutex_);
  while (!open_.empty()) {
    for (Connection& connection : open_) {
      if (connection.awaited_ == POLLIN) drop(connection);
    }
    one_closed_.wait_for(lock, kPollInterval);
  }
  closed_.clear();
}

int Connections::count() const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(open_.size());
}

}  // namespace hardwire
