#include "tools/serving/router.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>
#include <tuple>
#include <utility>

#include "models/image/host_transfers.h"
#include "models/support/error.h"
#include "models/support/progress.h"
#include "models/support/text.h"
#include "models/timing/paging.h"
#include "sim/estimate/estimate.h"
#include "tools/measure/simulate.h"
#include "tools/serving/hosted_card.h"

namespace hardwire {
namespace {

constexpr LoadTime kEnd = LoadTime::max();
constexpr size_t kEventsPerRound = 1024;  // Bounds memory, and changes no result.

// The time that a full card takes for a token, in or out.
double seconds_per_token(const Design& design, Workload mean) {
  mean.users = users_at_once(design, mean);
  return estimate(design, mean).simulated_s / mean.users / (mean.input_tokens + mean.output_tokens);
}

// A thread of the host, which takes a fixed time for each item, in order.
struct HostThread {
  LoadTime each{}, free_at{};

  LoadTime finish(LoadTime ready) { return free_at = std::max(free_at, ready) + each; }
};

class RequestRouter {
 public:
  RequestRouter(const Design& design, const Arrivals& arrivals, const ServingPlan& plan, Timeline* timeline)
      : design_(design),
        plan_(plan),
        mean_(mean_request(design, arrivals)),
        seconds_per_token_(plan.edge_first ? seconds_per_token(design, mean_) : 0),
        intake_{from_seconds(plan.has_router() ? plan.router.request_us / 1e6 : 0)},
        replies_{from_seconds(plan.has_router() ? plan.router.token_us / 1e6 : 0)},
        progress_("serving on " + counted(plan.cards, "card"), std::ssize(arrivals)),
        served_{.plan = plan, .origins = arrivals.origins},
        next_opener_(arrivals.begin()),
        openers_end_(arrivals.end()) {
    Faults faults = plan.faults.value_or(Faults{});
    for (int card = 0; card < plan.cards; ++card, ++faults.seed)
      cards_.emplace_back(design, faults, events_, card == 0 ? timeline : nullptr);
    for (const Arrival& arrival : arrivals) {
      if (arrival.turn() == 0) continue;
      later_turns_[{arrival.origin->session, arrival.turn()}] = arrival;
      lookahead_ = std::min(lookahead_, arrival.origin->pause);
    }
    if (!later_turns_.empty())
      lookahead_ = std::max({lookahead_, from_seconds(fastest_token_ns(design) / 1e9), LoadTime(1)});
  }

  Served run() && {
    for (int id = 0; const std::optional<Arrival> arrival = next_arrival(); ++id) {
      while (!open_.empty() && open_.front().status != RequestRecord::kUnfinished) close_first();
      open(*arrival);
      if (arrival->is_empty()) {
        advance_to(arrival->time);  // So that earlier requests can close.
        finish(open_.back(), RequestRecord::kSkipped);
        continue;
      }
      const LoadTime time = intake_.finish(arrival->time);
      advance_to(time);
      place(id, time);
    }
    advance_to(kEnd);
    while (!open_.empty()) close_first();
    sum_up();
    served_.requests.sort([](const RequestRecord& request) { return request.arrival.time; });
    return std::move(served_);
  }

 private:
  RequestRecord& record(int id) { return open_.at(id - served_.requests.size()); }

  void open(const Arrival& arrival) {
    if (open_.size() == kMaxArrivals) {
      throw InputError(
          fmt::format("{} requests have arrived since the oldest that is unfinished", with_commas(kMaxArrivals)),
          "more --cards, or a larger --time-scale");
    }
    open_.push_back({arrival});
  }

  void close_first() {
    served_.requests.push_back(open_.front());
    open_.pop_front();
  }

  // A turn that has yet to be released arrives no sooner than its pause after the cards' present. So the cards run
  // ahead only by that much, or by a token's time if that is longer, which is then the most that a busy card sees a
  // turn late.
  std::optional<Arrival> next_arrival() {
    next_opener_ = std::ranges::find(next_opener_, openers_end_, 0, &Arrival::turn);
    while (true) {
      const LoadTime opener = next_opener_ != openers_end_ ? (*next_opener_).time : kEnd;
      const LoadTime turn = released_.empty() ? kEnd : released_.begin()->second.time;
      const LoadTime present = later_turns_.empty() ? kEnd : std::max(settled_until_, earliest_work());
      if (present != kEnd && present + lookahead_ < std::min(opener, turn)) {
        advance_to(settled_until_ = present + lookahead_);
      } else if (opener <= turn) {
        return opener == kEnd ? std::nullopt : std::optional(*next_opener_++);
      } else {
        return released_.extract(released_.begin()).mapped();
      }
    }
  }

