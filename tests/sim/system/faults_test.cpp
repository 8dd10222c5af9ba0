// Injected faults and the recovery from them, with real values.
#include "sim/pcie/faults.h"

#include <gmock/gmock.h>

#include <list>
#include <set>

#include "runtime/engine/engine.h"
#include "sim/execute/executor.h"
#include "sim/system/system.h"
#include "tests/sim/system/timed_llama.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace hardwire {
namespace {

using namespace std::chrono_literals;
using ::testing::HasSubstr;

struct Reply {
  std::vector<int> tokens;
  std::optional<Finish> finish;
  int cached_tokens = 0;

  Listener listener() {
    return [this](const Output& output) {
      EXPECT_FALSE(finish) << "an output after the last";
      if (output.token) tokens.push_back(*output.token);
      finish = output.finish;
      cached_tokens = std::max(cached_tokens, output.cached_tokens);
    };
  }
};

// For another card, where it goes on exactly where it stopped.
Request rest_of(Request request, const Reply& so_far) {
  request.prompt.insert(request.prompt.end(), so_far.tokens.begin(), so_far.tokens.end());
  request.max_tokens -= static_cast<int>(so_far.tokens.size());
  return request;
}

struct Card {
  Card(const Design& design, const Rom& rom, const Faults& faults = {}, int log2_ring_entries = 2)
      : executor(design, rom, 1),
        system(design, with_draft(executor, design, rom)),
        engine(system.bus(), design, log2_ring_entries) {
    for (int adapter = 1; design.arch.has_lora() && adapter <= 2; ++adapter)
      engine.load_adapter(adapter, testing::seeded_adapter(design, adapter));
    system.inject(faults);
  }

  // The draft model is the target without its adapters.
  static Executor* with_draft(Executor& target, const Design& design, const Rom& rom) {
    if (design.draft) target.set_draft(std::make_unique<Executor>(*design.draft, rom, 1));
    return &target;
  }

  void expect_empty() const {
    const Load load = engine.load();
    EXPECT_EQ(engine.free_pages(), 16);
    EXPECT_THAT((std::array<int64_t, 3>{load.queued, load.running, load.prompt_tokens}), ::testing::Each(0));
  }

  Executor executor;
  System system;
  Engine engine;
};

struct Faulty : ::testing::Test {
  explicit Faulty(Design chip = testing::timed_llama()) : design(std::move(chip)) {
    Random random(1);
    for (size_t i = 0; i < requests.size(); ++i) {
      Request& request = requests[i];
      request = {.prompt = std::vector(random.between(2, 40), 0),
                 .max_tokens = static_cast<int>(random.between(4, 32)),
                 .temperature = i % 4 == 0 ? 0.0 : 8.0,
                 .seed = random.next()};
      for (int& token : request.prompt) token = static_cast<int>(random.between(0, 99));
      if (design.arch.has_lora()) {  // Three texts, of which each request takes a part.
        for (size_t at = 0; at + 1 < request.prompt.size(); ++at)
          request.prompt[at] = static_cast<int>((i % 3 + at) % 7);
        request.adapter = static_cast<int>(i % 3);
      }
      if (i % 4 == 1) request.stop_ids = {run_alone(request).tokens[3]};
      alone[i] = run_alone(request);
    }
  }

  Reply run_alone(const Request& request) const {
    const Design plain = design.arch.has_lora() ? testing::with_lora(testing::timed_llama()) : design;
    Card card(plain, rom);
    Reply reply;
    card.engine.submit(request, reply.listener());
    card.engine.run();
    return reply;
  }

  // Runs them all at once, and expects what each gave alone.
  BusTime run_all(Card& card) {
    std::vector<Reply> replies(requests.size());
    for (size_t i = 0; i < requests.size(); ++i) card.engine.submit(requests[i], replies[i].listener());
    card.engine.run();
    for (size_t i = 0; i < requests.size(); ++i) EXPECT_EQ(replies[i].tokens, alone[i].tokens);
    card.expect_empty();
    return card.engine.now();
  }

  Activity thousand_runs();

