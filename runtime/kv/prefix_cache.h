// The card's KV pages, as requests hold them and as they are kept for later prompts that start alike.
// docs/prefix-cache.md gives the rules.
#pragma once

#include <cstdint>
#include <functional>
#include <list>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "runtime/kv/page_allocator.h"

namespace hardwire {

// The pages of one request, in order of position.
struct PageLease {
  std::vector<int> pages;
  int reused_tokens = 0;  // Whose KV the pages held from the start.

 private:
  friend class PrefixCache;

  std::string scope_;
  int published_ = 0;    // Pages that the cache has been offered.
  uint64_t newest_ = 0;  // The serial number of the last of them.
};

// A full page is known by its tokens and by the page before it, and a first page by a scope too. Tokens are compared
// whole, so no collision of hashes can give one request another's KV.
class PrefixCache {
 public:
  // Each copy is over before any later use of either page.
  struct HostTier {
    int pages = 0;
    std::function<void(int page, int host_page)> save, load;
  };

  PrefixCache(int pages, int page_tokens, HostTier host);

  // Pages that no request holds. Those that are cached are evicted as they are needed.
  int available() const { return allocator_.free_count() + static_cast<int>(idle_.size()); }

  // How many of the prompt's pages are kept on the card or the host, and how many of those running requests hold. The
  // last token is never among them, since it gives the first logits.
  int cached_pages(const std::string& scope, std::span<const int> prompt) const;
  int shared_pages(const std::string& scope, std::span<const int> prompt) const;

  // `count` pages for a prompt, starting with the cached ones. All but the shared ones must be available.
  PageLease acquire(std::string scope, std::span<const int> prompt, int count);
  int extend(PageLease& lease);  // Returns the new page.

  // Offers the full pages among `computed`, the tokens whose KV the lease's pages now hold.
  void publish(PageLease& lease, std::span<const int> computed);

  void release(const PageLease& lease);

  // Forgets all that is cached, as when the card has lost its KV.
  void clear();

 private:
  struct Entry;
  using Node = std::pair<const std::string, Entry>;
  using Queue = std::list<Node*>;  // The first is the next to go.

  struct Entry {
    uint64_t serial = 0;
    int page = -1, host_page = -1;
    Queue::iterator in_idle, in_host;
  };

  std::string key_of(const std::string& scope, uint64_t parent, std::span<const int> tokens, int page) const;
  std::vector<const Node*> follow(const std::string& scope, std::span<const int> prompt, bool only_shared) const;
  bool is_idle(const Entry& entry) const { return entry.page >= 0 && allocator_.references(entry.page) == 1; }
  int allocate();
  void hold(Node& node, int page);
  void drop_page(Entry& entry);
  int take_host_page();

  const int page_tokens_;
  const HostTier host_;
  PageAllocator allocator_;  // A cached page has a reference of the cache's own.
  std::unordered_map<std::string, Entry> entries_;
  std::unordered_map<int, Node*> by_page_;
  Queue idle_;     // Cached pages that no request holds.
  Queue on_host_;  // Entries with a copy on the host.
  int used_host_pages_ = 0;
  uint64_t next_serial_ = 1;
};

}  // namespace hardwire
