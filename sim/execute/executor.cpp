// Keeps the work that has been issued, and decides when to run it.
#include "sim/execute/executor.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "models/image/host_transfers.h"
#include "models/support/error.h"
#include "sim/execute/check.h"
#include "sim/execute/operations.h"

namespace hardwire {
namespace {

// Work runs once this many tokens wait at one instruction, which bounds memory.
constexpr size_t kBatchTokens = 128;

// For each instruction, how often its result is read.
std::vector<int> count_reads(const Program& program) {
  std::vector<int> reads(program.instructions.size()), reads_of_buffer(program.buffers.size());
  for (int index = static_cast<int>(reads.size()) - 1; index >= 0; --index) {
    const Instruction& instruction = program.instructions[index];
    if (instruction.output >= 0) reads[index] = std::exchange(reads_of_buffer[instruction.output], 0);
    for (const int input : instruction.inputs) ++reads_of_buffer[input];
  }
  return reads;
}

}  // namespace

struct SequenceState {
  KvStore cache;
  int length = 0;
  std::shared_ptr<const LoadedAdapter> adapter;
};

class Executor::Machine {
 public:
  Machine(const Design& chip, const Rom& rom, int threads, InstructionSet set)
      : design(chip),
        operations(chip, rom, threads, set),
        cache(new_cache()),
        adapters(1 + chip.arch.lora.adapters),
        reads_(count_reads(chip.program)),
        waiting_(reads_.size()) {
    for (const Instruction& instruction : design.program.instructions) {
      if (instruction.opcode == Opcode::kEmbed) id_limit_ = std::min(id_limit_, rom.matrix(instruction.constant).rows);
    }
  }

  KvStore new_cache() const { return KvStore(design); }

  void check_token(int id, int64_t position) const {
    if (id < 0 || id >= id_limit_) {
      throw InputError(fmt::format("token id {} is outside the embedding, which has {} rows", id, id_limit_));
    }
    if (position < 0 || position >= 1 << kPositionBits) {
      throw InputError(fmt::format("position {} is outside the chip's {} positions", position, 1 << kPositionBits));
    }
  }

  std::shared_ptr<TokenValues> begin(int id, int position, std::span<const int> pages, KvStore& store) const {
    check_token(id, position);
    const int needed = position / design.kv.page_tokens + 1;
    if (std::ssize(pages) < needed) {
      throw InputError(fmt::format("position {} needs {} KV pages, and has {}", position, needed, pages.size()));
    }
    auto token = std::make_shared<TokenValues>(TokenValues{.id = id, .position = position, .cache = &store});
    token->pages.assign(pages.begin(), pages.begin() + needed);
    token->buffers.resize(design.program.buffers.size());
    return token;
  }

  // Returns how many tokens now wait there.
  size_t enqueue(int index, const std::shared_ptr<TokenValues>& token) {
    waiting_.at(index).push_back(token);
    return waiting_[index].size();
  }

  void flush() {
    try {
      for (size_t index = 0; index < waiting_.size(); ++index) {
        if (!waiting_[index].empty()) run(static_cast<int>(index), std::exchange(waiting_[index], {}));
      }
    } catch (...) {
      for (auto& tokens : waiting_) tokens.clear();  // They depend on what failed.
      throw;
    }
  }

  const Design& design;
  Operations operations;
  KvStore cache;
  std::vector<std::shared_ptr<const LoadedAdapter>> adapters;
  std::function<void(const Observation&)> observer;

 private:
  void run(int index, const std::vector<std::shared_ptr<TokenValues>>& tokens) {
    const Instruction& instruction = design.program.instructions[index];
    std::vector<TokenValues*> batch;
    for (const auto& token : tokens) {
      batch.push_back(token.get());
      for (const int input : instruction.inputs) {
        if (--token->buffers[input].reads_left < 0) {
          throw std::logic_error(fmt::format("{} was issued for position {} without the instruction that feeds it",
                                             instruction.name, token->position));
        }
      }
    }
    operations.run(instruction, batch);
    for (TokenValues* token : batch) {
      for (const int input : instruction.inputs) {
        if (token->buffers[input].reads_left == 0) operations.release(token->buffers[input]);
      }
      if (instruction.output < 0) continue;
      BufferValue& output = token->buffers[instruction.output];
      output.reads_left = reads_[index];
      const bool is_head = instruction.opcode == Opcode::kHead;
      if (observer)
        observer({index, token->position, is_head ? token->logits : output.wide, output.blocks, token->experts});
    }
  }

