// Toggle coverage: which bits of every signal have both risen and fallen.
//
// Verilator's own makes code for each bit, so it leaves out signals of more than 256 bits, which are most of this chip.
// This compares the model's memory, a word at a time, with what it was.
#pragma once

#include <verilated.h>

#include <cstddef>
#include <map>
#include <string>
#include <vector>

namespace hardwire::shim {

// Verilator's table of signals does not tell packed dimensions from unpacked ones, but the C++ types do.
template <typename T>
inline constexpr size_t kElements = 1;
template <typename T, size_t Size>
inline constexpr size_t kElements<VlUnpacked<T, Size>> = Size * kElements<T>;

inline std::map<const void*, size_t> elements_at;

template <typename T>
T* noting_elements(T* signal) {
  elements_at[signal] = kElements<T>;
  return signal;
}

class Toggles {
 public:
  explicit Toggles(VerilatedContext& context);

  void sample();

  // A line for each signal: its scope, name and bits, then a hexadecimal mask for each unpacked element.
  void write(const std::string& path) const;

 private:
  struct Signal {
    std::string name;
    size_t bits, elements, element_bytes;
    size_t first_byte;  // In the watched words.
  };
  struct Span {
    const uint64_t* words;
    size_t count;
  };

  std::vector<Signal> signals_;
  std::vector<Span> spans_;
  std::vector<uint64_t> last_, rose_, fell_;  // All spans, end to end.
  int64_t samples_ = 0;
};

}  // namespace hardwire::shim
