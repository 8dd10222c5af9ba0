#include "models/image/program_check.h"

#include <algorithm>
#include <string>
#include <unordered_set>
#include <utility>

#include "models/isa/rules.h"

namespace hardwire {
namespace {

using enum Buffer::Kind;

constexpr int kMaxInstructions = 1 << 16;
constexpr int kMaxBuffers = 1 << 12;
constexpr int kMaxInputs = 4;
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
  const auto check_unique = [&](const std::string& name) {
    check_name(name);
    require(names.insert(name).second, name, "must be the name of one constant only");
  };
  for (const Gain& gain : program.gains) {
    check_unique(gain.name);
    require_within(gain.name, "width", gain.width, 1, kMaxVectorWidth);
  }
  double weights = 0;
  for (const Matrix& matrix : program.matrices) {
    check_unique(matrix.name);
    require_within(matrix.name, "rows", matrix.rows, 1, kMaxVectorWidth);
    require_within(matrix.name, "columns", matrix.columns, 1, kMaxVectorWidth);
    require_within(matrix.name, "copies", matrix.copies, 1, kMaxCopies);
    require_within(matrix.name, "active", matrix.active, 1,
                   std::min(matrix.copies, kMaxVectorWidth / std::max(matrix.rows, matrix.columns)));
    weights += static_cast<double>(matrix.weights());
  }
  require_real_within("the program", "the number of weights", weights, 1, kMaxWeights);
}

void check_sizes(const Design& design) {
  const Program& program = design.program;
  const int64_t instructions = std::ssize(program.instructions);
  require_within("the program", "the number of instructions", instructions, 1, kMaxInstructions);
  require_within("the program", "the number of constants", std::ssize(program.matrices) + std::ssize(program.gains), 1,
                 kMaxInstructions);
  require_within("the program", "the number of buffers", std::ssize(program.buffers), 1, kMaxBuffers);
  require_within("the program", "vocabulary", program.vocabulary, 1, kMaxVectorWidth);
  require_within("the program", "head_dim", program.head_dim, 2, kMaxHeadDim);
  require(program.head_dim == 2 * std::ssize(program.rope_frequencies), "a head",
          "must have a RoPE frequency for each pair of channels");
  for (const Buffer& buffer : program.buffers) require_within("a buffer", "width", buffer.width, 1, kMaxVectorWidth);
  require_within("the KV cache", "layers", design.kv.layers, 1, instructions);
  require_within("the KV cache", "width", design.kv.width, 1, kMaxVectorWidth);
  require(design.kv.latent || design.kv.width % program.head_dim == 0, "the KV cache", "must hold whole heads");
}

// Takes the instructions in order.
class OperandCheck {
 public:
  explicit OperandCheck(const Design& design)
      : program_(design.program),
        kv_(design.kv),
        written_(program_.buffers.size()),
        matrices_taken_(program_.matrices.size()),
        gains_taken_(program_.gains.size()),
        caches_taken_(kv_.layers) {}

  void operator()(const Instruction& step) {
    check_name(step.name);
    const bool is_last = &step == &program_.instructions.back();
    require((step.opcode == Opcode::kSample) == is_last, step.name, "must sample if it is last, and only then");
    require_within(step.name, "layer", step.layer, -1, kv_.layers - 1);
    require_within(step.name, "window", step.window, 0, INT32_MAX);
    require_within(step.name, "experts", step.experts, 0, step.layer < 0 ? 0 : kMaxCopies);
    require_within(step.name, "active_experts", step.active_experts, std::min(step.experts, 1),
                   std::min(step.experts, kMaxActiveExperts));
    if (step.experts > 0) {
      if (routing_ == nullptr) routing_ = &step;
      require(step.experts == routing_->experts && step.active_experts == routing_->active_experts, step.name,
              "must have as many experts, and active ones, as the instructions before it");
    }
    require_within(step.name, "the number of inputs", std::ssize(step.inputs), 0, kMaxInputs);

    std::vector<int> used = step.inputs;
    if (is_last) {
      require_within(step.name, "output", step.output, -1, -1);
    } else {
      used.push_back(step.output);
    }
    for (const int index : used) require_within(step.name, "a buffer's number", index, 0, std::ssize(written_) - 1);
    const auto matches = [&](int index, const Buffer& wanted) {
      return program_.buffers[index].kind == wanted.kind && program_.buffers[index].width == wanted.width;
    };
    require(std::ranges::equal(used, signature(step), matches), step.name, "has buffers of the wrong shape");
    for (const int input : step.inputs) {
      require(written_[input] && input != step.output, step.name,
              "must read buffers already written, and write another");
      require(!crosses_links(step.opcode) || std::ranges::count(step.inputs, input) == 1, step.name,
              "must not send a buffer twice");
    }
    if (!is_last) written_[step.output] = true;
  }

