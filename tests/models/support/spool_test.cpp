// A spool against a vector, with pages so small that most items are in the file.
#include "models/support/spool.h"

#include <gmock/gmock.h>

#include "models/support/random.h"

namespace hardwire {
namespace {

struct Item {
  int key = 0, order = 0;
  bool operator==(const Item&) const = default;
};

template <size_t kPageItems>
void expect_as_a_vector(int count) {
  SCOPED_TRACE(count);
  Random random(count);
  Spool<Item, kPageItems> spool;
  std::vector<Item> expected;
  for (int order = 0; order < count; ++order) {
    spool.push_back(expected.emplace_back(Item{static_cast<int>(random.between(0, 20)), order}));
  }
  ASSERT_EQ(spool.empty(), expected.empty());
  ASSERT_TRUE(std::ranges::equal(spool, expected));
  for (int index = 0; index < count; ++index) ASSERT_EQ(spool[index], expected[index]);

  spool.change_each([](Item& item) { item.key = -item.key; });
  spool.sort(&Item::key);
  std::ranges::stable_sort(expected, std::greater(), &Item::key);
  EXPECT_TRUE(std::ranges::equal(spool, expected, {}, &Item::order, &Item::order));
}

TEST(Spool, ReadsChangesAndSortsAsAVectorDoes) {
  for (int count = 0; count < 40; ++count) expect_as_a_vector<4>(count);
  for (const int count : {1023, 1024, 1025, 5000}) expect_as_a_vector<1024>(count);
}

TEST(Spool, CopiesGrowApart) {
  Spool<int, 2> one = {1, 2, 3};
  Spool<int, 2> other = one;
  for (const int item : {4, 5, 6, 7}) {
    one.push_back(item);
    other.push_back(-item);
  }
  EXPECT_TRUE(std::ranges::equal(one, std::vector{1, 2, 3, 4, 5, 6, 7}));
  EXPECT_TRUE(std::ranges::equal(other, std::vector{1, 2, 3, -4, -5, -6, -7}));
}

}  // namespace
}  // namespace hardwire
