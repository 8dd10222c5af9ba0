// Messages between the MPI ranks that mpirun or srun started. OpenMPI is loaded with dlopen, and only if there are
// several ranks, so that the program starts quickly and also runs where OpenMPI is not installed.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace hardwire::sweep {

// Whether the program was built with OpenMPI's headers.
bool has_mpi();

// How many copies of this command were started together, by the launcher's environment.
int launched_ranks();

class Ranks {
 public:
  struct Message {
    int rank = 0, tag = 0;
    std::string text;
  };

  virtual ~Ranks() = default;

  virtual int own() const = 0;
  virtual void send(const Message& message) = 0;
  // Returns at once, with no message if none has arrived.
  virtual std::optional<Message> receive() = 0;

  // This rank will exit without waiting for the others, which ends the job.
  virtual void abandon() = 0;
};

// An InputError says why the launched ranks cannot be joined.
std::unique_ptr<Ranks> join_ranks();

}  // namespace hardwire::sweep
