#include "runtime/kv/prefix_cache.h"

#include <ranges>
#include <utility>

namespace hardwire {

PrefixCache::PrefixCache(int pages, int page_tokens, HostTier host)
    : page_tokens_(page_tokens), host_(std::move(host)), allocator_(pages) {}

std::string PrefixCache::key_of(const std::string& scope, uint64_t parent, std::span<const int> tokens,
                                int page) const {
  const auto own = std::as_bytes(tokens.subspan(static_cast<size_t>(page) * page_tokens_, page_tokens_));
  std::string key(reinterpret_cast<const char*>(&parent), sizeof parent);
  key.append(reinterpret_cast<const char*>(own.data()), own.size());
  return page == 0 ? key + scope : key;
}

std::vector<const PrefixCache::Node*> PrefixCache::follow(const std::string& scope, std::span<const int> prompt,
                                                          bool only_shared) const {
  std::vector<const Node*> chain;
  for (int page = 0; page < (std::ssize(prompt) - 1) / page_tokens_ && !entries_.empty(); ++page) {
    const auto found = entries_.find(key_of(scope, page == 0 ? 0 : chain.back()->second.serial, prompt, page));
    if (found == entries_.end() || (only_shared && (found->second.page < 0 || is_idle(found->second)))) break;
    chain.push_back(&*found);
  }
  return chain;
}

int PrefixCache::cached_pages(const std::string& scope, std::span<const int> prompt) const {
  return static_cast<int>(follow(scope, prompt, false).size());
}

int PrefixCache::shared_pages(const std::string& scope, std::span<const int> prompt) const {
  return static_cast<int>(follow(scope, prompt, true).size());
}

PageLease PrefixCache::acquire(std::string scope, std::span<const int> prompt, int count) {
  // The whole prefix leaves both queues first, so that making room for one part of it cannot evict another.
  std::vector<Node*> chain;
  for (const Node* found : follow(scope, prompt, false)) {
    Entry& entry = chain.emplace_back(&*entries_.find(found->first))->second;
    if (entry.host_page >= 0) on_host_.erase(entry.in_host);
    if (is_idle(entry)) idle_.erase(entry.in_idle);
    if (entry.page >= 0) allocator_.share({&entry.page, 1});
  }
  PageLease lease;
  for (Node* node : chain) {
    Entry& entry = node->second;
    if (entry.page < 0) {
      hold(*node, allocate());
      host_.load(entry.page, entry.host_page);
    }
    lease.pages.push_back(entry.page);
    lease.newest_ = entry.serial;
  }
  for (Node* node : chain | std::views::reverse) {
    if (node->second.host_page >= 0) node->second.in_host = on_host_.insert(on_host_.end(), node);
  }
  lease.scope_ = std::move(scope);
  lease.published_ = static_cast<int>(chain.size());
  lease.reused_tokens = lease.published_ * page_tokens_;
  while (std::ssize(lease.pages) < count) extend(lease);
  return lease;
}

int PrefixCache::extend(PageLease& lease) { return lease.pages.emplace_back(allocate()); }

// If two requests computed the same page, the entry keeps one that is in use, so that it outlasts the pages after it.
void PrefixCache::publish(PageLease& lease, std::span<const int> computed) {
  for (; lease.published_ < std::ssize(computed) / page_tokens_; ++lease.published_) {
    const auto [node, is_new] = entries_.try_emplace(key_of(lease.scope_, lease.newest_, computed, lease.published_));
    Entry& entry = node->second;
    if (is_new) entry.serial = next_serial_++;
    if (is_idle(entry)) drop_page(entry);
    if (entry.page < 0) hold(*node, lease.pages[lease.published_]);
    lease.newest_ = entry.serial;
  }
}

// The last page is queued first, because a page is of no use without those before it.
void PrefixCache::release(const PageLease& lease) {
  allocator_.release(lease.pages);
  for (const int page : lease.pages | std::views::take(lease.published_) | std::views::reverse) {
    const auto cached = by_page_.find(page);
    if (cached == by_page_.end() || !is_idle(cached->second->second)) continue;
    cached->second->second.in_idle = idle_.insert(idle_.end(), cached->second);
  }
}

void PrefixCache::clear() {
  for (const auto& [key, entry] : entries_) {
    if (entry.page >= 0) allocator_.release({&entry.page, 1});
  }
  entries_.clear();
  by_page_.clear();
  idle_.clear();
  on_host_.clear();
  used_host_pages_ = 0;
}

int PrefixCache::allocate() {
  if (allocator_.free_count() == 0 && !idle_.empty()) {
    Node& node = *idle_.front();
    Entry& entry = node.second;
    if (entry.host_page >= 0) {
      on_host_.erase(entry.in_host);
    } else if (entry.host_page = take_host_page(); entry.host_page >= 0) {
      host_.save(entry.page, entry.host_page);
    }
    drop_page(entry);
    if (entry.host_page >= 0) {
      entry.in_host = on_host_.insert(on_host_.end(), &node);
    } else {
      entries_.erase(entries_.find(node.first));
    }
  }
  return allocator_.allocate();
}

// The page must have a request's reference.
void PrefixCache::hold(Node& node, int page) {
  node.second.page = page;
  by_page_[page] = &node;
  allocator_.share({&page, 1});
}

// The entry must be idle.
void PrefixCache::drop_page(Entry& entry) {
  idle_.erase(entry.in_idle);
  by_page_.erase(entry.page);
  allocator_.release({&entry.page, 1});
  entry.page = -1;
}

// -1 if the host has none to give.
int PrefixCache::take_host_page() {
  if (used_host_pages_ < host_.pages) return used_host_pages_++;
  if (on_host_.empty()) return -1;
  Node& oldest = *on_host_.front();
  on_host_.pop_front();
  const int host_page = std::exchange(oldest.second.host_page, -1);
  if (oldest.second.page < 0) entries_.erase(entries_.find(oldest.first));
  return host_page;
}

}  // namespace hardwire
