// Connects a unit's read and write ports to the bench's two stores.
#pragma once

#include <array>

#include "models/isa/format.h"
#include "sim/verilated/bench_store.h"
#include "sim/verilated/model.h"

namespace hardwire {

class StorePorts {
 public:
  StorePorts(const RtlModel& model, int width, uint64_t seed);

  // Before a clock edge: does the writes and notes the read addresses. A write outside a result is an RtlFailure.
  void sample();
  // After the edge: answers the reads.
  void answer();

  BenchStore<Wide> wide;
  BenchStore<Block> blocks;

 private:
  struct ReadPort {
    RtlPort address, data;
    int64_t sampled_address = 0;
  };
  struct WritePort {
    RtlPort mask, address, data;
  };

  int width_;
  Random garbage_;
  std::array<ReadPort, 2> wide_reads_;
  ReadPort block_read_;
  WritePort wide_write_, block_write_;
};

}  // namespace hardwire
