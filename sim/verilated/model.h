// A SystemVerilog module, Verilated when it is first needed and then loaded from a cache.
//
// $HARDWIRE_RTL names a folder to read in place of the compiled-in rtl/. $HARDWIRE_RTL_COVERAGE names a folder where
// every model leaves its line and toggle counts.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include "models/support/bits.h"
#include "models/support/error.h"
#include "rtl/export/units.h"

namespace hardwire {

// The RTL failed an assertion, broke its contract or disagreed with the C++ model: exit status 1.
class RtlFailure : public Error {
  using Error::Error;
};

struct RtlModule {
  std::string name;
  RtlParameters parameters;
  std::string text;  // If not empty, the module's source, in place of any file of its name.
};

struct RtlOptions {
  std::filesystem::path rom_folder;
  uint64_t seed = 1;            // Seeds the random initial state of every register and memory.
  std::filesystem::path waves;  // An FST file to write, or empty.
};

// One of a model's ports. It is cheap to copy and use, and lasts as long as the model.
class RtlPort {
 public:
  RtlPort() = default;
  RtlPort(void* data, int bits) : data_(static_cast<uint8_t*>(data)), bits_(bits) {}

  explicit operator bool() const { return data_ != nullptr; }
  int bits() const { return bits_; }

  // A field of at most 64 bits.
  uint64_t get(int first, int count) const;
  int64_t get_signed(int first, int count) const;
  void set(int first, int count, uint64_t value) const;

  // The whole port.
  uint64_t get() const { return get(0, bits_); }
  void set(uint64_t value) const { set(0, bits_, value); }
  void set(const Bits& value) const;

 private:
  uint8_t* data_ = nullptr;
  int bits_ = 0;
};

// A cycle is: set the inputs, eval(), read the outputs, tick(). Whatever runs the RTL throws RtlFailure with the
// message of a failed assertion or $fatal, after which the model is of no more use. Inputs start at 0.
class RtlModel {
 public:
  explicit RtlModel(const RtlModule& module, const RtlOptions& options = {});
  ~RtlModel();

  RtlPort port(std::string_view name) const;       // Throws if there is none.
  RtlPort find_port(std::string_view name) const;  // False if there is none.

  void eval();   // Settles the outputs.
  void tick();   // A rising edge of clk_i. Outputs that depend on registers alone are then settled.
  void reset();  // Holds rst_ni low over one edge.

  int64_t cycle() const;  // Rising clock edges so far.

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace hardwire
