#include "sim/card/die_links.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "models/timing/link_format.h"
#include "models/timing/traffic.h"
#include "sim/card/core.h"
#include "sim/execute/executor.h"
#include "sim/execute/sum_range.h"
#include "sim/execute/transfer.h"
#include "sim/links/bit_errors.h"
#include "sim/links/network.h"

namespace hardwire {

using Words = Network::Words;

namespace {

// An all-to-all leaves each die with every die's terms of its own share. Gives the sums of all the shares in turn.
Words summed_shares(const std::vector<Words>& by_die) {
  Words sums;
  for (const Words& terms : by_die) {
    const size_t first = sums.size(), share = terms.size() / by_die.size();
    sums.resize(first + share);
    for (size_t i = 0; i < terms.size(); ++i) sums[first + i % share] += terms[i];
  }
  return sums;
}

DieLinks::Done after_all(int calls, DieLinks::Done done) {
  return [left = std::make_shared<int>(calls), done = std::move(done)] {
    if (--*left == 0) done();
  };
}

}  // namespace

struct DieLinks::CountedNetwork {
  CountedNetwork(const LinkSettings& link, int dies, int group, uint64_t seed, int64_t period_ps, int alike)
      : network(sc_core::sc_gen_unique_name("links"), link, dies, group, seed, period_ps), copies(alike) {}

  Network network;
  int copies;
  int64_t counted_bytes = 0;
};

// The values that an instruction reads, taken out of a wave's tokens until they arrive.
class DieLinks::WavePayload {
 public:
  // Partial sums travel in words of `sum_bits`. A token whose sums do not fit keeps them, and is listed in `escaped`.
  WavePayload(const Design& design, Executor& executor, const Instruction* reader, const Wave& wave, int sum_bits)
      : design_(design), reader_(reader), sum_bits_(sum_bits) {
    executor.flush();
    for (const WaveToken& token : wave) {
      if (!token.runs(*reader)) continue;
      std::optional<SumRange> range;
      if (sum_bits < kFullSumBits) range.emplace(sums_before(*reader, *token.values));
      if (range && range->bits() > sum_bits) {
        escaped.push_back(token);
      } else {
        load(*token.values, range);
      }
    }
  }

  // Parts arrive one after another, or as their sum.
  void unload(std::span<const int64_t> arrived) const {
    std::vector<Words> words(tokens_.size());
    for (size_t part = 0; !arrived.empty(); ++part) {
      for (size_t token = 0; token < tokens_.size(); ++token) {
        const std::span<const int64_t> own = arrived.first(tokens_[token].lengths.at(part));
        words[token].insert(words[token].end(), own.begin(), own.end());
        arrived = arrived.subspan(own.size());
      }
    }
    for (size_t token = 0; token < tokens_.size(); ++token) {
      if (tokens_[token].range) tokens_[token].range->widen(words[token], sum_bits_);
      give_inputs(design_, *reader_, *tokens_[token].values, words[token]);
    }
  }

  std::vector<Words> parts;  // One for each sending die, holding that die's piece of every token in turn.
  Wave escaped;

 private:
  struct Loaded {
    TokenValues* values;
    std::optional<SumRange> range;  // If its pieces are narrowed sums.
    std::vector<size_t> lengths;    // Of its pieces.
  };

  void load(TokenValues& values, const std::optional<SumRange>& range) {
    std::vector<Words> own = take_inputs(design_, *reader_, values);
    parts.resize(own.size());
    Loaded& loaded = tokens_.emplace_back(Loaded{&values, range, {}});
    for (size_t part = 0; part < own.size(); ++part) {
      if (range) range->narrow(own[part]);
      parts[part].insert(parts[part].end(), own[part].begin(), own[part].end());
      loaded.lengths.push_back(own[part].size());
    }
  }

