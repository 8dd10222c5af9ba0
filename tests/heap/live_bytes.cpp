#include "tests/heap/live_bytes.h"

#ifdef HARDWIRE_SANITIZED  // A sanitizer has its own operator new, and counts for itself.

#include <sanitizer/allocator_interface.h>

int64_t hardwire::testing::live_bytes() { return static_cast<int64_t>(__sanitizer_get_current_allocated_bytes()); }

#else

#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

// Stands before each allocation.
struct alignas(std::max_align_t) Header {
  int64_t bytes;
};

std::atomic<int64_t> live = 0;

}  // namespace

int64_t hardwire::testing::live_bytes() { return live; }

void* operator new(size_t bytes) {
  auto* header = static_cast<Header*>(std::malloc(sizeof(Header) + bytes));
  if (header == nullptr) throw std::bad_alloc();
  live += header->bytes = static_cast<int64_t>(bytes);
  return header + 1;
}

void operator delete(void* memory) noexcept {
  if (memory == nullptr) return;
  Header* header = static_cast<Header*>(memory) - 1;
  live -= header->bytes;
  std::free(header);
}

void operator delete(void* memory, size_t /*bytes*/) noexcept { operator delete(memory); }

#endif
