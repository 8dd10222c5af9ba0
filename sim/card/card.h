// The whole card: the PCIe endpoint feeds the dispatcher, which feeds the core.
#pragma once

#include <systemc>
#include <utility>

#include "models/image/design.h"
#include "sim/card/core.h"
#include "sim/card/dispatcher.h"
#include "sim/card/endpoint.h"

namespace hardwire {

class Card : public sc_core::sc_module {
 public:
  Card(const sc_core::sc_module_name& name, const Design& design, const CardHooks& hooks)
      : sc_module(name),
        core_("core", design, hooks, [this](Wave wave) { dispatcher_.retire(std::move(wave)); }),
        dispatcher_("dispatcher", design, core_, hooks.executor),
        endpoint_("endpoint", design, dispatcher_, hooks.executor, core_.activity()) {}

  Port& port() { return endpoint_.port; }
  const DecodeGaps& decode_gaps() const { return dispatcher_.decode_gaps(); }
  Activity& activity() { return core_.activity(); }

  // With the instructions' counts, and the draft model's work.
  Activity counted() const {
    Activity all = core_.counted();
    if (const Core* draft = dispatcher_.draft_core()) all.draft = {draft->counted()};
    return all;
  }

 private:
  Core core_;
  Dispatcher dispatcher_;
  Endpoint endpoint_;
};

}  // namespace hardwire
