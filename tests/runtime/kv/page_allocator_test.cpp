#include "runtime/kv/page_allocator.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "models/support/random.h"

namespace hardwire {
namespace {

using ::testing::ElementsAre;

std::vector<int> allocate(PageAllocator& allocator, int64_t count) {
  std::vector<int> pages(count);
  std::ranges::generate(pages, [&] { return allocator.allocate(); });
  return pages;
}

TEST(PageAllocator, CountsUpAndThenReusesTheLatestRelease) {
  PageAllocator allocator(6);
  EXPECT_THAT(allocate(allocator, 5), ElementsAre(0, 1, 2, 3, 4));
  allocator.release(std::vector{3, 0});
  allocator.release(std::vector{1, 4});
  EXPECT_THAT(allocate(allocator, 5), ElementsAre(1, 4, 3, 0, 5));
}

TEST(PageAllocator, FreesASharedPageAtItsLastRelease) {
  PageAllocator allocator(2);
  const std::vector<int> pages = allocate(allocator, 2), prefix = {pages[0]};
  allocator.share(prefix);
  allocator.release(pages);
  EXPECT_EQ(allocator.free_count(), 1);
  allocator.release(prefix);
  EXPECT_EQ(allocator.free_count(), 2);
}

TEST(PageAllocator, RefusesMisuse) {
  PageAllocator allocator(1);
  for (const int page : {-1, 0, 1}) {
    EXPECT_THROW(allocator.share(std::vector{page}), std::logic_error);
    EXPECT_THROW(allocator.release(std::vector{page}), std::logic_error);
  }
  EXPECT_EQ(allocator.allocate(), 0);
  EXPECT_THROW(allocator.allocate(), std::logic_error);
}

// Requests start on another's prefix, grow and end at random. Their page tables alone say what each count must be.
TEST(PageAllocator, CountsMatchThePageTablesOfRandomRequests) {
  for (uint64_t seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    Random random(seed);
    const auto pages = static_cast<int>(random.between(1, 24));
    PageAllocator allocator(pages);
    std::vector<std::vector<int>> tables(5);
    const auto holders = [&](int page) {
      int64_t count = 0;
      for (const std::vector<int>& table : tables) count += std::ranges::count(table, page);
      return count;
    };
    for (int step = 0; step < 200; ++step) {
      std::vector<int>& table = tables[random.between(0, 4)];
      const std::vector<int>& other = tables[random.between(0, 4)];
      if (table.empty() && !other.empty()) {
        table.assign(other.begin(), other.begin() + random.between(1, std::ssize(other)));
        allocator.share(table);
      } else if (allocator.free_count() == 0 || random.between(0, 3) == 0) {
        allocator.release(table);
        table.clear();
      } else {
        const int page = allocator.allocate();
        ASSERT_EQ(holders(page), 0) << "page " << page << " was given out while in use";
        table.push_back(page);
      }
      int unused = 0;
      for (int page = 0; page < pages; ++page) {
        ASSERT_EQ(allocator.references(page), holders(page));
        unused += holders(page) == 0 ? 1 : 0;
      }
      ASSERT_EQ(allocator.free_count(), unused);
    }
    for (const std::vector<int>& table : tables) allocator.release(table);
    EXPECT_EQ(allocator.free_count(), pages);
  }
}

}  // namespace
}  // namespace hardwire
