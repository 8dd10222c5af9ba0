// What a model's shared library offers. The files of this folder are compiled at run time, beside Verilator's output.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace hardwire::shim {

struct Port {
  std::string name;
  void* data;
  int bits;
  bool is_input;
};

struct Setup {
  std::string rom_folder;
  int seed;
  std::string waves_file;     // Or empty.
  std::string coverage_stem;  // Or empty.
};

// A failed assertion throws std::runtime_error.
class Instance {
 public:
  virtual ~Instance() = default;
  virtual std::vector<Port> ports() = 0;
  virtual void eval(uint64_t time_ps) = 0;
};

extern "C" __attribute__((visibility("default"))) Instance* hardwire_instantiate(const Setup& setup);

}  // namespace hardwire::shim
