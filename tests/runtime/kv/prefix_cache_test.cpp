#include "runtime/kv/prefix_cache.h"

#include <gmock/gmock.h>

#include <list>
#include <map>
#include <set>

#include "models/support/random.h"

namespace hardwire {
namespace {

using Tokens = std::vector<int>;

constexpr int kPageTokens = 2;

// A card and a host whose pages hold the whole text that led to them, with its scope.
struct Machine {
  using Contents = std::pair<std::string, Tokens>;

  Machine(int pages, int host_pages)
      : card(pages),
        host(host_pages),
        cache(pages, kPageTokens,
              {host_pages, [this](int page, int host_page) { host.at(host_page) = card.at(page), ++saves; },
               [this](int page, int host_page) { card.at(page) = host.at(host_page), ++loads; }}) {}

  static int pages_for(const Tokens& prompt) { return static_cast<int>(prompt.size()) / kPageTokens + 1; }

  PageLease begin(const Tokens& prompt, const std::string& scope = "") {
    PageLease lease = cache.acquire(scope, prompt, pages_for(prompt));
    for (int page = 0; page < pages_for(prompt); ++page) {
      const Contents due{
          scope, {prompt.begin(), prompt.begin() + std::min<int64_t>((page + 1) * kPageTokens, std::ssize(prompt))}};
      if (page * kPageTokens < lease.reused_tokens) {
        EXPECT_EQ(card[lease.pages[page]], due);
      }
      card[lease.pages[page]] = due;
    }
    return lease;
  }

  // Returns the tokens that were cached.
  int run(const Tokens& prompt, const std::string& scope = "") {
    PageLease lease = begin(prompt, scope);
    cache.publish(lease, prompt);
    cache.release(lease);
    return lease.reused_tokens;
  }

  std::vector<Contents> card, host;
  int saves = 0, loads = 0;
  PrefixCache cache;
};

TEST(PrefixCache, ReusesWholePagesAndNeverTheLastToken) {
  Machine machine(16, 0);
  EXPECT_EQ(machine.run({1, 2, 3, 4, 5, 6}), 0);
  EXPECT_EQ(machine.run({1, 2, 3, 4, 5, 6}), 4);
  EXPECT_EQ(machine.run({1, 2, 3, 4, 5, 6, 7}), 6);
  EXPECT_EQ(machine.run({1, 2, 3, 9, 5, 6, 7}), 2);
  EXPECT_EQ(machine.run({3, 4, 5}), 0);
  EXPECT_EQ(machine.run({1, 2, 3}, "another"), 0);
  EXPECT_EQ(machine.cache.available(), 16);
}

TEST(PrefixCache, EvictsTheLeastRecentlyUsedFromItsEnd) {
  Machine machine(6, 0);
  machine.run({1, 1, 2, 2, 0});
  machine.run({3, 3, 4, 4, 0});
  machine.run({1, 1, 2, 2, 0});
  machine.run({5, 5, 6, 6, 0});
  EXPECT_EQ(machine.cache.cached_pages("", Tokens{1, 1, 2, 2, 0}), 2);
  EXPECT_EQ(machine.cache.cached_pages("", Tokens{3, 3, 4, 4, 0}), 1);
}

TEST(PrefixCache, RunningRequestsHoldOneCopy) {
  Machine machine(4, 0);
  const Tokens prompt = {1, 2, 3, 4, 5};
  PageLease first = machine.begin(prompt);
  EXPECT_EQ(machine.cache.shared_pages("", prompt), 0);
  machine.cache.publish(first, prompt);
  EXPECT_EQ(machine.cache.shared_pages("", prompt), 2);
  const PageLease second = machine.begin(prompt);
  EXPECT_EQ(machine.cache.available(), 0);
  machine.cache.release(first);
  EXPECT_EQ(machine.cache.available(), 1);
  machine.cache.release(second);
  EXPECT_EQ(machine.cache.available(), 4);
}

TEST(PrefixCache, APageIsSavedOnceHoweverOftenItComesBack) {
  Machine machine(3, 8);
  for (int round = 0; round < 3; ++round) {
    EXPECT_EQ(machine.run({1, 1, 2, 2, 0}), round > 0 ? 4 : 0);
    EXPECT_EQ(machine.run({3, 3, 4, 4, 0}), round > 0 ? 4 : 0);
  }
  EXPECT_EQ(machine.saves, 4);
  EXPECT_EQ(machine.loads, 8);
  machine.cache.clear();
  EXPECT_EQ(machine.run({1, 1, 2, 2, 0}), 0);
}

TEST(PrefixCache, SeededUseNeverGivesAWrongPageOrLosesOne) {
  int reused = 0, loads = 0;
  for (int seed = 0; seed < 100; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto pages = static_cast<int>(random.between(6, 16));
    Machine machine(pages, static_cast<int>(random.between(0, 12)));
    std::list<std::pair<PageLease, Tokens>> running;
    for (int step = 0; step < 200; ++step) {
      Tokens prompt(random.between(1, 10));
      for (int& token : prompt) token = random.uniform() < 0.15 ? 1 : 0;
      const std::string scope = random.uniform() < 0.2 ? "salt" : "";
      if (Machine::pages_for(prompt) - machine.cache.shared_pages(scope, prompt) <= machine.cache.available()) {
        reused += running.emplace_back(machine.begin(prompt, scope), prompt).first.reused_tokens;
      }
      for (auto request = running.begin(); request != running.end();) {
        if (random.uniform() < 0.6) machine.cache.publish(request->first, request->second);
        const bool ends = random.uniform() < 0.5;
        if (ends) machine.cache.release(request->first);
        request = ends ? running.erase(request) : std::next(request);
      }
      std::set<int> held;
      for (const auto& [lease, text] : running) held.insert(lease.pages.begin(), lease.pages.end());
      ASSERT_EQ(machine.cache.available(), pages - std::ssize(held));
    }
    loads += machine.loads;
  }
  EXPECT_GT(reused, 10'000);
  EXPECT_GT(loads, 1000);
}

}  // namespace
}  // namespace hardwire
