// Runs a program, one token at a time, as one die would.
#include "tests/oracle/notation.h"

namespace hardwire::oracle {
namespace {

// The columns of the first matrix that reads an instruction's blocks, perhaps through instructions that pass them on.
int columns_of_reader(const Program& program, int writer) {
  for (int index = writer + 1; index < std::ssize(program.instructions); ++index) {
    const Instruction& op = program.instructions[index];
    if (op.inputs.empty() || op.inputs[0] != program.instructions[writer].output) continue;
    const bool is_matrix = op.opcode == Opcode::kLinear || op.opcode == Opcode::kHead;
    return is_matrix ? program.matrices[op.constant].columns : columns_of_reader(program, index);
  }
  throw std::logic_error("no matrix reads " + program.instructions[writer].name);
}

}  // namespace

Chip::Chip(Program program, const std::filesystem::path& rom_file, int kv_bits, int candidates)
    : program_(std::move(program)),
      constants_(read_rom(rom_file, program_)),
      kv_bits_(kv_bits),
      candidates_(candidates) {}

Chip::Step Chip::step(int token, bool samples, const Sampling& sampling) {
  buffers_.clear();
  experts_.clear();
  Step step;
  for (int index = 0; index < std::ssize(program_.instructions); ++index) {
    const Instruction& op = program_.instructions[index];
    if (op.only_to_sample && !samples) continue;
    Result result = run(op, token);
    if (op.opcode == Opcode::kSample) {
      step.logits = buffers_.at(op.inputs[0]).wide;
      std::vector<Logit> candidates = best(step.logits, candidates_);
      if (op.limit != 0) {
        for (Logit& candidate : candidates) candidate.value = cap(candidate.value, 16, op.limit);
        for (int64_t& logit : step.logits) logit = cap(logit, 16, op.limit);
      }
      step.token = sample(candidates, sampling, position_);
      continue;
    }
    if (program_.buffers[op.output].kind == Buffer::Kind::kBlocks && result.blocks.empty())
      result = {.blocks = quantize(result.wide, columns_of_reader(program_, index))};
    result.experts = experts_;
    step.results[index] = buffers_[op.output] = result;
  }
  ++position_;
  return step;
}

Chip::Result Chip::run(const Instruction& op, int token) {
  const auto in = [&](int i) -> const Values& { return buffers_.at(op.inputs[i]).wide; };
  const auto blocks = [&]() -> const Blocks& { return buffers_.at(op.inputs[0]).blocks; };
  const auto factors = [&] { return op.constant < 0 ? std::vector<Scaler>{} : constants_.gains[op.constant].factors; };
  const auto cache = [&]() -> Cache& {
    return caches_.try_emplace(op.state, Cache{op.head_dim, kv_bits_, op.rotates}).first->second;
  };
  switch (op.opcode) {
    case Opcode::kEmbed: return {embed(constants_.matrices[op.constant][token], counts_)};
    case Opcode::kNorm:
    case Opcode::kHeadNorm: return {head_norm(constants_.gains[op.constant], in(0), counts_)};
    case Opcode::kLinear: {
      const Matrix& matrix = program_.matrices[op.constant];
      const std::vector<int> copies = op.experts > 0 ? experts_ : all_copies(matrix.copies);
      return {linear(constants_.matrices[op.constant], matrix.rows, copies, blocks(), counts_)};
    }
    case Opcode::kHead:
      return {linear(std::span(constants_.matrices[op.constant]).first(program_.vocabulary), blocks(), counts_)};
    case Opcode::kRope: return {rope(program_.rope_tables[op.constant].frequencies, position_, in(0), counts_)};
    case Opcode::kSwiglu: return {swiglu(in(0), in(1), counts_)};
    case Opcode::kGeglu: return {geglu(in(0), in(1), counts_)};
    case Opcode::kClampedSwiglu: return {clamped_swiglu(in(0), in(1), op.limit, counts_)};
    case Opcode::kGlu: return {glu(in(0), in(1))};
    case Opcode::kAdd: return {add(in(0), in(1), counts_)};
    case Opcode::kAttention: {
      const std::vector<Scaler> none;
      cache().append(op.rotates ? rotated_key(in(1), op.head_dim, op.centers ? factors() : none, counts_) : in(1),
                     in(2));
      const Values query = op.rotates ? rotated_query(in(0), op.head_dim, counts_) : in(0);
      return {attention(cache(), query, position_, op.window, counts_, {op.limit, op.centers ? none : factors()})};
    }
    case Opcode::kLatentAttention: return {latent_attention(cache(), in(0), in(1), in(2), in(3), op.window, counts_)};
    case Opcode::kRoute: experts_ = route(in(1), factors(), op.router, op.active_experts); return {.blocks = blocks()};
    case Opcode::kCombine:
      return {
          combine(in(0), expert_weights(in(1), experts_, op.router), op.inputs.size() > 2 ? in(2) : Values{}, counts_)};
    case Opcode::kConvolve:
      inputs_[op.state].push_back(in(0));
      return {convolve(factors(), inputs_[op.state], counts_)};
    case Opcode::kGatedDelta:
      return {gated_delta(states_[op.state], factors(), op.head_dim, {in(0), in(1), in(2), in(3), in(4)}, counts_)};
    case Opcode::kSample: return {};
    case Opcode::kQuantize:  // step() quantises whatever goes to a buffer of blocks.
    case Opcode::kAllReduce:
    case Opcode::kAllGather:
    case Opcode::kAllToAll:
    case Opcode::kExchange: return buffers_.at(op.inputs[0]);  // A link changes no value.
    case Opcode::kSquaredRelu:
    case Opcode::kStateSpace:
    case Opcode::kSelectPositions: break;
  }
  throw std::logic_error("the specification gives no values for " + op.name);
}

}  // namespace hardwire::oracle
