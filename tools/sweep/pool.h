// Spreads tasks over workers: this process's own and, under mpirun or srun, those of the other ranks.
#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "tools/sweep/ranks.h"
#include "tools/sweep/worker.h"

namespace hardwire::sweep {

class Pool {
 public:
  // `jobs` is the number of workers on each rank. 0 means one for each core, or a single worker if there are several
  // ranks. All ranks must pass the same `digest` of their inputs, so that a task means the same on every rank.
  Pool(int jobs, const Work& work, const std::string& digest);
  ~Pool();
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  // Only the first rank calls run(). The others call serve(), which returns when the first has finished.
  bool leads() const { return !ranks_ || ranks_->own() == 0; }
  void serve();

  // Calls done(i, record) for task(0) to task(count - 1), in the order in which they end. A task for which follows(i)
  // holds goes to the worker that had the task before it.
  void run(size_t count, const std::function<std::string(size_t)>& task, const std::function<bool(size_t)>& follows,
           double timeout_s, const std::function<void(size_t, const Record&)>& done);

  int workers() const { return static_cast<int>(worker_ids_.size()); }

 private:
  struct WorkerId {
    int rank = 0, worker = 0;
  };

  void meet_ranks(const std::string& digest);
  void dismiss_ranks();
  // The next record from one of this rank's workers, tagged with its number, or the next message from another rank.
  Ranks::Message await();

  std::deque<Worker> workers_;
  std::unique_ptr<Ranks> ranks_;
  std::vector<WorkerId> worker_ids_;  // Every rank's workers, in order of rank.
  std::vector<size_t> first_worker_;  // Each rank's first index in worker_ids_.
  size_t next_polled_ = 0;            // Workers are polled round-robin, so that none starves.
};

}  // namespace hardwire::sweep