 private:
  // A constant or a cache serves one instruction.
  static int take(std::vector<bool>& taken, const Instruction& step, const char* key, int index) {
    require_within(step.name, key, index, 0, std::ssize(taken) - 1);
    require(!taken[index], step.name, "must not share a constant or a KV cache with another instruction");
    taken[index] = true;
    return index;
  }

  const Matrix& take_matrix(const Instruction& step) {
    const Matrix& matrix = program_.matrices[take(matrices_taken_, step, "constant", step.constant)];
    require(step.opcode == Opcode::kLinear || matrix.rows >= program_.vocabulary, step.name,
            "must have a row for each token");
    return matrix;
  }

  int take_gain_width(const Instruction& step) {
    return program_.gains[take(gains_taken_, step, "constant", step.constant)].width;
  }

  void take_cache(const Instruction& step) {
    take(caches_taken_, step, "kv_layer", step.kv_layer);
    require((step.opcode == Opcode::kLatentAttention) == kv_.latent, step.name, "must suit the kind of KV cache");
  }

  // The buffers that an instruction must have, its output last.
  std::vector<Buffer> signature(const Instruction& step) {
    const auto input = [&](size_t index) {
      return index < step.inputs.size() ? program_.buffers[step.inputs[index]] : Buffer{};
    };
    const auto as_wide = [&](size_t index) { return Buffer{kWide, input(index).width}; };
    const int width = input(0).width;
    const Buffer wide{kWide, width}, blocks{kBlocks, width};
    const auto require_heads = [&] { require(width % program_.head_dim == 0, step.name, "must have whole heads"); };
    switch (step.opcode) {
      case Opcode::kEmbed: return {{kWide, take_matrix(step).columns}};
      case Opcode::kNorm: return {{kWide, take_gain_width(step)}, blocks};
      case Opcode::kHeadNorm:
        require(take_gain_width(step) == (kv_.latent ? width : program_.head_dim), step.name,
                "must have a gain as wide as a head");
        if (!kv_.latent) require_heads();
        return {wide, wide};
      case Opcode::kRope: require_heads(); return {wide, wide};
      case Opcode::kLinear: {
        const Matrix& matrix = take_matrix(step);
        return {{kBlocks, matrix.columns * (width == matrix.columns ? 1 : matrix.active)},
                {kWide, matrix.rows * matrix.active}};
      }
      case Opcode::kAttention:
        require(width % kv_.width == 0, step.name, "must have a whole number of query heads for each key");
        take_cache(step);
        return {wide, {kWide, kv_.width}, {kWide, kv_.width}, wide};
      case Opcode::kQuantize: return {wide, blocks};
      case Opcode::kSwiglu: return {wide, wide, blocks};
      case Opcode::kAdd: return {wide, wide, wide};
      case Opcode::kHead: {
        const Matrix& matrix = take_matrix(step);
        return {{kBlocks, matrix.columns}, {kCandidates, matrix.rows}};
      }
      case Opcode::kSample: return {{kCandidates, width}};
      case Opcode::kLatentAttention: take_cache(step); return {wide, as_wide(1), as_wide(2), as_wide(3), wide};
      case Opcode::kRoute: return {blocks, {kWide, step.experts}, blocks};
      case Opcode::kCombine: {
        const Buffer sum{kWide, width / std::max(step.active_experts, 1)};
        return step.inputs.size() == 2 ? std::vector{wide, as_wide(1), sum} : std::vector{wide, as_wide(1), sum, sum};
      }
      case Opcode::kAllReduce:
      case Opcode::kAllToAll: return {wide, wide};
      case Opcode::kAllGather: return {input(0), input(0)};
      case Opcode::kExchange: {
        std::vector<Buffer> buffers(std::max<size_t>(step.inputs.size(), 1) + 1, wide);
        for (size_t index = 1; index < step.inputs.size(); ++index) buffers[index] = as_wide(index);
        return buffers;
      }
    }
    return {};
  }

  const Program& program_;
  const KvCache& kv_;
  std::vector<bool> written_, matrices_taken_, gains_taken_, caches_taken_;
  const Instruction* routing_ = nullptr;  // The first with experts. One Router serves all layers.
};

}  // namespace

void check_program(const Design& design) {
  check_sizes(design);
  check_constants(design.program);
  std::ranges::for_each(design.program.instructions, OperandCheck(design));
}

}  // namespace hardwire
