// Remembers what segments did to waves. A segment's cycles follow from its key alone, so a replay is exact.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "models/timing/causes.h"

namespace hardwire {

class SegmentMemo {
 public:
  struct Entry {
    std::vector<int64_t> key;    // The wave's state before the segment, the segment's kind, and each token's context.
    std::vector<int64_t> state;  // After the segment.
    int64_t cycles = 0;          // From the origin of the first state's times to that of the second's.
    bool is_steady = false;      // The two states are equal, so the same segment would do the same again.
    std::vector<CyclesByCause> causes;  // For each sampling token.
    double kv_memory_bytes = 0;
  };

  explicit SegmentMemo(int wave_tokens) : entries_(std::max(kMostTokens / wave_tokens, 1)) {}

  // The one place for this key. It may hold another key's entry, which the caller then replaces.
  Entry& place_of(const std::vector<int64_t>& key) {
    uint64_t hash = 0;
    for (const int64_t word : key) hash = (hash + static_cast<uint64_t>(word)) * 0x9e3779b97f4a7c15;
    return entries_[(hash >> 32) * entries_.size() >> 32];
  }

 private:
  static constexpr int kMostTokens = 8192;  // In all entries, which bounds their memory at about 2 MB.

  std::vector<Entry> entries_;
};

}  // namespace hardwire
