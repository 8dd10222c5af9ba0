#include "models/physical/energy.h"

#include <algorithm>
#include <cmath>

#include "models/physical/area.h"
#include "models/physical/macro.h"
#include "models/physical/stage_site.h"
#include "models/physical/supply.h"
#include "models/physical/widths.h"
#include "models/timing/latency.h"
#include "models/timing/pipelining.h"

namespace hardwire {
namespace {

// Walks the program in order, and gives each instruction's energy on one die of its group at the nominal supply.
class EnergyModel {
 public:
  explicit EnergyModel(const Design& design)
      : design_(design),
        technology_(design.arch.technology),
        flip_flops_per_gate_(flip_flops_per_gate(technology_)),
        wire_fj_per_bit_mm_(technology_.wire_fj_per_bit_mm + wire_registers(design.arch, 1) * technology_.flip_flop_fj),
        lane_pj_(technology_.lane_pj * lane_gates(design.arch) / technology_.lane_gates),
        held_(design.program.buffers.size()) {}

  InstructionEnergy energy_of(const Instruction& instruction, const Stage& stage, const StageSite& site) {
    if (instruction.output >= 0) held_[instruction.output] = held_output(instruction);
    InstructionEnergy energy;
    switch (instruction.opcode) {
      case Opcode::kEmbed: embed(instruction, site, energy.per_token); break;
      case Opcode::kLinear:
      case Opcode::kHead: multiply_matrix(instruction, stage, site, energy.per_token); break;
      case Opcode::kAttention:
      case Opcode::kLatentAttention:
      case Opcode::kSelectPositions: attend(instruction, site, energy); break;
      case Opcode::kConvolve:
      case Opcode::kGatedDelta:
      case Opcode::kStateSpace: recur(instruction, site, energy.per_token); break;
      case Opcode::kSample: sample(instruction, site, energy.per_token); break;
      case Opcode::kNorm:
      case Opcode::kHeadNorm: vector_operation(instruction, site, /*passes=*/2, energy.per_token); break;
      case Opcode::kRope:
      case Opcode::kQuantize:
      case Opcode::kSwiglu:
      case Opcode::kGeglu:
      case Opcode::kClampedSwiglu:
      case Opcode::kGlu:
      case Opcode::kSquaredRelu:
      case Opcode::kAdd:
      case Opcode::kRoute:
      case Opcode::kCombine:
      case Opcode::kExchange:  // Attention's bus carries its vectors.
        vector_operation(instruction, site, /*passes=*/1, energy.per_token);
        break;
      case Opcode::kAllReduce:
      case Opcode::kAllGather:
      case Opcode::kAllToAll:
        vector_operation(instruction, site, /*passes=*/1, energy.per_token);
        energy.per_token.pj[Energy::kWiring] =
            wire(input_bits(instruction) + bits_in(instruction.output), site.ports_mm);
        break;
    }
    return energy;
  }

  // Of passing the instruction's output on to the next stage.
  double send_pj(const Instruction& last, const StageSite& site) const {
    return last.output < 0 ? 0 : wire(bits_in(last.output), site.send_mm);
  }

 private:
  // Only a GPU has constants off the die, and its power is quoted, so this model never prices them.
  double read(Memory memory, double bits) const {
    return memory == Memory::kSram ? sram(bits) : bits * (1 + technology_.rom_ecc_share) * technology_.rom_pj_per_bit;
  }
  double sram(double bits) const { return bits * technology_.sram_pj_per_bit; }
  // A store's larger cells lengthen the lines that an access charges.
  double wide_store(double bits) const { return sram(bits) * cell_side_ratio(technology_, 2 * kWideWrites); }
  double block_store(double bits) const { return sram(bits) * cell_side_ratio(technology_, kBlockPorts); }
  double wire(double bits, double mm) const { return bits * mm * wire_fj_per_bit_mm_ / 1e3; }
  double add(int bits) const { return technology_.add_pj * bits / 32; }
  double multiply(int bits, int other_bits) const { return technology_.multiply_pj * bits * other_bits / 64; }
  // What running a part adds to the clock that it takes while idle.
  double clock(double gates, double cycles) const {
    return (1 - technology_.ungated_clock_share) * gates * flip_flops_per_gate_ * cycles * technology_.flip_flop_fj /
           1e3;
  }

