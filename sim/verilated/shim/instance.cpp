// Wraps the class that Verilator made of a module. The build writes ports.inc from that class's header.
#include <memory>
#include <stdexcept>

#include "Vtop.h"

namespace hardwire::shim {
namespace {

struct Context : VerilatedContext {
  explicit Context(const Setup& setup) {
    const std::string rom = "+rom=" + setup.rom_folder;
    const char* arguments[] = {rom.c_str()};
    commandArgs(1, arguments);
    threads(1);
    randReset(2);  // Random.
    randSeed(setup.seed);
    traceEverOn(VM_TRACE);
  }
};

class Top : public Instance {
 public:
  explicit Top(const Setup& setup) : setup_(setup), context_(setup), top_(&context_) {
#if VM_TRACE
    top_.trace(&waves_, INT32_MAX);
    waves_.open(setup.waves_file.c_str());
#endif
  }

  ~Top() override {
    Verilated::threadContextp(&context_);
#if VM_COVERAGE
    context_.coveragep()->write((setup_.coverage_stem + ".lines").c_str());
    toggles_.write(setup_.coverage_stem + ".toggles");
#endif
  }

  std::vector<Port> ports() override {
    return {
#include "ports.inc"
    };
  }

  void eval(uint64_t time_ps) override {
    Verilated::threadContextp(&context_);
    context_.time(time_ps);
    top_.eval();
#if VM_COVERAGE
    toggles_.sample();
#endif
#if VM_TRACE
    waves_.dump(time_ps);
#endif
  }

 private:
  Setup setup_;
  Context context_;
  Vtop top_;
#if VM_COVERAGE
  Toggles toggles_{context_};
#endif
#if VM_TRACE
  VerilatedFstC waves_;
#endif
};

}  // namespace

Instance* hardwire_instantiate(const Setup& setup) { return new Top(setup); }

}  // namespace hardwire::shim
