#include "runtime/engine/engine.h"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>
#include <ranges>
#include <utility>

#include "models/image/host_transfers.h"
#include "runtime/engine/timeout_bound.h"

namespace hardwire {
namespace {

constexpr int kMostResetsInARow = 8;

// A free list that is taken from the back, and so gives 0 first.
std::vector<int> all_free(int count) {
  std::vector<int> list(count);
  std::iota(list.rbegin(), list.rend(), 0);
  return list;
}

// The card compares a few stop ids, from the reply's first token on. The engine watches for the others.
std::vector<int> card_stop_ids(const Request& request) {
  const size_t count = request.min_tokens > 0 ? 0 : registers::Descriptor{}.stop_ids.size();
  return {request.stop_ids.data(), request.stop_ids.data() + std::min(count, request.stop_ids.size())};
}

// Moves a token from the reply to the prompt, and says whether it ends the reply.
std::optional<Finish> append(Request& request, int token) {
  const bool stops = request.min_tokens == 0 && std::ranges::count(request.stop_ids, token) > 0;
  request.prompt.push_back(token);
  request.min_tokens = std::max(request.min_tokens - 1, 0);
  --request.max_tokens;
  if (stops) return Finish::kStopId;
  return request.max_tokens == 0 ? std::optional(Finish::kLimit) : std::nullopt;
}

}  // namespace

Engine::Engine(Bus& bus, const Design& design, int log2_ring_entries)
    : bus_(bus),
      design_(design),
      paging_(design),
      driver_(bus, design, timeout_bound(design), log2_ring_entries),
      slots_(design.arch.host.slots),
      free_slots_(all_free(design.arch.host.slots)),
      caches_prefixes_(caches_prefixes(design)),
      pages_(design.kv.pages, design.kv.page_tokens,
             {.pages = host_pages(design),
              .save = [this](int page, int host_page) { use_driver([&] { driver_.save_page(page, host_page); }); },
              .load = [this](int page, int host_page) { use_driver([&] { driver_.load_page(page, host_page); }); }}),
      adapter_serials_(design.arch.has_lora() ? 1 + design.arch.lora.adapters : 1) {
  bus_.set_idle(true);
}

RequestId Engine::submit(Request request, Listener listener) {
  check_request(design_, request);
  if (const int adapter = request.adapter;
      adapter != 0 && (adapter < 0 || adapter >= std::ssize(adapter_serials_) || adapter_serials_[adapter] == 0))
    throw InputError(fmt::format("adapter {} has not been loaded", adapter));
  const RequestId id = next_id_++;
  enqueue({id, std::move(request), std::move(listener)});
  if (std::ssize(queue_) <= paging_.queue_window()) schedule();
  return id;
}

void Engine::load_adapter(int adapter, std::span<const uint32_t> words) {
  if (adapter < 1 || adapter >= std::ssize(adapter_serials_) || std::ssize(words) != adapter_words(design_)) {
    throw InputError(fmt::format("the chip holds {} adapters of {} words, and this is adapter {}, of {}",
                                 adapter_serials_.size() - 1, adapter_words(design_), adapter, words.size()));
  }
  const auto uses_it = [&](const Unfinished& unfinished) { return unfinished.request.adapter == adapter; };
  if (std::ranges::any_of(queue_ | std::views::values, uses_it) ||
      std::ranges::any_of(slots_, [&](const std::optional<Running>& slot) { return slot && uses_it(*slot); })) {
    throw InputError(fmt::format("adapter {} cannot be replaced while a request uses it", adapter));
  }
  adapter_serials_[adapter] = ++adapter_loads_;
  driver_.stage_adapter(adapter, words);
  bus_.set_idle(false);
  use_driver([&] { driver_.load_adapter(adapter); });
  while (pending_error_) recover();
  bus_.set_idle(idle());
}

void Engine::cancel(RequestId id) {
  if (queue_.contains(id)) {
    const Unfinished queued = dequeue(id);
    schedule();
    queued.listener({.request = id, .finish = Finish::kCancelled, .time = now()});
    return;
  }
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    if (slots_[slot] && slots_[slot]->id == id && slots_[slot]->state != State::kFinished) {
      cancel_on_card(slot, State::kCancelled);
    }
  }
}