  const Design& design_;
  const Instruction* reader_;
  int sum_bits_;
  std::vector<Loaded> tokens_;
};

DieLinks::DieLinks(const Design& design, Executor* executor, Activity& activity)
    : design_(design), executor_(executor), activity_(activity) {
  const Architecture& arch = design.arch;
  const int dies = networked_dies(design);
  const uint64_t seed = network_seed(arch);
  const auto period_ps = static_cast<int64_t>(clock_period(design).value());
  if (dies > 1) network_ = std::make_unique<CountedNetwork>(arch.link, dies, arch.die.group, seed, period_ps, 1);
  for (int die = 0; arch.kv.separate_dies && die < dies; die += arch.die.group) {
    to_kv_dies_[die] =
        std::make_unique<CountedNetwork>(kv_link(arch.link), 2, 1, seed + die + 1, period_ps, arch.die.group);
  }
}

DieLinks::~DieLinks() = default;

int64_t DieLinks::notice_cycles(const Stage& stage) const {
  return network_ ? hardwire::notice_cycles(design_, network_->network.interconnect(), stage) : 0;
}

int64_t DieLinks::confirm_cycles(const Stage& stage) const {
  return network_ ? hardwire::confirm_cycles(design_, network_->network.interconnect(), stage) : 0;
}

void DieLinks::cross(int die, const Instruction& instruction, const Wave& wave, Crossed done) {
  const int64_t bytes = instruction.link_bytes *
                        std::ranges::count_if(wave, [&](const WaveToken& token) { return token.runs(instruction); });
  if (instruction.opcode != Opcode::kExchange) {
    const int sum_bits = executor_ != nullptr && instruction.opcode == Opcode::kAllReduce
                             ? sum_bits_in(design_.arch, instruction.link_bytes, width_of(instruction))
                             : kFullSumBits;
    return collective(die, instruction, wave, bytes, sum_bits, std::move(done));
  }
  const auto payload = payload_of(&instruction, wave, kFullSumBits);
  CountedNetwork& links = *to_kv_dies_.at(die);
  const int to = instruction.inputs.size() > 1 ? 1 : 0;  // Several operands go out, and one result comes back.
  start(links, {.from = 1 - to, .to = to, .bytes = bytes}, &instruction, payload,
        [finished = std::move(done)] { finished({}); });
}

// The dies learn that a token's sums do not fit only from the range that arrives with them. So that token takes its
// place in the narrow all-reduce, and then in a second one at full width.
void DieLinks::repeat(int die, const Instruction& instruction, const Wave& escaped, Crossed done) {
  const int64_t tokens = std::ssize(escaped);
  activity_.sum_escapes += static_cast<double>(tokens);
  collective(die, instruction, escaped, tokens * width_of(instruction) * kFullSumBits / 8, kFullSumBits,
             std::move(done));
}

void DieLinks::collective(int die, const Instruction& instruction, const Wave& wave, int64_t bytes, int sum_bits,
                          Crossed done) {
  const auto payload = payload_of(&instruction, wave, sum_bits);
  start(*network_, {.collective = collective_of(instruction.opcode), .from = die, .bytes = bytes}, &instruction,
        payload, [payload, finished = std::move(done)] { finished(payload ? payload->escaped : Wave()); });
}

// Every die of a group has the same residual stream, so the first die's message alone carries the values.
void DieLinks::send(int from, int to, int bytes_per_token, const Instruction* reader, const Wave& wave, Done done) {
  start(*network_,
        {.from = from, .to = to, .dies = design_.arch.die.group, .bytes = bytes_per_token * std::ssize(wave)}, reader,
        payload_of(reader, wave, kFullSumBits), std::move(done));
}

// With separate KV dies the KV takes three hops. Each hop ends on all dies before the next starts.
void DieLinks::hand_over_kv(int positions, Done done) {
  const int dies = design_.pipeline_dies();
  over_kv_links(dies, positions, [this, dies, positions, done = std::move(done)] {
    const Done arrived = after_all(dies, [this, positions, done] { over_kv_links(0, positions, done); });
    for (int die = 0; const int64_t bytes : kv_bytes_by_die(design_, positions)) {
      start(*network_, {.from = dies + die, .to = die, .bytes = bytes}, nullptr, nullptr, arrived);
      ++die;
    }
  });
}

// Out of the prefill pipeline's KV dies, or into the decode pipeline's KV dies.
void DieLinks::over_kv_links(int first_die, int positions, const Done& done) {
  if (to_kv_dies_.empty()) return done();
  const std::vector<int64_t> bytes = kv_bytes_by_die(design_, positions);
  const int to = first_die == 0 ? 1 : 0;
  const Done arrived = after_all(pipeline_groups(design_), done);
  for (int die = 0; die < std::ssize(bytes); die += design_.arch.die.group)
    start(*to_kv_dies_.at(first_die + die), {.from = 1 - to, .to = to, .bytes = bytes[die]}, nullptr, nullptr, arrived);
}

std::shared_ptr<DieLinks::WavePayload> DieLinks::payload_of(const Instruction* reader, const Wave& wave, int sum_bits) {
  if (executor_ == nullptr || reader == nullptr) return nullptr;
  return std::make_shared<WavePayload>(design_, *executor_, reader, wave, sum_bits);
}

// Of transfers that start together, that of the wave which is furthest along goes first.
void DieLinks::start(CountedNetwork& links, const LinkTransfer& transfer, const Instruction* reader,
                     const std::shared_ptr<WavePayload>& payload, Done done) {
  const std::vector<Instruction>& program = design_.program.instructions;
  const auto priority = static_cast<int>(reader != nullptr ? reader - program.data() : std::ssize(program));
  auto arrived = [this, &links, payload, in_shares = transfer.collective == Collective::kAllToAll,
                  done = std::move(done)](const std::vector<Words>& results) {
    if (!results.empty()) payload->unload(in_shares ? summed_shares(results) : results.back());
    const int64_t bytes = links.network.counters().link_bytes;
    activity_.link_bytes += static_cast<double>(links.copies * (bytes - std::exchange(links.counted_bytes, bytes)));
    done();
  };
  links.network.start(transfer, payload ? std::move(payload->parts) : std::vector<Words>(), std::move(arrived),
                      priority);
}

}  // namespace hardwire