  std::vector<int> reads_;
  std::vector<std::vector<std::shared_ptr<TokenValues>>> waiting_;  // For each instruction, in the order of issue.
  int id_limit_ = INT32_MAX;
};

Executor::Executor(const Design& design, const Rom& rom, int threads, InstructionSet set) {
  check_executable(design);
  machine_ = std::make_unique<Machine>(design, rom, threads, set);
}

Executor::~Executor() = default;

std::shared_ptr<TokenValues> Executor::begin(int token_id, int position, std::span<const int> pages,
                                             const Sampling& sampling, int slot, int adapter) {
  auto token = machine_->begin(token_id, position, pages, machine_->cache);
  token->sampling = sampling;
  token->slot = slot;
  token->adapter = machine_->adapters.at(adapter);
  for (const int page : token->pages) {
    if (page < 0 || page >= machine_->design.kv.pages) {
      throw InputError(fmt::format("KV page {} is outside the chip's {} pages", page, machine_->design.kv.pages));
    }
  }
  return token;
}

void Executor::issue(int instruction, const std::shared_ptr<TokenValues>& token) {
  if (machine_->enqueue(instruction, token) >= kBatchTokens) flush();
}

void Executor::flush() { machine_->flush(); }

int Executor::sampled(const TokenValues& token) {
  if (!token.sampled) flush();
  if (!token.sampled) throw std::logic_error("a token was read before it had issued the sampler");
  return *token.sampled;
}

std::span<const Wide> Executor::logits(const TokenValues& token) {
  if (!token.sampled) flush();  // A sampler that waits may yet cap them.
  if (token.logits.empty()) throw std::logic_error("logits were read before the token had issued the head");
  return token.logits;
}

std::span<const int> Executor::experts(const TokenValues& token) {
  flush();
  return token.experts;
}

void Executor::load_adapter(int adapter, std::span<const uint32_t> words) {
  const Design& design = machine_->design;
  if (std::ssize(words) != adapter_words(design)) throw std::logic_error("an adapter has the wrong size for this chip");
  LoadedAdapter loaded;
  for (const int index : adapted_matrices(design)) {
    const Matrix& matrix = design.program.matrices[index];
    LowRankUpdate update = LowRankUpdate::take(words, design.arch.lora.rank, matrix.rows, matrix.columns);
    if (!update.is_zero()) loaded.emplace(index, std::move(update));
  }
  machine_->adapters.at(adapter) = std::make_shared<const LoadedAdapter>(std::move(loaded));
}

void Executor::drop_adapters() { std::ranges::fill(machine_->adapters, nullptr); }

void Executor::save_page(int page, std::span<uint32_t> words) {
  flush();
  const int64_t own = own_page_words(machine_->design);
  machine_->cache.save_page(page, words.first(own));
  if (draft_) draft_->save_page(page, words.subspan(own));
}

void Executor::load_page(int page, std::span<const uint32_t> words) {
  flush();
  const int64_t own = own_page_words(machine_->design);
  machine_->cache.load_page(page, words.first(own));
  if (draft_) draft_->load_page(page, words.subspan(own));
}

void Executor::run_sequence(std::span<const int> token_ids, const LogitsSink& sink, int adapter) {
  extend_sequence(*begin_sequence(adapter), token_ids, sink);
}

std::shared_ptr<SequenceState> Executor::begin_sequence(int adapter) const {
  return std::make_shared<SequenceState>(
      SequenceState{.cache = machine_->new_cache(), .adapter = machine_->adapters.at(adapter)});
}

void Executor::extend_sequence(SequenceState& sequence, std::span<const int> token_ids, const LogitsSink& sink) {
  for (int64_t i = 0; i < std::ssize(token_ids); ++i) machine_->check_token(token_ids[i], sequence.length + i);
  const Design& design = machine_->design;
  std::vector<int> pages(ceil_div(sequence.length + std::ssize(token_ids), design.kv.page_tokens));
  std::iota(pages.begin(), pages.end(), 0);
  std::vector<float> reals(design.program.vocabulary);
  for (size_t first = 0; first < token_ids.size(); first += kBatchTokens) {
    std::vector<std::shared_ptr<TokenValues>> batch;
    for (size_t i = first; i < std::min(token_ids.size(), first + kBatchTokens); ++i) {
      batch.push_back(machine_->begin(token_ids[i], sequence.length++, pages, sequence.cache));
      batch.back()->adapter = sequence.adapter;
      for (int index = 0; index < std::ssize(design.program.instructions); ++index) {
        machine_->enqueue(index, batch.back());
      }
    }
    flush();
    for (const auto& token : batch) {
      std::ranges::transform(logits(*token), reals.begin(), [](Wide logit) { return to_real(logit); });
      sink(token->position, reals);
    }
  }
}

void Executor::observe(std::function<void(const Observation&)> observer) { machine_->observer = std::move(observer); }

Saturations Executor::saturations() {
  flush();
  return machine_->operations.saturations();
}

}  // namespace hardwire
