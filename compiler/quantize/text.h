// The tokens that calibration runs on.
#pragma once

#include <cstdint>
#include <filesystem>
#include <vector>

#include "compiler/interpret/graph.h"
#include "compiler/quantize/quantize.h"
#include "models/support/file.h"
#include "models/support/parallel.h"
#include "models/tokenizer/tokenizer.h"

namespace hardwire {

// Calibration text is whole sequences of this many tokens, one after another.
int sequence_length(const NetworkShape& shape);

// How many sequences a model samples for itself. Wider matrices need more.
int sequences_to_sample(const Graph& graph, const NetworkShape& shape);

// Sequences that the model samples at temperature 1.
std::vector<int> sample_text(const Model& model, int sequences, uint64_t seed, ThreadPool& pool);

// The user's text, or evenly spread pieces of a long text. Too short a text is an InputError.
std::vector<int> cut_text(const Model& model, const CalibrationText& given);

// The largest text to calibrate or evaluate on. Tokenising takes many times its size in memory.
inline constexpr size_t kMaxTextBytes = 16 * kMiB;

// A text file's tokens, with no special ones added. An error names the file.
std::vector<int> encode_file(const Tokenizer& tokenizer, const std::filesystem::path& file);

}  // namespace hardwire
