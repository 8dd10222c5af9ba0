#include "sim/verilated/model.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>
#include <fstream>

#include "models/support/environment.h"
#include "models/support/random.h"
#include "sim/verilated/build.h"
#include "sim/verilated/shim/instance.h"

namespace hardwire {
namespace {

static_assert(std::endian::native == std::endian::little, "a port's words are read as bytes");
__extension__ using Window = unsigned __int128;  // Holds any field with the bits around it in its bytes.

// Waves show a 1 GHz clock, whatever the design's is.
constexpr uint64_t kPeriodPs = 1000;

size_t bytes_spanned(int first, int count) { return (first % 8 + count + 7) / 8; }
Window low_bits(int count) { return (Window{1} << count) - 1; }

// The start of the names of this model's coverage files, or nothing if none are wanted.
std::string coverage_stem(const RtlModule& module) {
  static std::atomic<int> models = 0;
  const std::filesystem::path folder = environment("HARDWIRE_RTL_COVERAGE");
  if (folder.empty()) return "";
  std::filesystem::create_directories(folder);
  return folder / fmt::format("{}-{}-{}", module.name, getpid(), models++);
}

}  // namespace

uint64_t RtlPort::get(int first, int count) const {
  Window window = 0;
  std::memcpy(&window, data_ + first / 8, bytes_spanned(first, count));
  return static_cast<uint64_t>(window >> first % 8 & low_bits(count));
}

int64_t RtlPort::get_signed(int first, int count) const {
  return static_cast<int64_t>(get(first, count) << (64 - count)) >> (64 - count);
}

void RtlPort::set(int first, int count, uint64_t value) const {
  Window window = 0;
  std::memcpy(&window, data_ + first / 8, bytes_spanned(first, count));
  window = (window & ~(low_bits(count) << first % 8)) | (value & low_bits(count)) << first % 8;
  std::memcpy(data_ + first / 8, &window, bytes_spanned(first, count));
}

void RtlPort::set(const Bits& value) const {
  if (value.size() != bits_) throw std::logic_error(fmt::format("{} bits for a port of {}", value.size(), bits_));
  std::memcpy(data_, value.words().data(), bytes_spanned(0, bits_));
}

struct RtlModel::State {
  std::string name;
  std::unique_ptr<shim::Instance> instance;
  std::vector<shim::Port> ports;
  RtlPort clock;
  int64_t cycle = 0;
  uint64_t evals_since_edge = 0;

  void eval(uint64_t time_ps) const {
    try {
      instance->eval(time_ps);
    } catch (const std::runtime_error& error) {
      throw RtlFailure(error.what());
    }
  }
};

RtlModel::RtlModel(const RtlModule& module, const RtlOptions& options) : state_(new State{.name = module.name}) {
  const shim::Setup setup{options.rom_folder, static_cast<int>(Random(options.seed).between(1, INT32_MAX)),
                          options.waves, coverage_stem(module)};
  if (!options.waves.empty() && !std::ofstream(options.waves)) throw InputError("cannot write " + setup.waves_file);
  const auto path = verilated_library(module, {!setup.waves_file.empty(), !setup.coverage_stem.empty()});
  // It stays loaded, since Verilator's runtime leaves thread-local objects behind.
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* entry = library == nullptr ? nullptr : dlsym(library, "hardwire_instantiate");
  if (entry == nullptr) throw Error(dlerror(), "deleting " + path.parent_path().string());
  state_->instance.reset(reinterpret_cast<decltype(&shim::hardwire_instantiate)>(entry)(setup));
  state_->ports = state_->instance->ports();
  for (const shim::Port& port : state_->ports) {
    if (port.is_input) std::memset(port.data, 0, bytes_spanned(0, port.bits));
  }
  state_->clock = find_port("clk_i");
}

RtlModel::~RtlModel() = default;

RtlPort RtlModel::find_port(std::string_view name) const {
  const auto found = std::ranges::find(state_->ports, name, &shim::Port::name);
  return found == state_->ports.end() ? RtlPort() : RtlPort(found->data, found->bits);
}

RtlPort RtlModel::port(std::string_view name) const {
  if (const RtlPort found = find_port(name)) return found;
  throw std::logic_error(fmt::format("{} has no port {}", state_->name, name));
}

void RtlModel::eval() { state_->eval(state_->cycle * kPeriodPs + kPeriodPs / 2 + state_->evals_since_edge++); }

void RtlModel::tick() {
  if (!state_->clock) throw std::logic_error(state_->name + " has no clock");
  if (state_->evals_since_edge == 0) eval();  // The model has yet to see the clock low.
  state_->clock.set(1);
  state_->eval(++state_->cycle * kPeriodPs);
  state_->clock.set(0);
  state_->evals_since_edge = 0;
}

void RtlModel::reset() {
  const RtlPort reset_n = port("rst_ni");
  for (const int level : {1, 0}) {
    reset_n.set(level);
    eval();
  }
  tick();
  reset_n.set(1);
}

int64_t RtlModel::cycle() const { return state_->cycle; }

}  // namespace hardwire
