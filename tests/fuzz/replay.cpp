// Stands in for libFuzzer's main: gives the target each file named.
#include <cstdio>

#include "models/support/file.h"
#include "tests/fuzz/fuzz.h"

int main(int count, char** names) {
  for (int i = 1; i < count; ++i) {
    std::puts(names[i]);
    std::fflush(stdout);
    const hardwire::MappedFile input(names[i]);
    LLVMFuzzerTestOneInput(reinterpret_cast<const uint8_t*>(input.bytes().data()), input.bytes().size());
  }
  return count > 1 ? 0 : 1;
}
