// A private SystemC simulation context. SystemC elaborates a context only once, so each simulation needs a new one.
#pragma once

#include <memory>
#include <systemc>

namespace hardwire {

// Modules belong to the kernel that was last made or entered. Enter a kernel again to use its modules, and destroy the
// modules before the kernel.
class Kernel {
 public:
  Kernel();
  ~Kernel();

  void enter() const;
  void elaborate() { context_->initialize(true); }  // Once, when all modules are made and bound.
  const sc_core::sc_time& now() const { return context_->time_stamp(); }

  // SystemC would replace an exception that left a process with a report of its own. So a process calls fail() in its
  // catch clause, which pauses the simulation, and run_for() throws that same exception.
  static void fail();
  static void run_for(const sc_core::sc_time& time);

  // Whether HARDWIRE_PLAIN asks for every transaction and packet to be simulated, with nothing replayed.
  static bool is_plain();

 private:
  std::unique_ptr<sc_core::sc_simcontext> context_;
};

inline sc_core::sc_time from_ns(double ns) { return {ns, sc_core::SC_NS}; }

}  // namespace hardwire
