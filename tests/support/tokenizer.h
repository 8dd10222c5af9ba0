// A tiny tokenizer, so that tests can run text through seeded checkpoints.
#pragma once

#include <cstdint>
#include <filesystem>

namespace hardwire::testing {

// Ids 0 to 255 are the bytes. Then come these special tokens, and from 260 on, merges of lower-case letters.
inline constexpr int32_t kTinyBosId = 256;      // <|bos|>, put before every text
inline constexpr int32_t kTinyEosId = 257;      // <|eos|>
inline constexpr int32_t kTinyTurnId = 258;     // <|turn|>
inline constexpr int32_t kTinyEndTurnId = 259;  // <|end|>

// Writes tokenizer.json, byte-level BPE with exactly `vocab_size` ids (at least 260), and tokenizer_config.json.
// Its chat template gives "<|bos|><|turn|>user\nHi<|end|><|turn|>assistant\n".
void write_tiny_tokenizer(const std::filesystem::path& folder, int64_t vocab_size);

}  // namespace hardwire::testing
