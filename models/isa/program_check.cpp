#include "models/isa/program_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>

#include "models/isa/rules.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

constexpr int kMaxInstructions = 1 << 16;
constexpr int kMaxBuffers = 1 << 12;
constexpr int kMaxCopies = 1 << 14;  // Of a matrix, and so experts in a layer.
constexpr int kMaxActiveExperts = 1 << 12;
constexpr double kMaxWeights = 1e15;

// Names find their way into messages, traces and exported sources.
void check_name(const std::string& name) {
  constexpr std::string_view kLetters = "abcdefghijklmnopqrstuvwxyz._0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
  require_within("the program", "the length of a name", std::ssize(name), 1, kMaxNameBytes);
  require(name.find_first_not_of(kLetters) == std::string::npos, name, "must be named in letters, digits, . and _");
}

void check_constants(const Program& program) {
  std::unordered_set<std::string_view> names;
  const auto check_common = [&](const std::string& name, const Derivation& from) {
    check_name(name);
    require(names.insert(name).second, name, "must be the name of one constant only");
    require_within(name, "first_row", from.first_row, 0, kMaxVectorWidth);
    require_within(name, "first_column", from.first_column, 0, kMaxVectorWidth);
  };
  for (const Gain& gain : program.gains) {
    check_common(gain.name, gain.from);
    require_within(gain.name, "width", gain.width, 1, kMaxVectorWidth);
  }
  double weights = 0;
  for (const Matrix& matrix : program.matrices) {
    check_common(matrix.name, matrix.from);
    require_within(matrix.name, "rows", matrix.rows, 1, kMaxVectorWidth);
    require_within(matrix.name, "columns", matrix.columns, 1, kMaxVectorWidth);
    require_within(matrix.name, "copies", matrix.copies, 1, kMaxCopies);
    require_within(matrix.name, "active", matrix.active, 1,
                   std::min(matrix.copies, kMaxVectorWidth / std::max(matrix.rows, matrix.columns)));
    weights += static_cast<double>(matrix.weights());
  }
  require_real_within("the program", "the number of weights", weights, 1, kMaxWeights);
}

void check_sizes(const Program& program) {
  const int64_t instructions = std::ssize(program.instructions);
  require_within("the program", "the number of instructions", instructions, 1, kMaxInstructions);
  require_within("the program", "the number of constants",
                 std::ssize(program.matrices) + std::ssize(program.gains) + std::ssize(program.rope_tables), 1,
                 kMaxInstructions);
  require_within("the program", "the number of buffers", std::ssize(program.buffers), 1, kMaxBuffers);
  require_within("the program", "the number of states", std::ssize(program.states), 1, instructions);
  require_within("the program", "vocabulary", program.vocabulary, 1, kMaxVectorWidth);
  for (const Buffer& buffer : program.buffers) require_within("a buffer", "width", buffer.width, 1, kMaxVectorWidth);
  for (const RopeTable& table : program.rope_tables)
    require_within("a RoPE table", "the number of frequencies", std::ssize(table.frequencies), 1, kMaxHeadDim / 2);
  for (const State& state : program.states) {
    require_within("a state", "width", state.width, 1, kMaxVectorWidth);
    require(state.memory != Memory::kRom, "a state", "is written, so it must not lie in ROM");
  }
}

std::string type_text(const Buffer& buffer) {
  return fmt::format("{}<{}>", Buffer::kKindNames[static_cast<int>(buffer.kind)], buffer.width);
}

// Takes the instructions in order.
class OperandCheck {
 public:
  explicit OperandCheck(const Program& program)
      : program_(program), written_(program.buffers.size()), states_taken_(program.states.size()) {}

  void operator()(const Instruction& step) {
    check_name(step.name);
    const bool is_last = &step == &program_.instructions.back();
    require((step.opcode == Opcode::kSample) == is_last, step.name, "must sample if it is last, and only then");
    require_within(step.name, "layer", step.layer, -1, std::ssize(program_.instructions) - 1);
    require_within(step.name, "window", step.window, 0, INT32_MAX);
    require_within(step.name, "top_positions", step.top_positions, 0, INT32_MAX);
    const bool has_heads = step.opcode == Opcode::kRope || step.opcode == Opcode::kAttention ||
                           step.opcode == Opcode::kGatedDelta || step.opcode == Opcode::kStateSpace;
    require_within(step.name, "head_dim", step.head_dim, 0, has_heads ? kMaxHeadDim : 0);
    if (step.limit != 0 || step.opcode == Opcode::kClampedSwiglu)
      require_real_within(step.name, "limit", step.limit, kMinLimit, kMaxLimit);
    require(step.opcode == Opcode::kAttention || (!step.rotates && !step.centers), step.name,
            "must be an attention to rotate or center its keys");
    check_experts(step);
    check_indices(step);
    check_types(step);
    for (const int input : step.inputs) {
      require(written_[input] && input != step.output, step.name,
              "must read buffers already written, and write another");
      require(!crosses_links(step.opcode) || std::ranges::count(step.inputs, input) == 1, step.name,
              "must not send a buffer twice");
    }
    if (!is_last) written_[step.output] = true;
  }

