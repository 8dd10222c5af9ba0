#include "sim/estimate/preemption.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "models/timing/paging.h"

namespace hardwire {
namespace {

constexpr int kReplayedUsersPerSlot = 6;

class Replayer {
 public:
  Replayer(const Design& design, const Workload& workload, int users)
      : design_(design), workload_(workload), paging_(design), users_(users) {}

  PagingReplay run() && {
    while (finished_ < std::ssize(users_)) {
      while (schedule()) {
      }
      if (!prefill()) decode();
    }
    return replay_;
  }

 private:
  struct User {
    int made = 0, held = 0;  // Tokens and pages.
    bool is_cached = false;  // The prompt has run since the request was last admitted.
  };

  int seen(const User& user) const { return workload_.input_tokens + user.made; }
  int to_come(const User& user) const { return workload_.output_tokens - user.made; }
  int wanted(const User& user) const { return paging_.pages_wanted(seen(user), to_come(user)); }

  // Returns whether a request was admitted or pre-empted, which may allow another decision.
  bool schedule() {
    std::vector<PageClaim> claims;
    FreeResources available{design_.arch.host.slots, design_.kv.pages};
    for (int id = 0, queued = 0; id < std::ssize(users_); ++id) {
      const User& user = users_[id];
      if (to_come(user) == 0 || (user.held == 0 && queued++ >= paging_.queue_window())) continue;
      claims.push_back({.request = id,
                        .held = user.held,
                        .wanted = wanted(user),
                        .seen_tokens = seen(user),
                        .reply_tokens = user.made,
                        .is_resuming = user.made > 0 && !user.is_cached});
      available.slots -= user.held > 0 ? 1 : 0;
      available.pages -= user.held;
    }
    paging_.decide(claims, available);

    bool changed = false;
    for (const PageClaim& claim : claims) {
      if (claim.decision == PageClaim::kWait) continue;
      User& user = users_[claim.request];
      user.held = claim.decision == PageClaim::kGrant ? claim.wanted : 0;
      if (user.held == 0 && std::exchange(user.is_cached, false)) ++replay_.preemptions;
      changed |= claim.held == 0 || user.held == 0;
    }
    return changed;
  }

  // The prompts take turns, and so end together. Returns whether any prompt ran.
  bool prefill() {
    std::vector<User*> admitted;
    double first_tokens = 0;
    for (User& user : users_) {
      if (user.held == 0 || std::exchange(user.is_cached, true)) continue;
      admitted.push_back(&user);
      if (user.made == 0) {
        ++first_tokens;
      } else {
        replay_.total.recomputed += seen(user);
      }
    }
    replay_.total.prompts += first_tokens;
    replay_.before_first_token.add(replay_.total, first_tokens);
    replay_.during_reply.add(replay_.total, -first_tokens);
    for (User* user : admitted) advance(*user, 1);
    return !admitted.empty();
  }

  // Decodes until a request ends, wants a page, or has filled its pages.
  void decode() {
    std::vector<User*> decoding;
    int rounds = workload_.output_tokens;
    for (User& user : users_) {
      const int room = user.held * design_.kv.page_tokens - seen(user) + 1;
      if (room <= 0) continue;
      decoding.push_back(&user);
      const int until_it_asks = room - paging_.lookahead_tokens();
      rounds = std::min({rounds, to_come(user), until_it_asks > 0 ? until_it_asks : room});
    }
    replay_.rounds += rounds;
    replay_.total.decoded += static_cast<double>(rounds) * static_cast<double>(decoding.size());
    for (User* user : decoding) advance(*user, rounds);
  }

  void advance(User& user, int tokens) {
    user.made += tokens;
    if (to_come(user) > 0) return;
    user.held = 0;
    paging_.note_reply(user.made);
    ++finished_;
    replay_.during_reply.add(replay_.total, 1);
  }

  const Design& design_;
  const Workload& workload_;
  PagingPolicy paging_;
  std::vector<User> users_;
  int finished_ = 0;
  PagingReplay replay_;
};

}  // namespace

WorkDone& WorkDone::add(const WorkDone& more, double times) {
  prompts += times * more.prompts;
  recomputed += times * more.recomputed;
  decoded += times * more.decoded;
  return *this;
}

PagingReplay replay_paging(const Design& design, const Workload& workload) {
  const int users = std::min(workload.users, kReplayedUsersPerSlot * design.arch.host.slots);
  PagingReplay replay = Replayer(design, workload, users).run();
  // The first users find an empty cache and a policy that has seen no reply. Further users are extrapolated from the
  // later half.
  if (const double further = workload.users - users; further > 0) {
    const int later_users = users / 2;
    const PagingReplay half = Replayer(design, workload, users - later_users).run();
    const double times = further / later_users;
    const WorkDone total = WorkDone(replay.total).add(half.total, -1),
                   during_reply = WorkDone(replay.during_reply).add(half.during_reply, -1);
    replay.before_first_token.add(replay.total, further).add(total, further * times / 2).add(during_reply, -times);
    replay.total.add(total, times);
    replay.during_reply.add(during_reply, times);
    replay.preemptions += times * (replay.preemptions - half.preemptions);
    replay.rounds += times * (replay.rounds - half.rounds);
  }
  return replay;
}

}  // namespace hardwire