  // No request ends before this.
  LoadTime earliest_work() const {
    LoadTime time = events_.empty() ? kEnd : events_.front().time;
    for (const HostedCard& card : cards_) {
      if (card.has_work_before(kEnd) || (card.lost_at() && !served_.failure_noticed)) time = std::min(time, card.now());
    }
    return time;
  }

  void finish(RequestRecord& request, RequestRecord::Status status) {
    request.status = status;
    progress_.advance();
    const PromptOrigin* origin = request.arrival.origin;
    const auto next = origin != nullptr ? later_turns_.extract({origin->session, origin->turn + 1})
                                        : decltype(later_turns_)::node_type();
    if (!next) return;
    Arrival& arrival = next.mapped();
    arrival.time = std::max(request.arrival.time, request.last_token) + arrival.origin->pause;
    released_.emplace(std::tuple(arrival.time, arrival.turn(), origin->session), arrival);
  }

  // A request that moves takes its tokens so far as part of its prompt.
  HostedCard::Work remaining_work(int id) {
    const RequestRecord& request = record(id);
    return {id, request.arrival.input_tokens + request.delivered, request.arrival.output_tokens - request.delivered,
            request.arrival.origin};
  }

  void place(int id, LoadTime time) {
    RequestRecord& request = record(id);
    if (!fits(design_, request.arrival) && !plan_.edge_first) return finish(request, RequestRecord::kRejected);
    HostedCard::Work work = remaining_work(id);
    const int room = kv_capacity(design_) - work.prompt_tokens;
    const std::optional<int> card = room < 1 ? std::nullopt : best_card(work);
    if (!card || (plan_.edge_first && would_wait_too_long(cards_[*card], work.prompt_tokens))) {
      return send_remote(work, time);
    }
    work.output_tokens = std::min(work.output_tokens, room);
    request.card = static_cast<int16_t>(*card);
    cards_[*card].submit(work, time);
  }

  // Each reply counts at the mean length. A prompt counts until its reply begins.
  int64_t outstanding_tokens(const HostedCard& card) const {
    return card.outstanding_prompt_tokens() + card.outstanding_requests() * mean_.output_tokens;
  }

  std::optional<int> best_card(const HostedCard::Work& work) const {
    const bool may_be_cached = work.origin != nullptr && cards_.size() > 1;
    const Request request = may_be_cached ? work.to_request(design_.program.vocabulary) : Request{};
    std::optional<int> best;
    double least = 0;
    for (int card = 0; card < std::ssize(cards_); ++card) {
      if (served_.failure_noticed && card == plan_.failure->card) continue;
      const double tokens =
          static_cast<double>(outstanding_tokens(cards_[card])) -
          (may_be_cached ? plan_.router.prefix_weight * cards_[card].engine().cached_tokens(request) : 0);
      if (best && tokens >= least) continue;
      best = card;
      least = tokens;
    }
    return best;
  }

  // At worst the request is admitted when the card has finished all its outstanding work.
  bool would_wait_too_long(const HostedCard& card, int prompt_tokens) const {
    const double wait_s = static_cast<double>(outstanding_tokens(card)) * seconds_per_token_;
    return !card.engine().would_admit(prompt_tokens) && 1e3 * wait_s > plan_.remote.max_wait_ms;
  }

  void send_remote(const HostedCard::Work& work, LoadTime time) {
    const auto& remote = plan_.remote;
    RequestRecord& request = record(work.request);
    const LoadTime first = std::max(time + from_seconds(remote.ttft_ms / 1e3), request.last_token);
    if (request.delivered == 0) {
      request.admitted = time;
      request.first_token = first;
    }
    request.last_token = first + from_seconds((work.output_tokens - 1) * remote.token_ms / 1e3);
    request.delivered += work.output_tokens;
    request.card = RequestRecord::kRemote;
    served_.remote_usd +=
        (work.prompt_tokens * remote.usd_per_million_input + work.output_tokens * remote.usd_per_million_output) / 1e6;
    finish(request, RequestRecord::kCompleted);
  }

