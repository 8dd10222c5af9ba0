#include "sim/estimate/preemption.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "models/chip/paging.h"

namespace hardwire {
namespace {

constexpr int kReplayedUsersPerSlot = 4;

class Replayer {
 public:
  Replayer(const Design& design, const Workload& workload, int users)
      : design_(design), workload_(workload), paging_(design), users_(users) {}

  // With sums over the users in place of means.
  PagingReplay run() && {
    while (finished_ < std::ssize(users_)) {
      if (!schedule()) decode();
    }
    if (rounds_ > 0) replay_.decoding_users = replay_.total.decoded / rounds_;
    return replay_;
  }

 private:
  struct User {
    int made = 0, held = 0;  // Tokens and pages.
  };

  int seen(const User& user) const { return workload_.input_tokens + user.made; }
  int to_come(const User& user) const { return workload_.output_tokens - user.made; }
  int wanted(const User& user) const { return paging_.pages_wanted(seen(user), to_come(user)); }

  // Returns whether anything changed.
  bool schedule() {
    std::vector<PageClaim> claims;
    Vacancies vacant{design_.arch.host.slots, design_.kv.pages};
    for (int id = 0, queued = 0; id < std::ssize(users_); ++id) {
      const User& user = users_[id];
      if (to_come(user) == 0 || (user.held == 0 && queued++ >= paging_.queue_window())) continue;
      claims.push_back({id, user.held, wanted(user)});
      vacant.slots -= user.held > 0 ? 1 : 0;
      vacant.pages -= user.held;
    }
    paging_.decide(claims, vacant);

    bool preempted = false;
    std::vector<User*> admitted;
    for (const PageClaim& claim : claims) {
      User& user = users_[claim.request];
      if (claim.verdict == PageClaim::kPreempt) {
        user.held = 0;
        ++replay_.preemptions;
        preempted = true;
      } else if (claim.verdict == PageClaim::kGrant) {
        if (std::exchange(user.held, claim.wanted) == 0) admitted.push_back(&user);
      }
    }
    prefill(admitted);
    return preempted || !admitted.empty();
  }

  // The prompts take turns, and so end together.
  void prefill(const std::vector<User*>& admitted) {
    double first_tokens = 0;
    for (const User* user : admitted) {
      if (user->made == 0) {
        ++first_tokens;
      } else {
        replay_.total.recomputed += seen(*user);
      }
    }
    replay_.total.prompts += first_tokens;
    replay_.before_first_token.add(replay_.total, first_tokens);
    replay_.during_reply.add(replay_.total, -first_tokens);
    for (User* user : admitted) advance(*user, 1);
  }

  // Until a request ends, wants a page, or has filled those that it has.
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
    rounds_ += rounds;
    replay_.total.decoded += static_cast<double>(rounds) * static_cast<double>(decoding.size());
    for (User* user : decoding) advance(*user, rounds);
  }

  void advance(User& user, int tokens) {
    user.made += tokens;
    if (to_come(user) > 0) return;
    user.held = 0;
    ++finished_;
    replay_.during_reply.add(replay_.total, 1);
  }

  const Design& design_;
  const Workload& workload_;
  const PagingPolicy paging_;
  std::vector<User> users_;
  int finished_ = 0;
  double rounds_ = 0;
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
  const PagingReplay sums = Replayer(design, workload, users).run();
  const double scale = static_cast<double>(workload.users) / users;
  return {.total = WorkDone().add(sums.total, scale),
          .before_first_token = WorkDone().add(sums.before_first_token, scale / users),
          .during_reply = WorkDone().add(sums.during_reply, 1.0 / users),
          .preemptions = scale * sums.preemptions,
          .decoding_users = sums.decoding_users};
}

}  // namespace hardwire
