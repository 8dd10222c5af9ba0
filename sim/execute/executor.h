// The exact values of a chip's program, with no time in them.
#pragma once

#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "models/image/design.h"
#include "models/isa/format.h"
#include "models/isa/sampling.h"
#include "models/numerics/instruction_set.h"
#include "models/numerics/rom.h"
#include "models/numerics/saturations.h"

namespace hardwire {

// One token on its way through the program.
struct TokenValues;

// The keys and values of a text that runs with no card.
struct SequenceState;

// What an instruction wrote for one token. kHead shows all its logits as wide values; kSample shows nothing.
struct Observation {
  int instruction = 0;
  int position = 0;
  std::span<const Wide> wide;     // One of these is empty.
  std::span<const Block> blocks;  // Padded with zeros to whole blocks.
  std::span<const int> experts;   // The choice of the token's latest kRoute.
};

// Issued work waits until a value is read, or until much is waiting. Then each instruction runs once, in program
// order, over all the tokens that issued it. Call from one thread at a time.
class Executor {
 public:
  // `design` and `rom` must outlive it. 0 threads takes all usable cores.
  Executor(const Design& design, const Rom& rom, int threads = 0, InstructionSet set = best_instruction_set());
  ~Executor();

  // `pages` are the request's KV pages in order, at least as far as `position`. They are copied. Requests that run
  // at once need different slots, because a slot owns the rings of the sliding layers.
  std::shared_ptr<TokenValues> begin(int token_id, int position, std::span<const int> pages, const Sampling& sampling,
                                     int slot = 0, int adapter = 0);
  void issue(int instruction, const std::shared_ptr<TokenValues>& token);

  int sampled(const TokenValues& token);  // Once it has issued kSample.
  // Once it has issued kHead: one for each id of the vocabulary. kSample then applies any soft cap to them.
  std::span<const Wide> logits(const TokenValues& token);
  // Those that the latest kRoute that it has issued chose, best first.
  std::span<const int> experts(const TokenValues& token);
  void flush();  // Runs all that has been issued.

  // The card's bulk transfers, in the sizes of models/image/host_transfers.h. Adapters count from 1, and 0 is none. An
  // adapter that was never loaded changes nothing. A page includes that of the draft.
  void load_adapter(int adapter, std::span<const uint32_t> words);
  void drop_adapters();
  void save_page(int page, std::span<uint32_t> words);
  void load_page(int page, std::span<const uint32_t> words);

  // The draft model's values, or null. Without them, every proposal is token 0.
  void set_draft(std::unique_ptr<Executor> draft) { draft_ = std::move(draft); }
  Executor* draft() const { return draft_.get(); }

  // Runs `token_ids` from position 0 with no card, and yields each position's logits in order. The sequence has a
  // cache of its own, so it may be longer than the chip's.
  using LogitsSink = std::function<void(int position, std::span<const float> logits)>;
  void run_sequence(std::span<const int> token_ids, const LogitsSink& sink, int adapter = 0);

  // The same in parts, so that sequences can take turns. How a sequence is divided changes no logit.
  std::shared_ptr<SequenceState> begin_sequence(int adapter = 0) const;
  void extend_sequence(SequenceState& sequence, std::span<const int> token_ids, const LogitsSink& sink);

  // Calls `observer` on the calling thread after each instruction, for each token in the order of issue.
  void observe(std::function<void(const Observation&)> observer);

  Saturations saturations();  // Of all that has been issued.

 private:
  class Machine;
  std::unique_ptr<Machine> machine_;
  std::unique_ptr<Executor> draft_;
};

}  // namespace hardwire
