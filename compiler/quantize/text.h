// The tokens that calibration runs on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "compiler/interpret/graph.h"
#include "compiler/quantize/quantize.h"
#include "models/support/file.h"
#include "models/support/parallel.h"
#include "models/tokenizer/tokenizer.h"

namespace hardwire {

// Calibration text is whole sequences of this many tokens, one after another.
int sequence_length(const NetworkShape& shape);

// How many sequences a model samples for itself: enough for `tokens`, or by default more for wider matrices.
int sequences_to_sample(const NetworkShape& shape, int tokens = 0);

// A text that every model has: a passage, or seeded tokens if the model has no tokenizer.
inline constexpr int kShortTextSequences = 2;
std::vector<int> short_text(const Model& model, const char* passage, int length);

// With special tokens spelled out. Empty if the model has no tokenizer.
std::string decode_text(const Model& model, std::span<const int> tokens);

// Sequences that the model samples at temperature 1, from many different openings.
std::vector<int> sample_text(const Model& model, int sequences, uint64_t seed, ThreadPool& pool);

// The user's text, or evenly spread pieces of a long text that have about `wanted` tokens. Too short a text is an
// InputError.
std::vector<int> cut_text(const Model& model, const CalibrationText& given, int wanted = 0);

// The largest text to calibrate or evaluate on. Tokenising takes many times its size in memory.
inline constexpr size_t kMaxTextBytes = 16 * kMiB;

// A text file's tokens, with no special ones added. An error names the file.
std::vector<int> encode_file(const Tokenizer& tokenizer, const std::filesystem::path& file);

}  // namespace hardwire
