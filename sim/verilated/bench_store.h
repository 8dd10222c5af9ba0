// The bench's model of a store: a few buffers at seeded addresses, with garbage everywhere else.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "models/support/random.h"
#include "rtl/export/command.h"

namespace hardwire {

template <typename Value>
class BenchStore {
 public:
  using Cells = std::vector<std::optional<Value>>;

  explicit BenchStore(int row) : row_(row) {}

  // Both return an address at the start of a row.
  int64_t add_operand(Random& random, const std::vector<Value>& values) {
    return add(random, {Cells(values.begin(), values.end()), false});
  }
  int64_t add_result(Random& random, int size) { return add(random, {Cells(size), true}); }

  Cells remove(int64_t address) { return std::move(buffers_.extract(address).mapped().cells); }
  void clear() { buffers_.clear(); }

  std::optional<Value> read(int64_t address) {
    const auto buffer = holding(address);
    return buffer == buffers_.end() ? std::nullopt : buffer->second.cells[address - buffer->first];
  }

  // Returns false for an address outside every result.
  bool write(int64_t address, const Value& value) {
    const auto buffer = holding(address);
    if (buffer == buffers_.end() || !buffer->second.is_result) return false;
    buffer->second.cells[address - buffer->first] = value;
    return true;
  }

 private:
  struct Held {
    Cells cells;
    bool is_result = false;
  };

  auto holding(int64_t address) {
    auto buffer = buffers_.upper_bound(address);
    if (buffer == buffers_.begin()) return buffers_.end();
    --buffer;
    return address - buffer->first < std::ssize(buffer->second.cells) ? buffer : buffers_.end();
  }

  int64_t add(Random& random, Held buffer) {
    const int64_t size = std::ssize(buffer.cells), last_row = ((int64_t{1} << kRtlAddressBits) - size) / row_ - 1;
    for (;;) {
      const int64_t address = random.between(0, last_row) * row_;
      const auto next = buffers_.lower_bound(address);
      if (holding(address) != buffers_.end() || (next != buffers_.end() && next->first <= address + size)) continue;
      buffers_.emplace(address, std::move(buffer));
      return address;
    }
  }

  int row_;
  std::map<int64_t, Held> buffers_;
};

}  // namespace hardwire