 private:
  // The width of each of an instruction's inputs, and of its output.
  struct Widths {
    std::vector<int> inputs;
    int output = 0;
  };

  void check_experts(const Instruction& step) {
    require_within(step.name, "experts", step.experts, 0, step.layer < 0 ? 0 : kMaxCopies);
    require_within(step.name, "active_experts", step.active_experts, std::min(step.experts, 1),
                   std::min(step.experts, kMaxActiveExperts));
    if (step.experts == 0) return;
    const Router& router = step.router;
    require_within(step.name, "the number of groups", router.groups, 1, step.experts);
    require_within(step.name, "the number of kept groups", router.kept_groups, 1, router.groups);
    require(
        step.experts % router.groups == 0 && step.experts / router.groups * router.kept_groups >= step.active_experts,
        step.name, "must have equal groups of experts, and keep enough of them");
    if (routing_ == nullptr) routing_ = &step;
    require(step.experts == routing_->experts && step.active_experts == routing_->active_experts, step.name,
            "must have as many experts, and active ones, as the instructions before it");
  }

  int64_t constant_count(ConstantKind kind) const {
    switch (kind) {
      case ConstantKind::kMatrix: return std::ssize(program_.matrices);
      case ConstantKind::kGain: return std::ssize(program_.gains);
      case ConstantKind::kRopeTable: return std::ssize(program_.rope_tables);
      case ConstantKind::kNone: break;
    }
    return 0;
  }

  void check_indices(const Instruction& step) {
    const OpInfo& op = op_info(step.opcode);
    const auto check = [&](const char* key, int index, bool is_used, int64_t count) {
      require_within(step.name, key, index, is_used ? 0 : -1, is_used ? count - 1 : -1);
    };
    require_within(step.name, "the number of inputs", std::ssize(step.inputs), op.min_inputs, op.max_inputs);
    for (const int input : step.inputs) check("an input", input, true, std::ssize(written_));
    check("output", step.output, op.result != OperandKind::kNone, std::ssize(written_));
    const bool has_constant = op.constant != ConstantKind::kNone && (step.constant != -1 || !op.may_lack_constant);
    check("constant", step.constant, has_constant, constant_count(op.constant));
    if (has_constant && op.constant == ConstantKind::kGain) {
      const bool is_norm = step.opcode == Opcode::kNorm || step.opcode == Opcode::kHeadNorm;
      require(program_.gains[step.constant].of_norm == is_norm, step.name,
              "must have a norm's gain if it is a norm, and only then");
    }
    if (op.constant == ConstantKind::kMatrix) {
      require(op.unit == Unit::kTiles || !program_.matrices[step.constant].trellis, step.name,
              "must not read a trellis code, which only tiles decode");
    }
    check("state", step.state, op.has_state, std::ssize(states_taken_));
    if (!op.has_state) return;
    require(!states_taken_[step.state], step.name, "must not share a state with another instruction");
    states_taken_[step.state] = true;
  }

  // Kinds come from the op table, and widths from the instruction's constant or state.
  void check_types(const Instruction& step) const {
    const OpInfo& op = op_info(step.opcode);
    const auto check = [&](int input, int buffer, OperandKind kind, int width) {
      const Buffer wanted{kind_for(step, kind), width};
      if (program_.buffers[buffer] == wanted) return;
      throw InputError(fmt::format("{}: expected {} to be {}, but buffer {} is {}", step.name,
                                   input < 0 ? "the output" : fmt::format("input {}", input), type_text(wanted), buffer,
                                   type_text(program_.buffers[buffer])));
    };
    const Widths widths = widths_for(step);
    for (int index = 0; index < std::ssize(step.inputs); ++index)
      check(index, step.inputs[index], op.inputs[index], widths.inputs[index]);
    if (step.output < 0) return;
    const bool is_fused = op.fuses_quantize && program_.buffers[step.output].kind == Buffer::Kind::kBlocks;
    check(-1, step.output, is_fused ? OperandKind::kBlocks : op.result, widths.output);
  }

  Buffer::Kind kind_for(const Instruction& step, OperandKind kind) const {
    if (kind == OperandKind::kAny) return program_.buffers[step.inputs[0]].kind;
    if (kind == OperandKind::kBlocks) return Buffer::Kind::kBlocks;
    return kind == OperandKind::kCandidates ? Buffer::Kind::kCandidates : Buffer::Kind::kWide;
  }

  static void require_whole_heads(const Instruction& step, int width, int head_dim) {
    if (head_dim > 0 && width % head_dim == 0) return;
    throw InputError(fmt::format("{}: {} values are not a whole number of heads of {}", step.name, width, head_dim));
  }

  const Matrix& matrix_over_tokens(const Instruction& step) const {
    const Matrix& matrix = program_.matrices[step.constant];
    require_within(step.name, "the number of rows, one for each token,", matrix.rows, program_.vocabulary,
                   kMaxVectorWidth);
    return matrix;
  }

