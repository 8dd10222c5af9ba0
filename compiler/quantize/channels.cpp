#include "compiler/quantize/channels.h"

#include <numeric>
#include <utility>

namespace hardwire {

void ChannelSource::scale(const Graph& graph, std::vector<float> factors, Balance& balance) const {
  if (step->has_matrix()) {
    balance.constants[graph.matrices[step->constant].name].rows = std::move(factors);
  } else {
    balance.constants[graph.gains[step->constant].name].columns = std::move(factors);
  }
}

std::optional<ChannelSource> source_of(const Graph& graph, int step, int channels) {
  ChannelSource source{nullptr, nullptr, std::vector<int>(channels), channels};
  std::iota(source.outputs.begin(), source.outputs.end(), 0);
  while (graph.readers_of(step).size() == 1) {
    const Step& at = graph.steps[step];
    source.step = &at;
    if (at.opcode == Opcode::kSwiglu || at.opcode == Opcode::kGeglu || at.opcode == Opcode::kGlu) {
      step = at.inputs[1];
    } else if (at.opcode == Opcode::kAttention) {
      step = at.inputs[2];
      source.attention = &at;
      source.output_count = graph.steps[step].width;
      const int shared = at.width / source.output_count * at.head_dim;
      for (int& output : source.outputs) output = output / shared * at.head_dim + output % at.head_dim;
    } else if (at.opcode == Opcode::kLinear) {
      if (graph.shares_constant(at) || graph.matrices[at.constant].stacked_rows() != source.output_count) break;
      return source;
    } else if (at.opcode == Opcode::kNorm || at.opcode == Opcode::kHeadNorm) {
      if (graph.shares_constant(at) || at.active_experts > 0) break;
      source.output_count = graph.gains[at.constant].width;
      for (int& output : source.outputs) output %= source.output_count;
      return source;
    } else {
      break;
    }
  }
  return std::nullopt;
}

}  // namespace hardwire
