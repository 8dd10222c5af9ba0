// A server's open connections. Each has a thread of its own, so a slow client delays only itself. When connections or
// the memory for bodies run out, the oldest connection that is waiting for its client is closed to make room.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <string>
#include <thread>

#include "models/support/progress.h"
#include "runtime/server/api_error.h"

namespace hardwire {

// Returns `wanted`, or less if the limit on open files requires it.
int connections_allowed(int wanted);

class Connection {
 public:
  explicit Connection(int socket) : socket_(socket) {}

  // The connection that the calling thread serves.
  static Connection& current();

  int socket() const { return socket_; }
  bool client_left() const;

  // Whether the socket becomes ready for poll()'s `events` in time. The server may drop the connection during the wait.
  bool wait_for(short events, int timeout_ms);

  const Stopwatch watch;
  std::optional<ApiError> read_error;  // Why the rest of the request was not read.
  std::string log_note;                // Ends the request's line in the log.

 private:
  friend class Connections;

  const int socket_;
  std::atomic<short> awaited_ = 0;  // The events of wait_for(), while it waits.
  bool dropped_ = false;
  size_t charged_bytes_ = 0;
  std::jthread thread_;
};

class Connections {
 public:
  // Bodies share `shared_body_bytes`. The first 64 KiB of each are free, so an ordinary request never competes for
  // memory.
  Connections(int max_connections, size_t shared_body_bytes)
      : max_connections_(max_connections), bytes_left_(shared_body_bytes) {}

  // Calls `answer` on a new thread, and then closes the socket. Waits only if no connection can be dropped.
  void serve(int socket, const std::function<void(Connection&)>& answer);

  // Accounts for a body that has grown to `bytes`, until its connection closes. False if there is no room.
  bool hold_body(Connection& connection, size_t bytes);

  // Drops the connections whose requests have not arrived, and waits for the others.
  void finish();

  int count() const;

 private:
  using List = std::list<Connection>;

  bool start(int socket, const std::function<void(Connection&)>& answer);
  void close(List::iterator connection);
  bool drop_oldest(size_t least_charged_bytes);
  void drop(Connection& connection);

  const int max_connections_;
  mutable std::mutex mutex_;  // Guards the members below, and each connection's private members.
  std::condition_variable one_closed_;
  size_t bytes_left_;
  List open_, closed_;  // Oldest first. A closed connection stays listed until its thread is joined.
};

}  // namespace hardwire