void Engine::step(BusTime until) {
  if (idle()) return;
  std::optional<registers::Completion> completion;
  use_driver([&] { completion = driver_.next_completion(until); });
  if (completion) {
    resets_in_a_row_ = 0;
    deliver(*completion);
  } else if (pending_error_) {
    recover();
  }
}

void Engine::run() {
  while (!idle()) step();
}

void Engine::run_until(BusTime time) {
  while (now() < time) {
    if (idle()) {
      bus_.wait_for_interrupt(time);
    } else {
      step(time);
    }
  }
}

Load Engine::load() const {
  return {static_cast<int>(queue_.size()), static_cast<int>(slots_.size() - free_slots_.size()), prompt_tokens_,
          preemptions_};
}

void Engine::enqueue(Unfinished waiting) {
  prompt_tokens_ += std::ssize(waiting.request.prompt);
  const RequestId id = waiting.id;
  queue_.emplace(id, std::move(waiting));
}

Engine::Unfinished Engine::dequeue(RequestId id) {
  Unfinished waiting = std::move(queue_.extract(id).mapped());
  prompt_tokens_ -= std::ssize(waiting.request.prompt);
  return waiting;
}

int Engine::pages_wanted(const Request& request) const {
  return paging_.pages_wanted(std::ssize(request.prompt), request.max_tokens);
}

std::string Engine::scope_of(const Request& request) const {
  return fmt::format("{} {}", adapter_serials_.at(request.adapter), request.cache_salt);
}

std::span<const int> Engine::cacheable(const Request& request) const {
  return caches_prefixes_ && request.uses_prefix_cache ? std::span(request.prompt) : std::span<const int>();
}

int Engine::cached_tokens(const Request& request) const {
  return pages_.cached_pages(scope_of(request), cacheable(request)) * design_.kv.page_tokens;
}

// The newest token has no KV yet, and a draft model may be one token further behind. Dies for prefill hold only the
// prompt, which the other dies have by the second token.
void Engine::publish(Running& running) {
  const std::span<const int> tokens = cacheable(running.request);
  int64_t computed = std::ssize(tokens) - (design_.draft ? 2 : 1);
  if (design_.arch.die.separate_prefill)
    computed = std::ssize(tokens) > running.admitted_tokens + 1 ? running.admitted_tokens : 0;
  if (computed > 0) pages_.publish(running.lease, tokens.first(computed));
}

PageClaim Engine::claim_of(const Unfinished& unfinished) const {
  const Request& request = unfinished.request;
  PageClaim claim{.request = unfinished.id,
                  .wanted = pages_wanted(request),
                  .seen_tokens = static_cast<int>(request.prompt.size()),
                  .reply_tokens = unfinished.reply_tokens,
                  .is_resuming = unfinished.preempted};
  if (!request.hides_limit) claim.limit = request.max_tokens;
  return claim;
}

// Adds the claims of the running and queued requests to `claims`, and has the policy decide on all the claims. Returns
// whether they are settled.
bool Engine::decide(std::vector<PageClaim>& claims) const {
  FreeResources available{.slots = static_cast<int>(free_slots_.size()),
                          .pages = free_pages(),
                          .shared_pages = free_pages() - design_.kv.pages};
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    if (!slots_[slot]) continue;
    const auto held = static_cast<int>(slots_[slot]->lease.pages.size());
    available.shared_pages += held;
    if (slots_[slot]->state == State::kRunning) {
      PageClaim& claim = claims.emplace_back(claim_of(*slots_[slot]));
      claim.held = held;
      claim.slot = slot;
    } else {
      available.returning_pages += held;
    }
  }
  for (const auto& [id, waiting] : queue_ | std::views::take(paging_.queue_window())) {
    PageClaim& claim = claims.emplace_back(claim_of(waiting));
    if (available.slots > 0 && caches_prefixes_)
      claim.shared = pages_.shared_pages(scope_of(waiting.request), cacheable(waiting.request));
  }
  return paging_.decide(claims, available);
}

