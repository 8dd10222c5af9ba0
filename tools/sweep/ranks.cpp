#include "tools/sweep/ranks.h"

#include <fmt/core.h>

#include <cstdlib>

#include "models/support/error.h"

#if HARDWIRE_MPI
#define OMPI_SKIP_MPICXX
#include <dlfcn.h>
#include <mpi.h>
#endif

namespace hardwire::sweep {
namespace {

constexpr const char* kOpenMpiSize = "OMPI_COMM_WORLD_SIZE";
constexpr const char* kSlurmSize = "SLURM_STEP_NUM_TASKS";  // Unlike SLURM_NTASKS, it is unset in a batch script.
constexpr const char* kOtherSize = "PMI_SIZE";              // MPICH and its derivatives.

[[noreturn]] void refuse(const std::string& cause, const std::string& hint) {
  throw InputError(fmt::format("this was started as {} ranks, but {}", launched_ranks(), cause),
                   hint + "; or one process with --jobs");
}

#if HARDWIRE_MPI

#define MPI_CALL(function) reinterpret_cast<decltype(&(function))>(symbol(#function))

// MPI's default error handler ends the job, so no call's result needs checking.
class OpenMpi : public Ranks {
 public:
  OpenMpi() {
    int size = 0;
    MPI_CALL(MPI_Init)(nullptr, nullptr);
    MPI_CALL(MPI_Comm_size)(world_, &size);
    MPI_CALL(MPI_Comm_rank)(world_, &own_);
    if (size == launched_ranks()) return;
    MPI_CALL(MPI_Finalize)();
    refuse(fmt::format("MPI joins {} of them", size), "srun --mpi=pmix, or mpirun");
  }
  ~OpenMpi() override { MPI_CALL(MPI_Finalize)(); }

  int own() const override { return own_; }

  void send(const Message& message) override {
    const auto size = static_cast<int>(message.text.size());
    MPI_CALL(MPI_Send)(message.text.data(), size, byte_, message.rank, message.tag, world_);
  }

  std::optional<Message> receive() override {
    int waiting = 0, size = 0;
    MPI_Status status;
    // OpenMPI takes in new messages during a probe that finds nothing, so only a second probe can see them.
    for (int tries = 0; tries < 2 && waiting == 0; ++tries)
      probe_(MPI_ANY_SOURCE, MPI_ANY_TAG, world_, &waiting, &status);
    if (waiting == 0) return std::nullopt;
    MPI_CALL(MPI_Get_count)(&status, byte_, &size);
    Message message{status.MPI_SOURCE, status.MPI_TAG, std::string(size, '\0')};
    MPI_CALL(MPI_Recv)(message.text.data(), size, byte_, message.rank, message.tag, world_, &status);
    return message;
  }

 private:
  static void* load() {
    void* library = dlopen("libmpi.so.40", RTLD_NOW | RTLD_GLOBAL);  // OpenMPI 3 to 5.
    if (library == nullptr) refuse(fmt::format("OpenMPI cannot be loaded ({})", dlerror()), "install or load OpenMPI");
    return library;
  }
  void* symbol(const char* name) const { return dlsym(library_, name); }

  void* library_ = load();
  // What mpi.h's MPI_COMM_WORLD and MPI_BYTE are the addresses of.
  MPI_Comm world_ = static_cast<MPI_Comm>(symbol("ompi_mpi_comm_world"));
  MPI_Datatype byte_ = static_cast<MPI_Datatype>(symbol("ompi_mpi_byte"));
  decltype(&MPI_Iprobe) probe_ = MPI_CALL(MPI_Iprobe);
  int own_ = 0;
};

#endif

}  // namespace

bool has_mpi() { return HARDWIRE_MPI != 0; }

int launched_ranks() {
  for (const char* name : {kOpenMpiSize, kOtherSize, kSlurmSize}) {
    if (const char* size = std::getenv(name)) return static_cast<int>(std::strtol(size, nullptr, 10));
  }
  return 1;
}

std::unique_ptr<Ranks> join_ranks() {
#if HARDWIRE_MPI
  if (std::getenv(kOpenMpiSize) == nullptr && std::getenv(kSlurmSize) == nullptr) {
    refuse("not by OpenMPI or Slurm", "OpenMPI's mpirun");
  }
  return std::make_unique<OpenMpi>();
#else
  refuse("hardwire was built without MPI", "install libopenmpi-dev and build again");
#endif
}

}  // namespace hardwire::sweep