  double held_output(const Instruction& instruction) const {
    const double width = design_.program.buffers[instruction.output].width;
    if (instruction.split == Split::kOutputs) return instruction.share * instruction.output_runs();
    return instruction.split == Split::kCopies ? width / design_.arch.die.group : width;
  }

  double bits_in(int buffer) const {
    switch (design_.program.buffers[buffer].kind) {
      case Buffer::Kind::kWide: return held_[buffer] * kWideBits;
      case Buffer::Kind::kBlocks: return std::ceil(held_[buffer] / kBlockSize) * kBlockBits;
      case Buffer::Kind::kCandidates: break;
    }
    return design_.arch.sampler.candidates * kWideBits;
  }

  double access(int buffer) const {
    const bool is_blocks = design_.program.buffers[buffer].kind == Buffer::Kind::kBlocks;
    return is_blocks ? block_store(bits_in(buffer)) : wide_store(bits_in(buffer));
  }

  double input_bits(const Instruction& instruction) const {
    double bits = 0;
    for (const int input : instruction.inputs) bits += bits_in(input);
    return bits;
  }

  void embed(const Instruction& instruction, const StageSite& site, Energy& energy) const {
    const Matrix& table = design_.program.matrices[instruction.constant];
    const double width = held_[instruction.output];
    const int bits = table.bits();
    const double row_bits = std::ceil(width / kBlockSize) * (kBlockSize * bits + kGroupScaleBits) + kFactorBits;
    energy.pj[Energy::kEmbeddingRom] = read(table.memory, row_bits);
    energy.pj[Energy::kWiring] = wire(row_bits, site.embedding_mm);
    energy.pj[Energy::kVector] = width * technology_.vector_pj + access(instruction.output);
    energy.pj[Energy::kVectorClock] = clock(site.vector_gates, instruction.timing.work);
  }

  // A tile works on one group of outputs and one block of inputs, a plane a cycle. Tiles with no such pair idle.
  void multiply_matrix(const Instruction& instruction, const Stage& stage, const StageSite& site,
                       Energy& energy) const {
    const Architecture& arch = design_.arch;
    const Matrix& matrix = design_.program.matrices[instruction.constant];
    const MatrixFormat held = held_format(matrix.format(), instruction.opcode, instruction.split, instruction.share);
    const int rows = held.rows, columns = held.columns;
    // Whole copies spread evenly over the group, on average.
    const double runs = static_cast<double>(matrix.active) / (instruction.split == Split::kCopies ? arch.die.group : 1);
    const double groups = std::ceil(static_cast<double>(rows) / arch.tile.outputs);
    const double pairs = runs * groups * block_count(columns);
    const int sum_bits = accumulator_bits(columns);

    const double rom_bits = pairs * (arch.tile.outputs * kGroupScaleBits + arch.tile_lanes() * matrix.bits());
    for (const int bits : matrix.planes) {
      const double products = kBlockSize * std::exp2(bits) * multiply(kActivationBits, kLevelBits);
      const double scaling = arch.tile.outputs * (multiply(kDotBits, kGroupScaleBits) + add(sum_bits));
      energy.pj[Energy::kLanes] += pairs * (products + arch.tile_lanes() * lane_pj_ + scaling);
      energy.pj[Energy::kTileClock] += clock(site.tile_gates, pairs);
    }
    energy.pj[Energy::kWeightRom] = read(matrix.memory, rom_bits);
    if (arch.has_lora() && design_.program.is_adapted(instruction)) {  // As if every token had an adapter of full rank.
      const double weights = static_cast<double>(arch.lora.rank) * (rows + columns);
      energy.pj[Energy::kAdapters] = sram(8 * weights + rows * kFactorBits) + rows * technology_.vector_pj +
                                     weights * (multiply(8, kActivationBits) + add(kScoreBits)) +
                                     clock(technology_.multiplier_gates, weights);
    }

    // Each pass reads the inputs again and sends them along the rows. The sums come down the columns.
    const double sent_bits = runs * std::ceil(groups / stage.tile_columns) * block_count(columns) * kBlockBits;
    const double outputs = runs * rows;
    energy.pj[Energy::kLanes] += outputs * (stage.tile_rows - 1) * add(sum_bits);
    energy.pj[Energy::kWiring] =
        wire(rom_bits, site.in_tile_mm) + wire(sent_bits, site.row_mm) + wire(outputs * sum_bits, site.column_mm);
    const int constant_bits = kFactorBits + (matrix.from.bias.empty() ? 0 : kBiasBits);
    energy.pj[Energy::kVector] =
        block_store(sent_bits) + outputs * (read(matrix.memory, constant_bits) + technology_.vector_pj);

    if (instruction.opcode == Opcode::kLinear) {
      energy.pj[Energy::kVector] += wide_store(outputs * kWideBits);
    } else {  // Every entry of a sorter compares itself with each logit that comes to it.
      energy.pj[Energy::kSampler] = outputs * arch.sampler.candidates * add(kWideBits);
      energy.pj[Energy::kSamplerClock] = clock(site.sampler_gates, instruction.timing.work);
      energy.pj[Energy::kWiring] += wire(outputs * kWideBits, site.sampler_mm);
    }
  }