bool Engine::would_admit(int prompt_tokens) const {
  if (std::ssize(queue_) >= paging_.queue_window()) return false;
  const int wanted = paging_.pages_wanted(prompt_tokens, kv_capacity(design_) - prompt_tokens);
  std::vector<PageClaim> claims = {{.request = next_id_, .wanted = wanted, .seen_tokens = prompt_tokens}};
  decide(claims);
  return std::ranges::find(claims, next_id_, &PageClaim::request)->decision == PageClaim::kGrant;
}

void Engine::schedule() {
  bus_.set_idle(idle());
  if (pending_error_) return;
  std::vector<PageClaim> claims;
  is_settled_ = decide(claims);
  for (const PageClaim& claim : claims) {
    if (claim.decision == PageClaim::kPreempt) cancel_on_card(claim.slot, State::kPreempted);
    if (claim.decision != PageClaim::kGrant) continue;
    if (claim.held == 0) {
      admit(claim.request, claim.wanted);
    } else {
      add_pages(claim.slot, claim.wanted);
    }
  }
}

void Engine::add_pages(int slot, int wanted) {
  for (PageLease& lease = slots_[slot]->lease; std::ssize(lease.pages) < wanted;) {
    const int page = pages_.extend(lease);
    use_driver([&] { driver_.add_page(slot, page); });
  }
}

// Deciding sorts all the claims, which thousands of running requests cannot afford for each of their pages.
void Engine::grow(int slot) {
  const int wanted = pages_wanted(slots_[slot]->request);
  const int64_t needed = wanted - std::ssize(slots_[slot]->lease.pages);
  if (needed <= 0) return;
  is_settled_ && !pending_error_ && needed <= free_pages() ? add_pages(slot, wanted) : schedule();
}

void Engine::admit(RequestId id, int pages) {
  const int slot = free_slots_.back();
  free_slots_.pop_back();
  Running& running = slots_[slot].emplace(Running{std::move(queue_.extract(id).mapped()), now()});
  const Request& request = running.request;
  running.lease = pages_.acquire(scope_of(request), cacheable(request), pages);
  running.admitted_tokens = static_cast<int>(request.prompt.size());
  prompt_tokens_ -= running.lease.reused_tokens;
  if (running.reply_tokens == 0) running.cached_tokens = running.lease.reused_tokens;
  running.card_stop_ids = card_stop_ids(request);
  use_driver([&] {
    driver_.generate(slot, running.lease.pages, request.prompt, request.max_tokens, running.card_stop_ids,
                     sampling_of(request), running.lease.reused_tokens, request.adapter);
  });
}

void Engine::cancel_on_card(int slot, State why) {
  is_settled_ = false;
  if (std::exchange(slots_[slot]->state, why) == State::kRunning) use_driver([&] { driver_.cancel(slot); });
}

Engine::Running Engine::release(int slot) {
  Running ended = *std::exchange(slots_[slot], std::nullopt);
  free_slots_.push_back(slot);
  pages_.release(ended.lease);
  if (!ended.has_first_token) prompt_tokens_ -= ended.uncached_tokens();
  return ended;
}