  const State& state_of(const Instruction& step, State::Kind kind) const {
    require(program_.states[step.state].kind == kind, step.name,
            fmt::format("must have a state of kind {}", State::kKindNames[static_cast<int>(kind)]));
    return program_.states[step.state];
  }

  void require_factors(const Instruction& step, int count) const {
    if (step.constant >= 0) require_within(step.name, "the number of factors", gain_width(step), count, count);
  }

  int gain_width(const Instruction& step) const { return program_.gains[step.constant].width; }

  Widths latent_widths(const Instruction& step, const std::vector<int>& given) const {
    const int cached = given[2] + given[3];
    require_within(step.name, "the state's width", state_of(step, State::Kind::kLatent).width, cached, cached);
    require_whole_heads(step, given[0], given[2]);
    require(given[1] == int64_t{given[0]} / given[2] * given[3], step.name, "must have a rotated query for each head");
    return {given, given[0]};
  }

  // The inputs are the query, the key, the value, and then one or two numbers for each head of the value.
  Widths recurrence_widths(const Instruction& step, const std::vector<int>& given) const {
    const int keys = given[0], values = given[2], heads = given[3];
    require_whole_heads(step, keys, step.head_dim);
    require(values % heads == 0 && heads % (keys / step.head_dim) == 0, step.name,
            "must have a whole number of value heads for each key");
    const int64_t size = int64_t{values} * step.head_dim;
    require_within(step.name, "the state's width", state_of(step, State::Kind::kRecurrent).width, size, size);
    require_factors(step, heads);
    return {{keys, keys, values, heads, heads}, values};
  }

  Widths widths_for(const Instruction& step) const {
    std::vector<int> given(step.inputs.size());
    std::ranges::transform(step.inputs, given.begin(), [&](int input) { return program_.buffers[input].width; });
    const int width = given.empty() ? 0 : given[0];
    switch (step.opcode) {
      case Opcode::kQuantize:
      case Opcode::kSwiglu:
      case Opcode::kGeglu:
      case Opcode::kClampedSwiglu:
      case Opcode::kSquaredRelu:
      case Opcode::kAdd:
      case Opcode::kSample:
      case Opcode::kAllReduce:
      case Opcode::kAllGather:
      case Opcode::kAllToAll: break;
      case Opcode::kEmbed: return {{}, matrix_over_tokens(step).columns};
      case Opcode::kNorm: return {{gain_width(step)}, width};
      case Opcode::kHeadNorm: require_whole_heads(step, width, gain_width(step)); break;
      case Opcode::kGlu: return {{width == 1 ? 1 : given[1], given[1]}, given[1]};
      case Opcode::kRope: {
        const int64_t rotated = 2 * std::ssize(program_.rope_tables[step.constant].frequencies);
        require_within(step.name, "head_dim, two channels for each RoPE frequency,", step.head_dim, rotated, rotated);
        require_whole_heads(step, width, step.head_dim);
        break;
      }
      case Opcode::kLinear: {
        const Matrix& matrix = program_.matrices[step.constant];
        return {{matrix.columns * (width == matrix.columns ? 1 : matrix.active)}, matrix.rows * matrix.active};
      }
      case Opcode::kHead: return {{matrix_over_tokens(step).columns}, program_.matrices[step.constant].rows};
      case Opcode::kAttention: {
        const int key_width = state_of(step, State::Kind::kKeyValue).width;
        require_whole_heads(step, key_width, step.head_dim);
        require(width % key_width == 0, step.name, "must have a whole number of query heads for each key");
        require_factors(step, step.centers ? key_width : width / step.head_dim);
        require(!step.centers || (step.rotates && step.constant >= 0 && step.limit == 0), step.name,
                "may center its keys only if it rotates them, has a gain and has no soft cap");
        return {{width, key_width, key_width}, width};
      }
      case Opcode::kLatentAttention: return latent_widths(step, given);
      case Opcode::kSelectPositions: state_of(step, State::Kind::kLatent); return {given, 1};
      case Opcode::kConvolve: {
        const int kept = state_of(step, State::Kind::kRecentInputs).width;
        require(kept % width == 0, step.name, "must keep a whole number of inputs");
        require_factors(step, kept + width);
        break;
      }
      case Opcode::kGatedDelta:
      case Opcode::kStateSpace: return recurrence_widths(step, given);
      case Opcode::kRoute: require_factors(step, step.experts); return {{width, step.experts}, width};
      case Opcode::kCombine: {
        const int sum = width / std::max(step.active_experts, 1);
        return {{sum * step.active_experts, step.experts, sum}, sum};
      }
      case Opcode::kExchange: return {given, width};
    }
    return {std::vector(given.size(), width), width};
  }

  const Program& program_;
  std::vector<bool> written_, states_taken_;
  const Instruction* routing_ = nullptr;  // The first with experts. One ExpertDraw serves all layers.
};

}  // namespace

void check_program(const Program& program) {
  check_sizes(program);
  check_constants(program);
  std::ranges::for_each(program.instructions, OperandCheck(program));
}

}  // namespace hardwire