  // A position is read twice, for its score and for its value. A latent serves as both. An indexer only scores.
  void attend(const Instruction& instruction, const StageSite& site, InstructionEnergy& energy) const {
    const auto width = [&](int input) { return held_[instruction.inputs[input]]; };
    const State& state = design_.program.states[instruction.state];
    const bool latent = state.kind == State::Kind::kLatent;
    const double query = instruction.opcode == Opcode::kLatentAttention ? width(0) + width(1) : width(0);
    const double key = latent ? state.width : width(1);
    const double head_dim = latent ? key : instruction.head_dim;
    const double heads = query / head_dim;
    const int kv_bits = design_.arch.kv.bits;
    const double word_bits = key * kv_bits + key / head_dim * kExponentBits;

    const bool selects = instruction.opcode == Opcode::kSelectPositions;
    const double read_bits = (selects ? 1 : 2) * word_bits;
    Energy& position = energy.per_kv_position;
    position.pj[Energy::kKvSram] = sram(read_bits + 2 * (selects ? 1 : heads) * kScoreBits);
    position.pj[Energy::kAttention] =
        (query + held_[instruction.output]) * (multiply(kQueryBits, kv_bits) + add(kScoreBits)) +
        heads * technology_.vector_pj;
    position.pj[Energy::kBankClock] = clock(site.bank_gates, instruction.timing.per_kv_row);
    position.pj[Energy::kWiring] = wire(read_bits, site.in_bank_mm);

    Energy& token = energy.per_token;
    const double moved_bits = input_bits(instruction) + bits_in(instruction.output);
    token.pj[Energy::kKvSram] = sram((latent ? 1 : 2) * word_bits);
    token.pj[Energy::kAttention] = moved_bits / kWideBits * technology_.vector_pj;
    token.pj[Energy::kVector] = wide_store(moved_bits);
    token.pj[Energy::kWiring] = wire(moved_bits, site.banks_mm);
    if (instruction.rotates)
      token.pj[Energy::kAttention] += (query + key) * (hadamard_levels(instruction.head_dim) + 1) * add(kWideBits);
    if (instruction.centers) token.pj[Energy::kVector] += read(Memory::kRom, key * kFactorBits);

    // The query goes on to every further bank, whose sums come back and are added. Banks lie a shorter side apart.
    const double further_banks = design_.kv.banks - 1, sums = held_[instruction.output];
    token.pj[Energy::kAttention] += further_banks * sums * add(kScoreBits);
    token.pj[Energy::kWiring] += further_banks * wire(query * kQueryBits + sums * kScoreBits, 4 * site.in_bank_mm);
  }

