// What a part of a die is built to hold. A model runs on the part if it needs no more of anything.
#pragma once

#include <string>
#include <vector>

#include "models/isa/memory.h"

namespace hardwire {

// A resource's key in an image, what a person calls it, and whether it is a memory's depth, which headroom adds to.
// One with no name only sizes a macro, and follows from the others.
#define HARDWIRE_RESOURCES(X)                                            \
  X(kScaleWords, "scale_words", "words of scales", true)                 \
  X(kCode0Words, "code0_words", "words of code bit 0", true)             \
  X(kCode1Words, "code1_words", "words of code bit 1", true)             \
  X(kCode2Words, "code2_words", "words of code bit 2", true)             \
  X(kCode3Words, "code3_words", "words of code bit 3", true)             \
  X(kCode4Words, "code4_words", "words of code bit 4", true)             \
  X(kCode5Words, "code5_words", "words of code bit 5", true)             \
  X(kCode6Words, "code6_words", "words of code bit 6", true)             \
  X(kCode7Words, "code7_words", "words of code bit 7", true)             \
  X(kWordBits, "word_bits", "bits in a word", false)                     \
  X(kWords, "words", "words", true)                                      \
  X(kFactors, "factors", "row factors and gains", true)                  \
  X(kBiases, "biases", "biases", true)                                   \
  X(kLevels, "levels", "levels", true)                                   \
  X(kEpsilons, "epsilons", "norms' epsilons", true)                      \
  X(kRopeFrequencies, "rope_frequencies", "RoPE frequencies", true)      \
  X(kInstructions, "instructions", "instructions", true)                 \
  X(kWideRows, "wide_rows", "rows of the wide store", true)              \
  X(kBlockRows, "block_rows", "rows of the block store", true)           \
  X(kSamplerPorts, "sampler_ports", "ports to the sampler", false)       \
  X(kHadamardStages, "hadamard_stages", "stages of key rotation", false) \
  X(kExperts, "experts", "experts", false)                               \
  X(kActiveExperts, "active_experts", "active experts", false)           \
  X(kQueryWidth, "query_width", "query channels", false)                 \
  X(kHeads, "heads", "heads", false)                                     \
  X(kScoredHeads, "scored_heads", "heads with scores", false)            \
  X(kKvBits, "kv_bits", "bits of KV", true)                              \
  X(kKvBuiltBits, "kv_built_bits", "", true)                             \
  X(kKvWordBits, "kv_word_bits", "bits in a word of KV", false)          \
  X(kScoreRows, "score_rows", "rows of scores", false)                   \
  X(kScoreBuiltRows, "score_built_rows", "", false)                      \
  X(kHotBits, "hot_bits", "bits of hot KV", true)                        \
  X(kHotWordBits, "hot_word_bits", "bits in a word of hot KV", false)    \
  X(kHotScoreRows, "hot_score_rows", "rows of scores", false)            \
  X(kSlotBits, "slot_bits", "bits of recurrent state", true)             \
  X(kSlotWordBits, "slot_word_bits", "bits in a word of state", false)   \
  X(kAdaptedRows, "adapted_rows", "adapted rows", true)                  \
  X(kAdaptedColumns, "adapted_columns", "adapted columns", true)         \
  X(kPorts, "ports", "ports", false)                                     \
  X(kStagedBits, "staged_bits", "bits of partial sums", false)

#define HARDWIRE_ENUMERATOR(enumerator, key, name, is_depth) enumerator,
enum class Resource { HARDWIRE_RESOURCES(HARDWIRE_ENUMERATOR) };
#undef HARDWIRE_ENUMERATOR

struct ResourceInfo {
  const char *key, *name;
  bool is_depth;
};
#define HARDWIRE_ROW(enumerator, key, name, is_depth) {key, name, is_depth},
inline constexpr ResourceInfo kResources[] = {HARDWIRE_RESOURCES(HARDWIRE_ROW)};
#undef HARDWIRE_ROW
#undef HARDWIRE_RESOURCES

constexpr const ResourceInfo& info_of(Resource resource) { return kResources[static_cast<int>(resource)]; }

// A tile's array 0 holds its scales, and array 1 + b bit b of its codes.
constexpr Resource tile_words(int array) { return static_cast<Resource>(array); }

struct Capacity {
  // Logic, and what can lie in only one kind of memory, count as kRom.
  struct Size {
    Resource resource = Resource::kScaleWords;
    Memory memory = Memory::kRom;
    double amount = 0;
  };
  std::vector<Size> sizes;            // Any other is 0.
  std::vector<std::string> features;  // Logic that no mask can add, such as "rope on heads of 128". Sorted.

  double operator()(Resource resource, Memory memory = Memory::kRom) const;
  void add(Resource resource, double amount, Memory memory = Memory::kRom);
  void raise(Resource resource, double amount, Memory memory = Memory::kRom);  // To at least so much.
  void provide(const std::string& feature);
  void cover(const Capacity& other);  // Grows until it holds `other` too.
};

}  // namespace hardwire
