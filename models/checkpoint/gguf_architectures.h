// What llama.cpp's converter does to each family: the keys that it writes, and how it names and stores the tensors.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "models/checkpoint/gguf_file.h"
#include "models/checkpoint/gguf_keys.h"

namespace hardwire {

using GgufParts = std::vector<std::unique_ptr<const GgufFile>>;  // The first has the keys.

// Null if no part has the tensor.
const GgufFile* part_with(const GgufParts& parts, const std::string& tensor);

// These divide the frequencies of RoPE's pairs. They stand for the config's scaling, and are not weights.
inline constexpr char kGgufRopeTensor[] = "rope_freqs.weight";
inline constexpr char kGgufLongRopeTensor[] = "rope_factors_long.weight";
inline constexpr char kGgufShortRopeTensor[] = "rope_factors_short.weight";

// From llama.cpp's name for a layer's module, or for one of its tensors, to that of `transformers`.
using GgufNames = std::map<std::string, std::string>;

struct GgufArchitecture {
  std::string_view name;        // general.architecture, which starts each of its keys.
  std::string_view model_type;  // In config.json, unless read_own_keys finds another.
  // Completes a config that has what all architectures share.
  void (*read_own_keys)(GgufKeys& keys, const GgufParts& parts, Json& config) = nullptr;
  GgufNames names;                      // Where they differ from the usual ones.
  bool interleaves_rope_pairs = false;  // The converter reorders the rows of q and k.
  bool adds_one_to_norms = false;
  bool alternates_gate_and_up = false;  // The family's experts are transposed, with gate's and up's outputs in turn.
};

const GgufArchitecture& gguf_architecture(const GgufFile& file);

}  // namespace hardwire
