// Runs requests on a card and streams their tokens. It hands out slots and KV pages by the PagingPolicy, and keeps
// the pages of ended requests in a PrefixCache.
//
//   Engine engine(bus, design);
//   engine.submit({.prompt = {1, 2, 3}, .max_tokens = 8}, [](const Output& output) { ... });
//   engine.run();
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "models/image/design.h"
#include "models/timing/paging.h"
#include "runtime/bus/bus.h"
#include "runtime/driver/driver.h"
#include "runtime/engine/request.h"
#include "runtime/kv/prefix_cache.h"

namespace hardwire {

using RequestId = int64_t;

enum class Finish { kStopId, kLimit, kCancelled };

struct Output {
  RequestId request = 0;
  std::optional<int> token;      // Absent only in a cancellation. A stop id is delivered as a token.
  std::optional<Finish> finish;  // Set in a request's last output.
  BusTime time{};                // When the host saw it.
  BusTime admitted{};            // When the request last got a slot.
  bool resumed = false;          // The request has been pre-empted since its last token.
  int cached_tokens = 0;         // Of the prompt, which the card did not have to compute.
};

// Called from step(), and from cancel() to end a cancelled request. A listener may submit and cancel requests.
using Listener = std::function<void(const Output&)>;

struct Load {
  int queued = 0, running = 0;  // Requests.
  int64_t prompt_tokens = 0;    // Still to compute, as far as is known, before the requests' first tokens.
  int64_t preemptions = 0;      // Since the engine was made.
};

// A card that misses a deadline is reset, and its requests are resubmitted. A listener notices a reset or a pre-emption
// only as a delay.
class Engine {
 public:
  // Opens the card, which takes time on the bus's clock. The bus and the design must outlive the engine.
  Engine(Bus& bus, const Design& design, int log2_ring_entries = registers::bar::kRingsLog2Entries.reset);

  // Submits at the bus's present time. Throws InputError for a request that could never run.
  RequestId submit(Request request, Listener listener);

  // Loads the output of compile_adapter() as adapter 1, 2 and so on up to lora.adapters, in place of any earlier one.
  // That takes time on the bus's clock. Throws InputError if an unfinished request uses the number.
  void load_adapter(int adapter, std::span<const uint32_t> words);

  // No more tokens are delivered, and the last output says kCancelled. Does nothing to a finished request.
  void cancel(RequestId id);

  // Handles the next completion from the card, or returns at `until`, or at once if idle. A recovery may run past
  // `until`. Throws CardError if the card has been removed or breaks the protocol, or resets do not help.
  void step(BusTime until = BusTime::max());

  // Steps until idle.
  void run();

  // Steps until the bus's clock reaches `time`. Idle time costs nothing.
  void run_until(BusTime time);

  // Whether a request with this prompt and no limit would start at once.
  bool would_admit(int prompt_tokens) const;

  // How much of the request's prompt is cached now.
  int cached_tokens(const Request& request) const;

  bool idle() const { return queue_.empty() && free_slots_.size() == slots_.size(); }
  int free_pages() const { return pages_.available(); }  // That no request holds, though they may be cached.
  Load load() const;
  const PagingPolicy& paging() const { return paging_; }
  const Recoveries& recoveries() const { return driver_.recoveries; }
  BusTime now() const { return bus_.now(); }

 private:
  // The tokens delivered so far have moved from `max_tokens` to the end of the prompt, so after a pre-emption or a
  // reset the request goes on exactly where it stopped.
  struct Unfinished {
    RequestId id = 0;
    Request request;
    Listener listener;
    int reply_tokens = 0;
    bool preempted = false;  // Since its last token.
    int cached_tokens = 0;
  };
  // In every state but kRunning, the card has been told to cancel the request, which still holds its pages.
  enum class State { kRunning, kPreempted, kCancelled, kFinished };
  struct Running : Unfinished {
    BusTime admitted{};
    PageLease lease;
    int admitted_tokens = 0;  // The prompt that the card was given.
    std::vector<int> card_stop_ids;
    State state = State::kRunning;
    bool has_first_token = false;

    int uncached_tokens() const { return admitted_tokens - lease.reused_tokens; }
  };

  void enqueue(Unfinished waiting);
  Unfinished dequeue(RequestId id);
  int pages_wanted(const Request& request) const;
  std::string scope_of(const Request& request) const;
  std::span<const int> cacheable(const Request& request) const;
  void publish(Running& running);
  PageClaim claim_of(const Unfinished& unfinished) const;
  bool decide(std::vector<PageClaim>& claims) const;
  void schedule();
  void add_pages(int slot, int wanted);
  void grow(int slot);
  void admit(RequestId id, int pages);
  void cancel_on_card(int slot, State why);
  Running release(int slot);
  void check(const registers::Completion& completion) const;
  void deliver(const registers::Completion& completion);
  void reclaim(int slot);

  template <typename Call>
  void use_driver(const Call& call);
  void recover();

  Bus& bus_;
  const Design& design_;
  PagingPolicy paging_;
  Driver driver_;
  RequestId next_id_ = 0;
  std::map<RequestId, Unfinished> queue_;  // Ids rise, so the first is the oldest.
  std::vector<std::optional<Running>> slots_;
  std::vector<int> free_slots_;
  const bool caches_prefixes_;
  PrefixCache pages_;
  std::vector<int64_t> adapter_serials_;  // By adapter: which load it came from, or 0 if it has had none.
  int64_t adapter_loads_ = 0;
  bool is_settled_ = false;                      // As the policy last said.
  int64_t prompt_tokens_ = 0, preemptions_ = 0;  // As in Load.
  std::optional<CardError> pending_error_;       // Until the card has been reset.
  int resets_in_a_row_ = 0;                      // With no completion between them.
};

}  // namespace hardwire
