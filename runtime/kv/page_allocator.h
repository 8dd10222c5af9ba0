// Hands out the card's KV pages. Each page has a reference count, so that requests with a common prefix can share
// pages.
#pragma once

#include <span>
#include <vector>

namespace hardwire {

// Misuse, such as releasing a free page, is a bug in the caller and throws std::logic_error.
class PageAllocator {
 public:
  explicit PageAllocator(int pages);

  // A free page, which now has one reference. The page that was freed last comes first, and a new allocator gives
  // 0, 1, 2 and so on. Needs free_count() > 0.
  int allocate();

  // Adds a reference to each page, which must be allocated.
  void share(std::span<const int> pages);

  // Drops a reference to each page, and frees the pages that have none left. allocate() gives those again in the order
  // listed here.
  void release(std::span<const int> pages);

  int references(int page) const { return references_.at(page); }
  int free_count() const { return static_cast<int>(free_.size()); }

 private:
  int& references_of_allocated(int page);

  std::vector<int> references_;  // By page.
  std::vector<int> free_;        // A stack.
};

}  // namespace hardwire