// Listeners rely on these rules, and a card that broke them could keep a request running for ever.
void Engine::check(const registers::Completion& completion) const {
  if (completion.outcome == registers::kRejected) {
    throw CardError(fmt::format("the card rejected the request in slot {}. {}", completion.slot,
                                meaning(static_cast<registers::Fault>(completion.value))));
  }
  if (completion.slot >= slots_.size() || !slots_[completion.slot]) {
    throw CardError(fmt::format("the card sent a completion for slot {}, which holds no request", completion.slot));
  }
  const Running& running = *slots_[completion.slot];
  if (running.state != State::kRunning && completion.outcome == registers::kCancelled) return;
  if (int64_t{completion.value} >= design_.program.vocabulary) {
    throw CardError(fmt::format("the card sent token {}, and the vocabulary ends at {}", completion.value,
                                design_.program.vocabulary - 1));
  }
  const uint32_t due = std::ranges::count(running.card_stop_ids, completion.value) > 0 ? registers::kStopId
                       : running.request.max_tokens == 1                               ? registers::kLimit
                                                                                       : registers::kToken;
  if (completion.outcome != due) {
    throw CardError(fmt::format("the card sent outcome {} for slot {}, where {} was due", completion.outcome,
                                completion.slot, due));
  }
}

// Listeners are called last, since they may submit and cancel.
void Engine::deliver(const registers::Completion& completion) {
  check(completion);
  const auto slot = static_cast<int>(completion.slot);
  if (completion.outcome == registers::kCancelled) return reclaim(slot);

  Running& running = *slots_[slot];
  if (!std::exchange(running.has_first_token, true)) prompt_tokens_ -= running.uncached_tokens();
  const auto token = static_cast<int>(completion.value);
  const Output output{running.id,
                      token,
                      append(running.request, token),
                      now(),
                      running.admitted,
                      std::exchange(running.preempted, false),
                      running.cached_tokens};
  ++running.reply_tokens;
  publish(running);
  const bool is_last = completion.outcome != registers::kToken;
  if (running.state == State::kCancelled || running.state == State::kFinished) {
    if (is_last) reclaim(slot);  // The card finished before the cancellation reached it.
    return;
  }
  if (output.finish) paging_.note_reply(running.reply_tokens);
  if (is_last) {
    const Running ended = release(slot);
    schedule();
    return ended.listener(output);
  }
  if (output.finish) cancel_on_card(slot, State::kFinished);
  output.resumed ? schedule() : grow(slot);
  running.listener(output);
}

// Frees the slot of a request that the card no longer runs. A reply that is not over goes back into the queue, where
// its id keeps its place.
void Engine::reclaim(int slot) {
  Running ended = release(slot);
  if (ended.state == State::kPreempted) {
    ended.preempted = true;
    ++preemptions_;
  }
  const State state = ended.state;
  if (state == State::kRunning || state == State::kPreempted) {
    enqueue(std::move(ended));
    return schedule();
  }
  if (state == State::kCancelled) paging_.note_reply(ended.reply_tokens);  // A stop string ends a reply this way.
  schedule();
  if (state == State::kCancelled) ended.listener({.request = ended.id, .finish = Finish::kCancelled, .time = now()});
}

// A card error is only recorded here, so that submit() and cancel() always succeed. The next step() recovers from it.
template <typename Call>
void Engine::use_driver(const Call& call) {
  if (pending_error_) return;
  try {
    call();
  } catch (const CardError& error) {
    pending_error_ = error;
  }
}

void Engine::recover() {
  if (resets_in_a_row_ == kMostResetsInARow) {
    throw CardError(fmt::format("{} resets in a row did not help: {}", kMostResetsInARow, pending_error_->what()));
  }
  const CardError cause = *std::exchange(pending_error_, std::nullopt);
  bool refused = false;
  use_driver([&] { refused = !driver_.reset(); });
  if (refused) {
    pending_error_ = cause;
    throw CardError(bus_.link_up() ? cause.what() : "the card has been removed");
  }
  ++resets_in_a_row_;
  if (pending_error_) return;

  pending_error_ = cause;  // Nothing is admitted until every slot is free.
  pages_.clear();
  for (int slot = 0; slot < std::ssize(slots_); ++slot) {
    if (!slots_[slot]) continue;
    if (slots_[slot]->state == State::kRunning) ++driver_.recoveries.resubmitted;
    reclaim(slot);
  }
  pending_error_.reset();
  schedule();
}

}  // namespace hardwire
