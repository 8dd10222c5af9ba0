#include "toggles.h"

#include <verilated_syms.h>

#include <fstream>

namespace hardwire::shim {
namespace {

// The random initial state drains from the pipelines meanwhile, and would toggle bits that nothing else does.
constexpr int64_t kIgnoredSamples = 128;
constexpr size_t kSpanWords = 64;  // A span ends at the first chance after so many.

}  // namespace

Toggles::Toggles(VerilatedContext& context) {
  std::map<uintptr_t, Signal> by_address;
  for (const auto& [path, scope] : *context.scopeNameMap()) {
    // Unnamed blocks hold loop indices and temporaries, and `words` is what a memory macro holds.
    if (scope->varsp() == nullptr || std::strstr(path, "unnamedblk") != nullptr) continue;
    for (const auto& [name, variable] : *scope->varsp()) {
      if (variable.isParam() || variable.entSize() == 0 || std::strcmp(name, "words") == 0) continue;
      size_t bits = 1;
      for (int dimension = 0; dimension < variable.dims(); ++dimension) bits *= variable.elements(dimension);
      const size_t elements = elements_at.at(variable.datap());
      bits /= elements;
      by_address[reinterpret_cast<uintptr_t>(variable.datap())] = {
          std::string(path) + " " + name, bits, elements, bits > 64 ? VL_WORDS_I(bits) * 4 : variable.entSize()};
    }
  }

  size_t words = 0;
  uintptr_t end = 0;  // Of the last span.
  for (auto& [address, signal] : by_address) {
    if (address > end + 64 || (address >= end && spans_.back().count > kSpanWords))
      spans_.push_back({reinterpret_cast<const uint64_t*>(end = address / 8 * 8), 0});
    signal.first_byte = 8 * words + address - end;
    const size_t more = (address + signal.elements * signal.element_bytes + 7) / 8 - end / 8;
    spans_.back().count += more;
    words += more;
    end += 8 * more;
    signals_.push_back(signal);
  }
  last_ = rose_ = fell_ = std::vector<uint64_t>(words);
}

__attribute__((optimize("O3", "no-strict-aliasing"))) void Toggles::sample() {
  const uint64_t counts = ++samples_ > kIgnoredSamples ? ~uint64_t{0} : 0;
  uint64_t* __restrict last = last_.data(), * __restrict rose = rose_.data(), * __restrict fell = fell_.data();
  for (const auto [now, count] : spans_) {
    const bool has_changed = std::memcmp(now, last, 8 * count) != 0;  // Most of a chip is at rest in any cycle.
    for (size_t i = 0; has_changed && i < count; ++i) {
      rose[i] |= counts & now[i] & ~last[i];
      fell[i] |= counts & last[i] & ~now[i];
      last[i] = now[i];
    }
    last += count, rose += count, fell += count;
  }
}

void Toggles::write(const std::string& path) const {
  std::string text;
  for (const Signal& signal : signals_) {
    text += signal.name + " " + std::to_string(signal.bits);
    for (size_t element = 0; element < signal.elements; ++element) {
      text += ' ';
      for (size_t digit = (signal.bits + 3) / 4; digit-- > 0;) {
        const size_t bit = 8 * (signal.first_byte + element * signal.element_bytes) + 4 * digit;
        text += "0123456789abcdef"[(rose_[bit / 64] & fell_[bit / 64]) >> bit % 64 & 15];
      }
    }
    text += '\n';
  }
  std::ofstream(path) << text;
}

}  // namespace hardwire::shim