  // The whole state is worked on for every token. The inputs and the sums travel as attention's do.
  void recur(const Instruction& instruction, const StageSite& site, Energy& energy) const {
    const Program& program = design_.program;
    const State& state = program.states[instruction.state];
    const double outputs = held_[instruction.output];
    const double rows = static_cast<double>(state.width) / program.buffers[instruction.output].width;
    const int bits = state.kind == State::Kind::kRecurrent ? kStateBits : kWideBits;
    const auto [multiplies, accesses] = state_work(instruction.opcode);
    const double state_bits = accesses * rows * outputs * bits;
    const double moved_bits = input_bits(instruction) + bits_in(instruction.output);
    const double further_banks = std::min<double>(design_.kv.banks, rows) - 1;
    const Gain& factors = program.gains[instruction.constant];
    const double held_factors = factors.width * outputs / program.buffers[instruction.output].width;

    energy.pj[Energy::kKvSram] = sram(state_bits);
    energy.pj[Energy::kAttention] = multiplies * rows * outputs * (multiply(kQueryBits, bits) + add(bits)) +
                                    moved_bits / kWideBits * technology_.vector_pj +
                                    further_banks * outputs * add(kScoreBits);
    energy.pj[Energy::kBankClock] = (further_banks + 1) * clock(site.bank_gates, instruction.timing.work);
    energy.pj[Energy::kVector] = wide_store(moved_bits) + read(factors.memory, held_factors * kFactorBits);
    energy.pj[Energy::kWiring] = wire(state_bits, site.in_bank_mm) + wire(moved_bits, site.banks_mm) +
                                 further_banks * wire(2 * outputs * kScoreBits, 4 * site.in_bank_mm);
  }

  void sample(const Instruction& instruction, const StageSite& site, Energy& energy) const {
    energy.pj[Energy::kSampler] = design_.arch.sampler.candidates * technology_.vector_pj;
    energy.pj[Energy::kSamplerClock] = clock(site.sampler_gates, instruction.timing.work);
  }

  void vector_operation(const Instruction& instruction, const StageSite& site, int passes, Energy& energy) const {
    const bool sorted = design_.program.buffers[instruction.output].kind == Buffer::Kind::kCandidates;
    const double values = sorted ? design_.arch.sampler.candidates : held_[instruction.output];
    const double pass = values * technology_.vector_pj + wide_store(input_bits(instruction));
    const bool has_gain = op_info(instruction.opcode).constant == ConstantKind::kGain && instruction.constant >= 0;
    const double factors = instruction.opcode == Opcode::kRoute ? instruction.experts : values;
    const double gain = has_gain ? read(design_.program.gains[instruction.constant].memory, factors * kFactorBits) : 0;
    energy.pj[Energy::kVector] = passes * pass + gain + access(instruction.output);
    energy.pj[Energy::kVectorClock] = clock(site.vector_gates, std::ceil(values / design_.arch.vector.width) * passes);
  }

  const Design& design_;
  const Technology& technology_;
  double flip_flops_per_gate_;
  double wire_fj_per_bit_mm_;  // With the wire's registers.
  double lane_pj_;             // Grows with the lane, as it selects from more levels.
  std::vector<double> held_;   // How many of each buffer's values a die holds.
};

}  // namespace

std::vector<InstructionEnergy> instruction_energies(const Design& design) {
  const std::vector<StageSite> sites = stage_sites(design);
  const double scale = design.arch.die.group * switching_scale(design.arch);
  std::vector<InstructionEnergy> energies(design.program.instructions.size());
  EnergyModel model(design);
  for (size_t s = 0; s < sites.size(); ++s) {
    const Stage& stage = design.stages[s];
    for (int index = stage.first_instruction; index < stage.end_instruction; ++index) {
      const Instruction& instruction = design.program.instructions[index];
      InstructionEnergy one = model.energy_of(instruction, stage, sites[s]);
      if (index + 1 == stage.end_instruction) one.per_token.pj[Energy::kWiring] += model.send_pj(instruction, sites[s]);
      energies[index].per_token.add(one.per_token, scale);
      energies[index].per_kv_position.add(one.per_kv_position, scale);
    }
  }
  return energies;
}

}  // namespace hardwire
