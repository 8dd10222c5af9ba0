#include "tools/sweep/pool.h"

#include <fmt/core.h>
#include <poll.h>

#include <algorithm>

#include "models/support/error.h"
#include "models/support/parallel.h"
#include "models/support/progress.h"

namespace hardwire::sweep {
namespace {

// The tag of the messages with which a rank joins and leaves. Any other tag is the number of one of a rank's workers.
constexpr int kControlTag = 32'767;

// MPI has no descriptor to wait on, so it is polled, at intervals that stay small compared with the time waited.
timespec pause_after(double waited_s) { return {0, static_cast<long>(std::clamp(waited_s / 16, 100e-6, 20e-3) * 1e9)}; }

}  // namespace

Pool::Pool(int jobs, const Work& work, const std::string& digest) {
  const bool alone = launched_ranks() <= 1;
  if (jobs == 0) jobs = alone ? usable_cores() : 1;
  for (int worker = 0; worker < jobs; ++worker) {
    workers_.emplace_back(work);
    worker_ids_.push_back({0, worker});
  }
  first_worker_ = {0};
  if (alone) return;
  ranks_ = join_ranks();
  if (leads()) {
    meet_ranks(digest);
  } else {
    ranks_->send({0, kControlTag, fmt::format("{} {}", jobs, digest)});
  }
}

Pool::~Pool() {
  if (ranks_ && leads()) dismiss_ranks();
}

void Pool::meet_ranks(const std::string& digest) {
  std::vector<std::string> hellos(launched_ranks());
  for (size_t heard = 1; heard < hellos.size(); ++heard) {
    Ranks::Message hello = await();
    hellos[hello.rank] = std::move(hello.text);
  }
  for (int rank = 1; rank < std::ssize(hellos); ++rank) {
    if (!hellos[rank].ends_with(" " + digest)) {
      dismiss_ranks();
      throw InputError(fmt::format("rank {} has another sweep file, architecture, model or build than rank 0", rank),
                       "the same files and program on every node");
    }
    first_worker_.push_back(worker_ids_.size());
    for (int worker = 0; worker < std::stoi(hellos[rank]); ++worker) worker_ids_.push_back({rank, worker});
  }
}

void Pool::dismiss_ranks() {
  workers_.clear();
  for (int rank = 1; rank < launched_ranks(); ++rank) ranks_->send({rank, kControlTag, ""});
  // After an error, records may still be on their way.
  for (int left = launched_ranks() - 1; left > 0;) left -= await().tag == kControlTag ? 1 : 0;
}

void Pool::serve() {
  try {
    for (Ranks::Message message = await(); message.tag != kControlTag; message = await()) {
      if (message.rank == 0) {
        workers_[message.tag].start(message.text);
      } else {
        ranks_->send({0, message.tag, std::move(message.text)});
      }
    }
  } catch (const Error&) {
    ranks_->abandon();  // The first rank is waiting for this one.
    throw;
  }
  ranks_->send({0, kControlTag, ""});
}

void Pool::run(size_t count, const std::function<std::string(size_t)>& task, const std::function<bool(size_t)>& follows,
               double timeout_s, const std::function<void(size_t, const Record&)>& done) {
  std::vector<size_t> running(worker_ids_.size(), count);
  size_t given = 0;  // The first task that no worker has, or is to have.
  const auto start = [&](size_t place) {
    if (const size_t next = running[place] + 1; next < count && follows(next)) {
      running[place] = next;
    } else if (given < count) {
      running[place] = given++;
      while (given < count && follows(given)) ++given;
    } else {
      return;
    }
    const auto [rank, worker] = worker_ids_[place];
    std::string request = Worker::request(task(running[place]), timeout_s);
    if (rank == 0) {
      workers_[worker].start(request);
    } else {
      ranks_->send({rank, worker, std::move(request)});
    }
  };
  for (size_t place = 0; place < worker_ids_.size(); ++place) start(place);
  for (size_t ended = 0; ended < count; ++ended) {
    const Ranks::Message reply = await();
    const size_t place = first_worker_[reply.rank] + reply.tag;
    const size_t index = running[place];
    start(place);  // First, so that the worker does not wait for the bookkeeping.
    done(index, decode(reply.text));
  }
}

Ranks::Message Pool::await() {
  std::vector<pollfd> watched;
  watched.reserve(workers_.size());
  for (const Worker& worker : workers_) watched.push_back({worker.descriptor(), POLLIN, 0});
  for (const Stopwatch watch;;) {
    std::optional<Ranks::Message> message = ranks_ ? ranks_->receive() : std::nullopt;
    if (message) return std::move(*message);
    const timespec pause = pause_after(watch.seconds());
    if (ppoll(watched.data(), watched.size(), ranks_ ? &pause : nullptr, nullptr) <= 0) continue;
    while (watched[++next_polled_ % watched.size()].revents == 0) continue;
    const size_t worker = next_polled_ % watched.size();
    return {ranks_ ? ranks_->own() : 0, static_cast<int>(worker), workers_[worker].finish()};
  }
}

}  // namespace hardwire::sweep
