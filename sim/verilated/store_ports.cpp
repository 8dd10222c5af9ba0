#include "sim/verilated/store_ports.h"

#include <fmt/core.h>

namespace hardwire {
namespace {

// The layout of block_t: the exponent lies above the mantissas.
constexpr int kMantissasBits = kBlockSize * kActivationBits;
constexpr int kRtlBlockBits = kMantissasBits + kExponentBits;

Block get_block(const RtlPort& port, int lane) {
  Block block{.exponent = static_cast<int>(port.get(lane * kRtlBlockBits + kMantissasBits, kExponentBits))};
  for (int i = 0; i < kBlockSize; ++i) {
    block.values[i] = static_cast<int8_t>(port.get(lane * kRtlBlockBits + i * kActivationBits, kActivationBits));
  }
  return block;
}

void set_block(const RtlPort& port, int lane, const Block& block) {
  port.set(lane * kRtlBlockBits + kMantissasBits, kExponentBits, block.exponent);
  for (int i = 0; i < kBlockSize; ++i) {
    port.set(lane * kRtlBlockBits + i * kActivationBits, kActivationBits, static_cast<uint8_t>(block.values[i]));
  }
}

Block garbage_block(Random& random) {
  Block block{.exponent = static_cast<int>(random.next() % (1 << kExponentBits))};
  for (int8_t& value : block.values) value = static_cast<int8_t>(random.next());
  return block;
}

}  // namespace

StorePorts::StorePorts(const RtlModel& model, int width, uint64_t seed)
    : wide(width),
      blocks(width / kBlockSize),
      width_(width),
      garbage_(seed),
      wide_reads_{{{model.find_port("a_address_o"), model.find_port("a_data_i")},
                   {model.find_port("b_address_o"), model.find_port("b_data_i")}}},
      block_read_{model.find_port("block_address_o"), model.find_port("block_data_i")},
      wide_write_{model.find_port("write_mask_o"), model.find_port("write_address_o"), model.find_port("write_data_o")},
      block_write_{model.find_port("block_mask_o"), block_read_.address, model.find_port("block_data_o")} {}

void StorePorts::sample() {
  const auto write = [](const WritePort& port, auto& store, const char* name, const auto& value_of) {
    for (int lane = 0; lane < port.mask.bits(); ++lane) {
      if (port.mask.get(lane, 1) == 0 || store.write(static_cast<int64_t>(port.address.get()) + lane, value_of(lane))) {
        continue;
      }
      throw RtlFailure(fmt::format("lane {} writes to the {} store outside a result", lane, name));
    }
  };
  write(wide_write_, wide, "wide", [&](int lane) { return wide_write_.data.get_signed(lane * kWideBits, kWideBits); });
  write(block_write_, blocks, "block", [&](int lane) { return get_block(block_write_.data, lane); });
  for (ReadPort* port : {&wide_reads_[0], &wide_reads_[1], &block_read_}) {
    if (port->data) port->sampled_address = static_cast<int64_t>(port->address.get());
  }
}

void StorePorts::answer() {
  for (const ReadPort& port : wide_reads_) {
    const bool is_row = port.sampled_address % width_ == 0;
    for (int lane = 0; lane < port.data.bits() / kWideBits; ++lane) {
      const std::optional<Wide> value = is_row ? wide.read(port.sampled_address + lane) : std::nullopt;
      port.data.set(lane * kWideBits, kWideBits, value ? static_cast<uint64_t>(*value) : garbage_.next());
    }
  }
  for (int lane = 0; lane < block_read_.data.bits() / kRtlBlockBits; ++lane) {
    const std::optional<Block> block = blocks.read(block_read_.sampled_address + lane);
    set_block(block_read_.data, lane, block ? *block : garbage_block(garbage_));
  }
}

}  // namespace hardwire
