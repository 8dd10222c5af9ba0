// A SystemC simulation of its own, since SystemC elaborates each context only once.
#pragma once

#include <memory>
#include <systemc>

namespace hardwire {

// Modules belong to the kernel that was last made or entered. Enter it again to use them, and destroy them before it.
class Kernel {
 public:
  Kernel();
  ~Kernel();

  void enter() const;
  void elaborate() { context_->initialize(true); }  // Once, when all modules are made and bound.
  const sc_core::sc_time& now() const { return context_->time_stamp(); }

  // SystemC would replace an exception that left a process with a report of its own. So a process calls fail() while
  // it handles one, which pauses the simulation, and run_for() throws that same exception.
  static void fail();
  static void run_for(const sc_core::sc_time& time);

 private:
  std::unique_ptr<sc_core::sc_simcontext> context_;
};

inline sc_core::sc_time from_ns(double ns) { return {ns, sc_core::SC_NS}; }

}  // namespace hardwire