  const Design design;
  const testing::TempFolder folder;
  const Rom rom = testing::seeded_rom(folder / "rom.safetensors", design.program);
  std::vector<Request> requests{24};
  std::vector<Reply> alone{24};
  int64_t cached_tokens = 0;
};

// Otherwise the rest could not see a damaged KV page.
TEST_F(Faulty, RepliesDependOnTheOldestTokenInTheCache) {
  int changed = 0;
  for (size_t i = 0; i < requests.size(); ++i) {
    requests[i].prompt[0] ^= 1;
    changed += run_alone(requests[i]).tokens != alone[i].tokens;
  }
  EXPECT_GT(changed, 8);
}

TEST_F(Faulty, HealthyCardNeedsNoRecovery) {
  Card card(design, rom, {}, 10);
  run_all(card);
  const Recoveries& did = card.engine.recoveries();
  EXPECT_EQ(did.polled_completions + did.full_rings + did.timeouts + did.resets + did.resubmitted, 0);
}

TEST_F(Faulty, EachRecoverableFaultCostsOnlyTime) {
  Card healthy(design, rom);
  const BusTime healthy_time = run_all(healthy);
  const auto under = [&](FaultKind kind, double chance) {
    Faults faults;
    faults.chance[kind] = chance;
    Card card(design, rom, faults);
    EXPECT_GT(run_all(card), healthy_time) << kFaultNames[kind];
    EXPECT_GT(card.system.faults_struck()[kind], 0) << kFaultNames[kind];
    return card.engine.recoveries();
  };
  EXPECT_EQ(under(kCorruptPacket, 0.9).resets, 0);
  const Recoveries lost = under(kLostInterrupt, 1), full = under(kFullRing, 0.3);
  EXPECT_GT(lost.polled_completions, 0);
  EXPECT_GT(full.full_rings, healthy.engine.recoveries().full_rings);
  EXPECT_EQ(lost.resets + full.resets, 0);
  for (const Recoveries& did : {under(kStalledDma, 0.2), under(kHang, 0.02)}) {
    EXPECT_GT(did.resets, 0);
    EXPECT_GT(did.resubmitted, 0);
  }
}

// Requests arrive and are cancelled at random. A card that is lost is replaced by a new one with the same faults.
Activity Faulty::thousand_runs() {
  struct Ticket {
    int64_t index = 0;  // Of its request.
    Reply reply;
    RequestId id = 0;  // On the newest card.
    bool cancelled = false;
  };
  constexpr ByFault<double> kMostChance = {0.3, 0.5, 0.15, 0.1, 0.02, 0.004};
  ByFault<int64_t> struck{};
  Recoveries did;
  Activity activity;
  int64_t moved = 0, cancelled = 0, stopped = 0, preemptions = 0, tokens = 0;
  for (uint64_t seed = 0; seed < 1000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    Faults faults;
    for (int kind = 0; kind < kFaultKindCount; ++kind) {
      faults.chance[kind] = random.uniform() < 0.7 ? kMostChance[kind] * random.uniform() : 0;
    }
    std::list<Card> cards;
    const auto add_card = [&] {
      faults.seed = random.next();
      return &cards.emplace_back(design, rom, faults, random.between(1, 4)).engine;
    };
    Engine* engine = add_card();
    std::list<Ticket> tickets;
    const auto place = [&](Ticket& ticket) {
      return ticket.id = engine->submit(rest_of(requests[ticket.index], ticket.reply), ticket.reply.listener());
    };
    const auto step = [&](BusTime until) {
      try {
        engine->step(until);
      } catch (const CardError&) {
        engine = add_card();
        for (Ticket& ticket : tickets) {
          if (!ticket.reply.finish && ticket.cancelled) ticket.reply.finish = Finish::kCancelled;
          if (ticket.reply.finish) continue;
          place(ticket);
          ++moved;
        }
      }
    };

    while (tickets.size() < 8) {
      const RequestId newest = place(tickets.emplace_back(Ticket{random.between(0, 23)}));
      for (int64_t i = random.between(0, 8); i > 0; --i) step(engine->now() + 1us * random.between(1, 100'000));
      if (random.uniform() >= 0.2) continue;
      const RequestId victim = newest - random.between(0, 2);
      for (Ticket& ticket : tickets) ticket.cancelled |= ticket.id == victim;
      engine->cancel(victim);
    }
    for (int steps = 0; !engine->idle(); ++steps) {
      if (steps == 1000) throw std::runtime_error("it hangs");
      step(BusTime::max());
    }

    for (const auto& [index, reply, id, asked_to_cancel] : tickets) {
      std::vector<int> expected = alone[index].tokens;
      if (reply.finish == Finish::kCancelled) {
        expected.resize(std::min(reply.tokens.size(), expected.size()));
        ++cancelled;
      } else {
        EXPECT_EQ(reply.finish, alone[index].finish);
      }
      EXPECT_EQ(reply.tokens, expected);
      cached_tokens += reply.cached_tokens;
      stopped += reply.finish == Finish::kStopId;
      tokens += std::ssize(expected);
    }
    cards.back().expect_empty();
    for (const Card& card : cards) {
      for (int kind = 0; kind < kFaultKindCount; ++kind) struck[kind] += card.system.faults_struck()[kind];
      did += card.engine.recoveries();
      activity += *card.system.activity();
      preemptions += card.engine.load().preemptions;
    }
  }
  EXPECT_THAT(struck, ::testing::Each(::testing::Gt(100)));
  const std::array counts = {did.polled_completions,
                             did.full_rings,
                             did.timeouts,
                             did.resets,
                             did.resubmitted,
                             moved,
                             cancelled,
                             stopped,
                             preemptions,
                             tokens};
  EXPECT_THAT(counts, ::testing::Each(::testing::Gt(100)));
  RecordProperty("struck", ::testing::PrintToString(struck));
  RecordProperty("counts", ::testing::PrintToString(counts));
  return activity;
}

TEST_F(Faulty, ThousandSeededRunsLoseNoTokenRepeatNoneAndLeakNoPage) { thousand_runs(); }

// KV in HBM, a prefix cache that spills to the host, two adapters and speculation.
Design with_everything(Speculation method) {
  Design design = testing::with_lora(testing::timed_llama());
  Architecture& arch = design.arch;
  arch.fabric.stages = 1;
  arch.kv.memory = KvMemory::kHbm;
  arch.kv.hot_tokens = 16;
  arch.kv.max_context = arch.kv.tokens;
  arch.hbm.gbytes_per_s = arch.hbm.sustained_share = 1;
  design.program.states[0].memory = Memory::kOffDie;
  for (Instruction& instruction : design.program.instructions) instruction.link_bytes = instruction.state < 0 ? 0 : 35;
  if (method == Speculation::kDraft) design.draft = std::make_shared<const Design>(design);
  arch.speculation = {.method = method, .tokens = 3, .ngram = 1};
  arch.kv.prefix_cache = true;
  arch.kv.host_gbytes = 12 * 4e-9 * static_cast<double>(page_words(design));
  return design;
}

struct FaultyWithEverything : Faulty, ::testing::WithParamInterface<Speculation> {
  FaultyWithEverything() : Faulty(with_everything(GetParam())) {}
};

TEST_P(FaultyWithEverything, ThousandSeededRunsLoseNoTokenRepeatNoneAndLeakNoPage) {
  const Activity did = thousand_runs();
  const std::array counts = {static_cast<double>(cached_tokens), did.spilled_pages,        did.restored_pages,
                             did.speculation.accepted,           did.speculation.rejected, did.kv_memory_bytes};
  EXPECT_THAT(counts, ::testing::Each(::testing::Gt(100)));
  RecordProperty("work", ::testing::PrintToString(counts));
}

INSTANTIATE_TEST_SUITE_P(Proposers, FaultyWithEverything, ::testing::Values(Speculation::kNgram, Speculation::kDraft));

TEST_F(Faulty, SameSeedGivesTheSameRun) {
  const auto time = [&](const char* list) {
    Card card(design, rom, parse_faults(list));
    return run_all(card);
  };
  EXPECT_EQ(time("stalled_dma=0.1,seed=3"), time("seed=3,stalled_dma=1e-1"));
  EXPECT_NE(time("stalled_dma=0.1,seed=3"), time("stalled_dma=0.1,seed=4"));
}

TEST_F(Faulty, RemovalIsNoticedAtOnceAndRequestsGoOnElsewhere) {
  Card first(design, rom), second(design, rom);
  const Request request{.prompt = {1, 2, 3}, .max_tokens = 60, .temperature = 4};
  const Reply whole = run_alone(request);
  Reply moved;
  first.engine.submit(request, moved.listener());
  const BusTime removal = first.engine.now() + 20us;
  first.system.remove_card_at(removal);
  EXPECT_THAT(testing::refusal<CardError>([&] { first.engine.run(); }), HasSubstr("has been removed"));
  EXPECT_LT(first.engine.now(), removal + 3us);
  EXPECT_GT(moved.tokens.size(), 5);
  second.engine.submit(rest_of(request, moved), moved.listener());
  second.engine.run();
  EXPECT_EQ(moved.tokens, whole.tokens);
  EXPECT_GT(std::set(whole.tokens.begin(), whole.tokens.end()).size(), 10);
}

TEST_F(Faulty, CardThatAlwaysHangsIsGivenUp) {
  Card card(design, rom, parse_faults("hang=1"));
  card.engine.submit(requests[0], [](const Output&) { FAIL(); });
  EXPECT_THAT(testing::refusal<CardError>([&] { card.engine.run(); }), HasSubstr("8 resets in a row did not help"));
}

TEST_F(Faulty, CardThatFallsSilentWithNoFaultIsAnErrorAndIsNotReset) {
  Card card(design, rom);
  card.system.bus().write_config(registers::config::kCommand, 0);
  card.engine.submit(requests[0], [](const Output&) { FAIL(); });
  EXPECT_THAT(testing::refusal<CardError>([&] { card.engine.run(); }), HasSubstr("for a completion"));
  EXPECT_EQ(card.engine.recoveries().resets, 0);
}

TEST(FaultLists, AreRefusedWhenMalformed) {
  const auto refusal = [](const char* list) { return testing::refusal([&] { parse_faults(list); }); };
  EXPECT_THAT(refusal("hung=0.1"), HasSubstr("'hung' is not a fault\ncorrupt_packet, "));
  EXPECT_THAT(refusal(""), HasSubstr("'' is not a fault"));
  EXPECT_THAT(refusal("hang"), HasSubstr("hang is '', and must be from 0 to 1"));
  EXPECT_THAT(refusal("hang=-1"), HasSubstr("from 0 to 1"));
  EXPECT_THAT(refusal("corrupt_packet=1"), HasSubstr("from 0 to 0.9"));
  EXPECT_THAT(refusal("hang=0,hang=1"), HasSubstr("hang twice"));
  EXPECT_THAT(refusal("seed=-1"), HasSubstr("seed is '-1'"));
}

}  // namespace
}  // namespace hardwire
