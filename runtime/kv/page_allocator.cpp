#include "runtime/kv/page_allocator.h"

#include <fmt/core.h>

#include <numeric>
#include <ranges>
#include <stdexcept>

namespace hardwire {

PageAllocator::PageAllocator(int pages) : references_(pages), free_(pages) {
  std::iota(free_.rbegin(), free_.rend(), 0);
}

int PageAllocator::allocate() {
  if (free_.empty()) throw std::logic_error(fmt::format("all {} KV pages are allocated", references_.size()));
  const int page = free_.back();
  free_.pop_back();
  references_[page] = 1;
  return page;
}

void PageAllocator::share(std::span<const int> pages) {
  for (const int page : pages) ++references_of_allocated(page);
}

void PageAllocator::release(std::span<const int> pages) {
  for (const int page : pages | std::views::reverse) {
    if (--references_of_allocated(page) == 0) free_.push_back(page);
  }
}

int& PageAllocator::references_of_allocated(int page) {
  if (references(page) == 0) throw std::logic_error(fmt::format("KV page {} is free, and has no reference", page));
  return references_[page];
}

}  // namespace hardwire
