#include "tools/sweep/ranks.h"

#include <fmt/core.h>

#include <condition_variable>
#include <cstdlib>
#include <mutex>
#include <thread>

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

constexpr int kMostSilentS = 30;

#define MPI_CALL(function, ...) call<decltype(function)>(#function __VA_OPT__(, ) __VA_ARGS__)

// MPI's default error handler ends the job, so no call's result needs checking. Two threads take turns to call MPI, so
// no call may wait for another rank.
class OpenMpi : public Ranks {
 public:
  OpenMpi() {
    int threading = 0;
    MPI_CALL(MPI_Init_thread, nullptr, nullptr, MPI_THREAD_SERIALIZED, &threading);
    MPI_CALL(MPI_Comm_size, world_, &size_);
    MPI_CALL(MPI_Comm_rank, world_, &own_);
    if (size_ != launched_ranks()) {
      MPI_CALL(MPI_Finalize);
      refuse(fmt::format("MPI joins {} of them", size_), "srun --mpi=pmix, or mpirun");
    }
    MPI_CALL(MPI_Comm_dup, world_, &heartbeats_);
    watch_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
  }

  ~OpenMpi() override {
    if (!watch_.joinable()) return;
    barrier();  // So that no rank falls silent while another watches.
    watch_ = {};
    barrier();
    while (receive_on(heartbeats_)) continue;
    MPI_CALL(MPI_Finalize);
  }

  int own() const override { return own_; }

  void send(const Message& message) override {
    MPI_Request sent = nullptr;
    const auto size = static_cast<int>(message.text.size());
    MPI_CALL(MPI_Isend, message.text.data(), size, byte_, message.rank, message.tag, world_, &sent);
    wait_for(sent);
  }

  std::optional<Message> receive() override { return receive_on(world_); }

  void abandon() override { watch_ = {}; }

 private:
  std::optional<Message> receive_on(MPI_Comm channel) {
    int waiting = 0, size = 0;
    MPI_Status status;
    // OpenMPI takes in new messages during a probe that finds nothing, so only a second probe can see them.
    for (int tries = 0; tries < 2 && waiting == 0; ++tries)
      MPI_CALL(MPI_Iprobe, MPI_ANY_SOURCE, MPI_ANY_TAG, channel, &waiting, &status);
    if (waiting == 0) return std::nullopt;
    MPI_CALL(MPI_Get_count, &status, byte_, &size);
    Message message{status.MPI_SOURCE, status.MPI_TAG, std::string(size, '\0')};
    MPI_Request received = nullptr;
    MPI_CALL(MPI_Irecv, message.text.data(), size, byte_, message.rank, message.tag, channel, &received);
    wait_for(received);
    return message;
  }

  void barrier() {
    MPI_Request reached = nullptr;
    MPI_CALL(MPI_Ibarrier, world_, &reached);
    wait_for(reached);
  }

  void wait_for(MPI_Request request) {
    for (int done = 0; done == 0; std::this_thread::yield()) MPI_CALL(MPI_Test, &request, &done, MPI_STATUS_IGNORE);
  }

  // srun leaves the other ranks running when one dies. So each sends the next a heartbeat, and ends the job if it
  // misses the last one's. Silence is counted in beats and not by the clock, so a job may be suspended.
  void watch(const std::stop_token& stop) {
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any sleep;
    for (int silent_s = 0; !stop.stop_requested(); ++silent_s) {
      MPI_Request beat = nullptr;
      MPI_CALL(MPI_Isend, nullptr, 0, byte_, (own_ + 1) % size_, 0, heartbeats_, &beat);
      MPI_CALL(MPI_Request_free, &beat);
      while (receive_on(heartbeats_)) silent_s = 0;
      if (silent_s == kMostSilentS) {
        fmt::print(stderr, "error: rank {} has been silent for {} s. The same command resumes the sweep\n",
                   (own_ + size_ - 1) % size_, kMostSilentS);
        MPI_CALL(MPI_Abort, world_, 1);
      }
      sleep.wait_for(lock, stop, std::chrono::seconds(1), [] { return false; });
    }
  }

  template <typename Function>
  void call(const char* name, auto... arguments) {
    const std::lock_guard lock(turn_);
    reinterpret_cast<Function*>(symbol(name))(arguments...);
  }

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
  MPI_Comm heartbeats_ = nullptr;
  int own_ = 0, size_ = 0;
  std::mutex turn_;
  std::jthread watch_;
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
