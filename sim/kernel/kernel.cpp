#include "sim/kernel/kernel.h"

#include <exception>
#include <utility>

#include "models/support/environment.h"

// The SystemC library refers to this, though a program with its own main never calls it.
extern "C" int sc_main(int /*argc*/, char** /*argv*/) { return 1; }

namespace hardwire {
namespace {

std::exception_ptr failure;

}  // namespace

Kernel::Kernel() {
  // SystemC's static objects belong to its default context, which must therefore come first and never go.
  sc_core::sc_get_curr_simcontext();
  context_ = std::make_unique<sc_core::sc_simcontext>();
  enter();
}

Kernel::~Kernel() {
  enter();
  // Looking for the next event frees the cancelled events, which the context's destructor would leak.
  sc_core::sc_time unused;
  context_->next_time(unused);
  context_.reset();
  sc_core::sc_curr_simcontext = sc_core::sc_default_global_context;
}

void Kernel::enter() const { sc_core::sc_curr_simcontext = context_.get(); }

bool Kernel::is_plain() { return environment("HARDWIRE_PLAIN", "0") != "0"; }

void Kernel::fail() {
  if (!failure) failure = std::current_exception();
  sc_core::sc_pause();
}

void Kernel::run_for(const sc_core::sc_time& time) {
  sc_core::sc_start(time);
  if (failure) std::rethrow_exception(std::exchange(failure, nullptr));
}

}  // namespace hardwire
