#include "rtl/export/die_share.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "models/support/integers.h"
#include "rtl/export/limits.h"

namespace hardwire {
namespace {

constexpr const char* kByLayer = "--set die.group=1";
constexpr Opcode kWorkInShares[] = {Opcode::kEmbed,     Opcode::kLinear,   Opcode::kHead,         Opcode::kHeadNorm,
                                    Opcode::kRope,      Opcode::kQuantize, Opcode::kSwiglu,       Opcode::kGeglu,
                                    Opcode::kAttention, Opcode::kGlu,      Opcode::kClampedSwiglu};

// A share that is the whole, such as a single KV head, lies on every die.
int first_of(int rank, int share, int whole) { return share < whole ? rank * share : 0; }

}  // namespace

DieShare::DieShare(const Design& design, int rank, const Rom* rom) : whole_design_(design), whole_rom_(rom) {
  if (design.arch.die.group == 1) return;
  Program& program = design_.emplace(design).program;
  corners_.resize(program.matrices.size());
  first_channels_.resize(program.gains.size());

  // A buffer holds shares of several widths in turn, and becomes one buffer for each.
  std::map<std::pair<int, int>, int> narrowed;
  std::map<int, int> latest;
  std::set<int> matrices;
  for (Instruction& step : program.instructions) {
    if (op_info(step.opcode).constant == ConstantKind::kMatrix && !matrices.insert(step.constant).second)
      refuse_rtl(step.name + " shares its matrix", "no shared matrix on a group of dies", kByLayer);
    for (int& input : step.inputs) input = latest.at(input);
    if (step.split != Split::kNone) divide(step, rank);
    if (step.output < 0) continue;
    const int whole = step.output;
    if (step.split == Split::kOutputs) {
      const auto [place, is_new] = narrowed.try_emplace({whole, step.share}, std::ssize(program.buffers));
      if (is_new) program.buffers.push_back({program.buffers[whole].kind, step.share});
      step.output = place->second;
    }
    latest[whole] = step.output;
  }
  if (rom == nullptr) return;
  const std::filesystem::path path = folder_.emplace() / "rom";
  write_rom(path);
  rom_.emplace(path, program);
}

void DieShare::divide(Instruction& step, int rank) {
  Program& program = design_->program;
  if (step.split == Split::kCopies || std::ranges::count(kWorkInShares, step.opcode) == 0) {
    refuse_rtl(fmt::format("the dies divide {}, which is a {}", step.name, op_info(step.opcode).name),
               "only dividing matrices, heads and channels", kByLayer);
  }
  if (step.opcode == Opcode::kAttention) divide_attention(step, rank);
  if (op_info(step.opcode).constant != ConstantKind::kMatrix) return;
  Matrix& matrix = program.matrices[step.constant];
  Corner& corner = corners_[step.constant];
  if (step.split == Split::kInputs || step.opcode == Opcode::kEmbed) {
    corner.column = rank * static_cast<int>(round_up(step.share, kBlockSize));
    matrix.columns = step.share;
  } else {
    corner.row = first_of(rank, step.share, matrix.rows);
    matrix.rows = step.share;
  }
  if (step.opcode == Opcode::kHead) program.vocabulary = std::min(program.vocabulary - corner.row, step.share);
}

void DieShare::divide_attention(const Instruction& step, int rank) {
  Program& program = design_->program;
  const int queries = program.buffers[step.output].width, keys = program.states[step.state].width;
  const int own_keys = program.buffers[step.inputs[1]].width;
  if (2 * step.share != queries || (2 * own_keys != keys && keys != step.head_dim)) {
    refuse_rtl(fmt::format("a die has {} of the {} query channels of {}, and {} of its {} key channels", step.share,
                           queries, step.name, own_keys, keys),
               "only halves, or a single KV head", kByLayer);
  }
  program.states[step.state].width = own_keys;
  if (step.constant < 0) return;
  const int width = step.centers ? own_keys : step.share / step.head_dim;
  first_channels_[step.constant] = first_of(rank, width, whole_design_.program.gains[step.constant].width);
  program.gains[step.constant].width = width;
}

void DieShare::write_rom(const std::filesystem::path& path) const {
  const Program& program = design_->program;
  RomWriter writer(path, program);
  for (int index = 0; index < std::ssize(program.matrices); ++index) {
    const PackedMatrix& whole = whole_rom_->matrix(index);
    const Corner corner = corners_[index];
    QuantizedMatrix own(program.matrices[index]);
    own.levels = whole.levels;
    const int rows = std::min(own.rows, whole.rows - corner.row);
    const int columns = std::clamp(whole.columns - corner.column, 0, own.columns);
    const QuantizedMatrix from = whole.unpack(corner.row, rows);
    for (int64_t row = 0; row < rows && columns > 0; ++row) {
      std::copy_n(&from.codes[row * from.columns + corner.column], columns, &own.codes[row * own.columns]);
      std::copy_n(&from.scales[row * from.groups() + corner.column / kBlockSize], block_count(columns),
                  &own.scales[row * own.groups()]);
    }
    std::ranges::copy(from.factors, own.factors.begin());
    std::ranges::copy(from.biases, own.biases.begin());
    writer.write(index, own);
  }
  for (int index = 0; index < std::ssize(program.gains); ++index) {
    const QuantizedGain& whole = whole_rom_->gain(index);
    const auto first = whole.factors.begin() + first_channels_[index];
    writer.write(index, QuantizedGain{{first, first + program.gains[index].width}, whole.epsilon});
  }
  writer.finish();
}

}  // namespace hardwire
