// A tokenizer as data in memory, whatever file format it came from. `read_tokenizer` makes a description from
// tokenizer.json, and `Tokenizer` is built from any description.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "models/tokenizer/added_tokens.h"
#include "models/tokenizer/bpe.h"
#include "models/tokenizer/steps.h"

namespace hardwire {

// The fields are in the order in which encoding, and then decoding, uses them. steps.h makes the steps.
struct TokenizerDescription {
  std::string source;  // Names the tokenizer in errors, such as the path of its file.

  std::vector<AddedToken> added_tokens;  // Each has its id, which may also be in the vocabulary.
  bool splits_special_tokens = false;    // Special tokens are encoded as plain text, wherever they appear.
  std::vector<Rewriter> normalizers;
  std::vector<Splitter> pre_tokenizers;
  Bpe bpe;                                     // The vocabulary and the merges.
  std::vector<int32_t> ids_before, ids_after;  // Put around a plain prompt, such as BOS.

  std::vector<Rewriter> decoders;    // Turn one token of the vocabulary into the bytes that it stands for.
  bool drops_opening_space = false;  // Decoding drops a text's first space, as Llama 2's decoder does.
  std::optional<int32_t> eos_id;
};

}  // namespace hardwire