  void advance_to(LoadTime time) {
    if (plan_.failure && !served_.failure_noticed && plan_.failure->time <= time) fail_over(time);
    run_cards(time);
  }

  // The failed card is simulated first, because the other cards must pause at the time when its driver reports the
  // loss.
  void fail_over(LoadTime until) {
    HostedCard& card = cards_[plan_.failure->card];
    if (!std::exchange(removed_, true)) {
      run_cards(plan_.failure->time);
      card.remove(plan_.failure->time);
    }
    card.run(until);
    if (!card.lost_at() || *card.lost_at() > until) return;
    const LoadTime noticed = *card.lost_at();
    run_cards(noticed);
    served_.failure_noticed = noticed;
    for (const int id : card.unfinished()) {
      record(id).moved = true;
      place(id, noticed);
    }
  }

  // Between the host's decisions the cards are independent. The cards advance in rounds, so that their tokens can be
  // merged in order of time.
  void run_cards(LoadTime until) {
    for (HostedCard& leader : cards_) {
      while (leader.has_work_before(until)) {
        const LoadTime reached = leader.run(until, events_.size() + kEventsPerRound);
        for (HostedCard& card : cards_) card.run(reached);
        forward_events(reached);
      }
    }
    forward_events(until);
  }

  // Events after `until` stay queued. They come from a card whose clock a reset carried ahead.
  void forward_events(LoadTime until) {
    if (cards_.size() > 1) std::ranges::stable_sort(events_, {}, &CardEvent::time);
    const auto later = std::ranges::upper_bound(events_, until, {}, &CardEvent::time);
    for (const CardEvent& event : std::span(events_.begin(), later)) deliver(event, replies_.finish(event.time));
    events_.erase(events_.begin(), later);
  }

  void deliver(const CardEvent& event, LoadTime time) {
    RequestRecord& request = record(event.request);
    if (request.delivered++ == 0) {
      request.admitted = event.admitted;
      request.cached_tokens = event.cached_tokens;
      request.first_token = time;
      seen_.add_first_token(1e3 * request.ttft_ms());
      input_tokens_ += request.arrival.input_tokens - request.cached_tokens;
    } else {
      seen_.add_gap(1e6 * to_seconds(time - request.last_token), event.resumed);
    }
    request.last_token = time;
    const HostedCard::Work rest = remaining_work(event.request);
    if (rest.output_tokens == 0) {
      finish(request, RequestRecord::kCompleted);
    } else if (rest.prompt_tokens == kv_capacity(design_)) {
      request.moved = true;
      send_remote(rest, time);
    }
  }

  void sum_up() {
    DecodeGaps gaps;
    Activity activity;
    int64_t preemptions = 0;
    for (const HostedCard& card : cards_) {
      served_.cards.push_back(card.use());
      const DecodeGaps& own = card.system().decode_gaps();
      gaps.count += own.count;
      std::ranges::transform(gaps.cycles, own.cycles, gaps.cycles.begin(), std::plus());
      activity += card.system().activity().value();
      preemptions += card.engine().load().preemptions;
      served_.faults.add(card.system(), card.engine());
    }
    Performance& performance = served_.performance = performance_of(design_, seen_, gaps);
    performance.simulated_s = to_seconds(std::max(intake_.free_at, replies_.free_at));
    performance.cycles = std::llround(performance.simulated_s * 1e6 * design_.arch.clock_mhz);
    performance.preemptions = static_cast<double>(preemptions);
    performance.activity = std::move(activity);
    served_.mean_input_tokens =
        static_cast<double>(input_tokens_) / static_cast<double>(std::max<int64_t>(seen_.first_tokens, 1));
  }

  const Design& design_;
  const ServingPlan& plan_;
  const Workload mean_;
  const double seconds_per_token_;
  HostThread intake_, replies_;
  Progress progress_;
  Served served_;
  std::vector<CardEvent> events_;
  std::deque<HostedCard> cards_;
  bool removed_ = false;
  SeenTimes seen_;
  int64_t input_tokens_ = 0;

