#include "compiler/layout/buses.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "models/isa/slicing.h"
#include "models/physical/needs.h"
#include "models/physical/widths.h"

namespace hardwire {
namespace {

using enum Direction;
using enum Part::Kind;

class Wiring {
 public:
  Wiring(const Design& design, const Die& die)
      : design_(design), arch_(design.arch), die_(die), row_bits_(arch_.vector.width * kWideBits) {}

  std::vector<Bus> buses() && {
    add_pins();
    const Macro* previous = nullptr;
    for (const Macro* vector : all(kVector)) {
      add_tiles(*vector);
      add_others(*vector);
      if (previous != nullptr) join(*previous, *vector, "wave", row_bits_);
      previous = vector;
    }
    if (previous == nullptr) {  // A die for KV alone.
      for (const Macro* links : all(kLinks)) share("attention", *links, {kKvBank, kKvMemory});
    }
    add_host_and_links();
    std::erase_if(buses_, [](const Bus& bus) { return bus.terminals.size() + bus.leaves_die < 2; });
    return std::move(buses_);
  }

 private:
  std::vector<const Macro*> all(Part::Kind kind, const Macro* in_stage_of = nullptr) const {
    std::vector<const Macro*> found;
    for (const Macro& macro : die_.macros) {
      if (macro.part.kind == kind && (in_stage_of == nullptr || macro.part.stage == in_stage_of->part.stage))
        found.push_back(&macro);
    }
    return found;
  }

  void join(const Macro& from, const Macro& to, const std::string& what, int bits) {
    buses_.push_back({from.name + "_" + what, bits, {{&from, what + "_o", kOutput}, {&to, what + "_i", kInput}}});
  }

  // A bus of one row of wide values, which any of its macros may drive.
  void share(const std::string& what, const Macro& hub, std::initializer_list<Part::Kind> kinds) {
    Bus bus{hub.name + "_" + what, row_bits_, {{&hub, what + "_io", kInout}}};
    for (const Part::Kind kind : kinds) {
      const bool by_stage = hub.part.kind == kVector && kind != kKvMemory;
      for (const Macro* macro : all(kind, by_stage ? &hub : nullptr)) {
        const std::string port = kind == kKvMemory ? bus.name : what;
        bus.terminals.push_back({macro, port + "_io", kInout});
      }
    }
    buses_.push_back(std::move(bus));
  }

  void add_pins() {
    for (const char* name : {"clk_i", "rst_ni"}) {
      Bus bus{.name = name, .leaves_die = true};
      for (const Macro& macro : die_.macros) bus.terminals.push_back({&macro, name, kInput});
      buses_.push_back(std::move(bus));
    }
    const auto add_pair = [&](const Macro& phy, const std::string& name, int bits) {
      buses_.push_back({name + "_rx_i", bits, {{&phy, name + "_rx_i", kInput}}, true});
      buses_.push_back({name + "_tx_o", bits, {{&phy, name + "_tx_o", kOutput}}, true});
    };
    for (const Macro* host : all(kHost)) add_pair(*host, "pcie", arch_.pcie.lanes);
    for (const Macro* links : all(kLinks)) {
      const auto built = static_cast<int>(links->part.capacity(Resource::kPorts));
      add_pair(*links, "link", std::max(built, links->part.column));
    }
    for (const Macro* memory : all(kKvMemory)) add_pair(*memory, "memory", memory->part.column);
  }

  // A block of activations runs along each row. The sums pass down each column, and every tile adds its own.
  void add_tiles(const Macro& vector) {
    const int sum_bits = std::min(arch_.tile.outputs, arch_.vector.width) * accumulator_bits(kMaxColumns);
    std::map<int, Bus> rows;
    std::map<int, const Macro*> above;  // By column.
    for (const Macro* tile : all(kTile, &vector)) {
      const std::string row = fmt::format("row{}", tile->part.row);
      const Bus fresh{vector.name + "_" + row, kBlockBits, {{&vector, row + "_o", kOutput}}};
      rows.try_emplace(tile->part.row, fresh).first->second.terminals.push_back({tile, "block_i", kInput});
      if (const Macro* upper = std::exchange(above[tile->part.column], tile)) join(*upper, *tile, "sums", sum_bits);
    }
    for (auto& [row, bus] : rows) buses_.push_back(std::move(bus));
    for (const auto& [column, last] : above) {
      join(*last, vector, "sums", sum_bits);
      buses_.back().terminals.back().port = fmt::format("column{}_i", column);
    }
  }

  void add_others(const Macro& vector) {
    share("attention", vector, {kKvBank, kKvMemory});
    share("lora", vector, {kAdapters});
    for (const Macro* embedding : all(kEmbedding, &vector)) {
      join(vector, *embedding, "token", kTokenIdBits);
      join(*embedding, vector, "word", embedding_word_bits(embedding->part));
    }
    for (const Macro* sampler : all(kSampler, &vector))
      join(vector, *sampler, "logits", std::min(arch_.sampler.width, arch_.vector.width) * kWideBits);
  }

  // A part has a capacity only where it is larger than the program needs.
  int embedding_word_bits(const Part& part) const {
    double bits = part.capacity(Resource::kWordBits, Memory::kRom) + part.capacity(Resource::kWordBits, Memory::kSram);
    for (const Instruction& instruction : design_.program.instructions) {
      if (bits > 0 || instruction.opcode != Opcode::kEmbed) continue;
      const Matrix& table = design_.program.matrices[instruction.constant];
      const MatrixFormat held = held_format(table.format(), instruction.opcode, instruction.split, instruction.share);
      bits = embedding_needs(arch_, held)(Resource::kWordBits, table.memory);
    }
    return static_cast<int>(bits);
  }

  void add_host_and_links() {
    const std::vector<const Macro*> vectors = all(kVector), samplers = all(kSampler), links = all(kLinks);
    for (const Macro* ports : links) {
      share("wide", *ports, {kVector});
      for (const Macro* host : all(kHost)) join(*ports, *host, "returned", kTokenIdBits);
    }
    for (const Macro* host : all(kHost)) {
      if (!vectors.empty()) join(*host, *vectors.front(), "dispatched", kTokenBits);
    }
    if (samplers.empty()) return;
    Bus sampled{"sampled", kTokenIdBits, {{samplers.back(), "sampled_o", kOutput}}};
    for (const Part::Kind kind : {kHost, kLinks}) {
      for (const Macro* macro : all(kind)) sampled.terminals.push_back({macro, "sampled_i", kInput});
    }
    buses_.push_back(std::move(sampled));
  }

  const Design& design_;
  const Architecture& arch_;
  const Die& die_;
  int row_bits_;
  std::vector<Bus> buses_;
};

}  // namespace

std::vector<Bus> buses_of(const Design& design, const Die& die) { return Wiring(design, die).buses(); }

}  // namespace hardwire
