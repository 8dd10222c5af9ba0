#include "tests/runtime/server/live_bytes.h"

#ifdef HARDWIRE_SANITIZED  // A sanitizer has its own operator new, and counts for itself.

#include <sanitizer/allocator_interface.h>

int64_t hardwire::testing::live_bytes() { return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes()); }

#else

#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <new>

namespace {

std::atomic<int64_t> live = 0;

}  // namespace

int64_t hardwire::testing::live_bytes() { return live; }

void* operator new(size_t bytes) {
  void* block = std::malloc(bytes);
  if (block == nullptr) throw std::bad_alloc();
  live += static_cast<int64_t>(malloc_usable_size(block));
  return block;
}

void operator delete(void* block) noexcept {
  live -= static_cast<int64_t>(malloc_usable_size(block));
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }

#endif