  // The requests that have arrived, from the oldest that is unfinished. Their ids follow those of served_.requests.
  std::deque<RequestRecord> open_;
  Arrivals::Iterator next_opener_, openers_end_;        // Those that are still to arrive, and wait for no other.
  std::map<std::pair<int, int>, Arrival> later_turns_;  // By session and turn, until the turn before has ended.
  std::map<std::tuple<LoadTime, int, int>, Arrival> released_;  // By time, turn and session.
  LoadTime lookahead_ = kEnd, settled_until_{};
};

// A rejected request misses the budget on any number of cards.
void check_enough_fit(const Design& design, const Arrivals& arrivals, const ServingPlan& plan) {
  const int64_t count = std::ssize(arrivals) - std::ranges::count_if(arrivals, &Arrival::is_empty);
  const int64_t fit = std::ranges::count_if(arrivals, [&](const Arrival& arrival) { return fits(design, arrival); });
  if (count == 0 || static_cast<double>(fit) / static_cast<double>(count) >= plan.budget.share) return;
  throw InputError(
      fmt::format("{} of {} requests are longer than {}, {}, so no number of cards reaches "
                  "budget.share, {}",
                  with_commas(count - fit), with_commas(count), design.arch.context_setting(),
                  with_commas(design.arch.longest_context()), plan.budget.share),
      fmt::format("a larger {}, --edge-first, or a smaller --serving budget.share", design.arch.context_setting()));
}

// Doubles the cards until the budget is met, then bisects. The search assumes that more cards are never worse.
Served on_fewest_cards(const Design& design, const Arrivals& arrivals, ServingPlan plan, int least_cards) {
  if (!plan.edge_first) check_enough_fit(design, arrivals, plan);
  const auto run_on = [&](int cards) {
    plan.cards = cards;
    return RequestRouter(design, arrivals, plan, nullptr).run();
  };
  const auto share = [](const Served& served) { return within_budget(served).value_or(WithinBudget{.all = 1}).all; };

  int too_few = plan.failure ? std::max(plan.failure->card, plan.edge_first ? 0 : 1) : 0;
  too_few = std::max(too_few, least_cards - 1);
  Served enough = run_on(too_few + 1);
  while (share(enough) < plan.budget.share) {
    too_few = enough.plan.cards;
    // Ties go to the first card, so once the last card stays idle, a further card would stay idle too.
    const bool has_spare = enough.cards.back().requests == 0;
    if (has_spare || too_few == kMaxCards) {
      throw InputError(
          fmt::format("{} cards bring {:.4g}% of the requests within the budget, and budget.share is {}; {}", too_few,
                      100 * share(enough), plan.budget.share,
                      has_spare ? "more cards would stand idle" : "a server holds no more"),
          "a larger --serving budget.reply_ms, budget.token_ms or budget.ttft_ms, or a smaller budget.share");
    }
    enough = run_on(std::min(2 * too_few, kMaxCards));
  }
  while (enough.plan.cards > too_few + 1) {
    Served trial = run_on((too_few + enough.plan.cards) / 2);
    if (share(trial) < plan.budget.share) {
      too_few = trial.plan.cards;
    } else {
      enough = std::move(trial);
    }
  }
  return enough;
}

}  // namespace

bool fits(const Design& design, const Arrival& arrival) {
  return !arrival.is_empty() && arrival.tokens() <= kv_capacity(design);
}

Workload mean_request(const Design& design, const Arrivals& arrivals) {
  int64_t inputs = 0, outputs = 0, repeated = 0, count = 0;
  for (const Arrival& arrival : arrivals) {
    if (!fits(design, arrival)) continue;
    inputs += arrival.input_tokens;
    outputs += arrival.output_tokens;
    repeated += std::min(arrival.repeated_tokens(), arrival.input_tokens - 1);
    ++count;
  }
  if (count == 0) return {1, 1};
  return {.input_tokens = static_cast<int>(inputs / count),
          .output_tokens = static_cast<int>(outputs / count),
          .cached_tokens = caches_prefixes(design) ? static_cast<int>(repeated / count) : 0};
}

Served serve_load(const Design& design, const Arrivals& arrivals, const ServingPlan& plan, Timeline* timeline,
                  int least_cards) {
  const Stopwatch watch;
  Served served = plan.cards == kAuto ? on_fewest_cards(design, arrivals, plan, least_cards)
                                      : RequestRouter(design, arrivals, plan, timeline).run();
  served.wall_s = watch.seconds();
  return served;
}

}  // namespace hardwire
