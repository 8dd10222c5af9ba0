#include "models/checkpoint/stored_names.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>
#include <string_view>
#include <utility>

#include "models/checkpoint/stored_tensors.h"
#include "models/support/error.h"

namespace hardwire {
namespace {

// A part of a name as published, and as `transformers` 5 has it in memory and can save it.
constexpr std::pair<std::string_view, std::string_view> kRenamings[] = {
    {".block_sparse_moe.input_linear.weight", ".block_sparse_moe.experts.gate_up_proj"},
    {".block_sparse_moe.output_linear.weight", ".block_sparse_moe.experts.down_proj"},
    {".block_sparse_moe.router.layer.", ".block_sparse_moe.router."},
    {".block_sparse_moe.", ".mlp."}};

// The first renaming that applies.
std::string name_in_memory(std::string name) {
  for (const auto& [published, newer] : kRenamings) {
    if (const size_t at = name.find(published); at != std::string::npos)
      return name.replace(at, published.size(), newer);
  }
  return name;
}

void rename(const std::string& from, const std::string& to, LazyTensors& tensors) {
  if (tensors.contains(to)) return;
  if (auto found = tensors.extract(from)) tensors.emplace(to, std::move(found.mapped()));
}

// Gives each tensor that is not expected the name that `name_of` returns, unless that is taken.
template <typename NameOf>
void rename_others(const std::set<std::string>& expected, LazyTensors& tensors, const NameOf& name_of) {
  std::vector<std::pair<std::string, std::string>> moves;
  for (const auto& [name, tensor] : tensors) {
    if (!expected.contains(name)) moves.emplace_back(name, name_of(tensor.name));
  }
  for (const auto& [from, to] : moves) rename(from, to, tensors);
}

// A layer's experts in two tensors: gate_up_proj is experts x (gate's rows, then up's) x inputs, and down_proj is
// experts x outputs x inputs. Qwen3-VL is published with each expert transposed, which only the shapes show.
void unstack_experts(const NetworkShape& shape, const std::string& module, const std::array<const char*, 3>& matrices,
                     LazyTensors& tensors) {
  const std::string stem = name_in_memory(module);
  for (const char* stack : {"gate_up_proj", "down_proj"}) rename(module + stack, stem + stack, tensors);
  if (!tensors.contains(stem + "gate_up_proj") || !tensors.contains(stem + "down_proj")) return;
  LazyTensor gate_up = tensors.extract(stem + "gate_up_proj").mapped();
  LazyTensor down = tensors.extract(stem + "down_proj").mapped();
  const int64_t count = shape.experts.count, hidden = shape.experts.width, width = shape.width;
  if (shape.family == "qwen3_vl_moe_text" && gate_up.extents == Extents{count, width, 2 * hidden} &&
      down.extents == Extents{count, hidden, width}) {
    gate_up = transposed(gate_up);
    down = transposed(down);
  }
  for (const auto& [stack, extents] :
       {std::pair(&gate_up, Extents{count, 2 * hidden, width}), {&down, {count, width, hidden}}}) {
    if (stack->extents == extents) continue;
    throw InputError(fmt::format("{}: {} stacks the experts in the shape {}, and config.json implies {}", stack->file,
                                 stack->name, describe_extents(stack->extents), describe_extents(extents)),
                     "check that the config and the weights are of the same model");
  }
  const int64_t size = hidden * width;
  for (int64_t expert = 0; expert < count; ++expert) {
    const std::array parts = {part_of(gate_up, 2 * expert * size, {hidden, width}),
                              part_of(gate_up, (2 * expert + 1) * size, {hidden, width}),
                              part_of(down, expert * size, {width, hidden})};
    for (size_t part = 0; part < parts.size(); ++part) {
      const std::string name = fmt::format("{}{}.{}.weight", module, expert, matrices[part]);
      if (tensors.emplace(name, parts[part]).second) continue;
      throw InputError(fmt::format("{} holds {} both alone and in {}", parts[part].file, name, parts[part].name),
                       "download the index and the shards again, from one revision");
    }
  }
}

}  // namespace

std::string text_model_name(const std::string& stored) {
  if (stored == std::string("language_model.") + kHeadTensor || stored == kHeadTensor) return kHeadTensor;
  for (const std::string_view prefix :
       {"model.language_model.", "language_model.model.", "language_model.", "model."}) {
    if (stored.starts_with(prefix)) return "model." + stored.substr(prefix.size());
  }
  return "model." + stored;
}

bool is_unread(const NetworkShape& shape, const std::string& stored) {
  const std::string name = text_model_name(stored);
  return stored.ends_with("rotary_emb.inv_freq") || std::ranges::any_of(shape.unread_tensors, [&](const auto& prefix) {
           return name.starts_with(text_model_name(prefix));
         });
}

void restore_names(const NetworkShape& shape, const std::vector<TensorShape>& expected, LazyTensors& tensors) {
  constexpr std::array<const char*, 3> kExpertMatrices[] = {{"gate_proj", "up_proj", "down_proj"}, {"w1", "w3", "w2"}};
  std::set<std::string> names = {kHeadTensor};
  for (const TensorShape& wanted : expected) names.insert(wanted.name);
  rename_others(names, tensors, text_model_name);
  for (const TensorShape& wanted : expected) {
    rename(name_in_memory(wanted.name), wanted.name, tensors);
    for (const auto& matrices : kExpertMatrices) {
      const std::string first = fmt::format("0.{}.weight", matrices[0]);
      if (wanted.name.ends_with(".experts." + first))
        unstack_experts(shape, wanted.name.substr(0, wanted.name.size() - first.size()), matrices, tensors);
    }
  }
  rename_others(names, tensors, std::identity());  // An error names what is left as it is stored.
}

}  // namespace hardwire
