// On the real kernel, these also show that the fake one behaves like it.
#include "os/memory.hpp"

#include <cstring>

#include "internal/support/isolated.hpp"
#include "os/counters.hpp"
#include "os/residency.hpp"
#include "support/block.hpp"

namespace arena {
namespace {

Machines real_and_fake() {
  static const std::vector<Machine> machines{real_kernel()[0], every_page_size()[0], every_page_size()[2]};
  return machines;
}

Range map_pages(size_t count) {
  const Range range{os::map(count * os::page_size()), count * os::page_size()};
  os::prefer(range, os::PageKind::kBase);
  return range;
}

TEST_ON(real_and_fake, Memory, PagesAreResidentFromTheirFirstTouchUntilTheyAreDiscarded) {
  const Range range = map_pages(1100);  // more than one call of mincore covers
  EXPECT_EQ(os::Residency().bytes_in(range), 0U);
  *pointer_to<char>(range.start) = *pointer_to<char>(range.end() - 1) = 1;
  EXPECT_EQ(os::Residency().bytes_in(range), 2 * os::page_size());
  ASSERT_TRUE(os::discard(range));
  EXPECT_EQ(os::Residency().bytes_in(range), 0U);
  EXPECT_EQ(*pointer_to<char>(range.start), 0);
}

TEST_ON(real_and_fake, Memory, MappingAnewGivesZerosInPlaceAndLeavesTheNeighbours) {
  const size_t page = os::page_size();
  auto* bytes = pointer_to<char>(os::map(3 * page));
  std::fill_n(bytes, 3 * page, 1);
  ASSERT_TRUE(os::map_anew({address_of(bytes + page), page}));
  EXPECT_TRUE(bytes[page - 1] == 1 && bytes[page] == 0 && bytes[2 * page - 1] == 0 && bytes[2 * page] == 1);
}

TEST_ON(real_and_fake, Memory, ARemappedRangeKeepsItsContentsAndGrowsByZeros) {
  const Range range = map_pages(3);
  support::fill(pointer_to(range.start), range.bytes, 7);
  const uintptr_t start = os::remap(range, 100 * range.bytes);
  ASSERT_NE(start, 0U);
  EXPECT_TRUE(support::holds(pointer_to(start), range.bytes, 7));
  EXPECT_TRUE(support::is_zero(pointer_to(start + range.bytes), range.bytes));
}

TEST_ON(real_and_fake, Memory, AnUnmappedRangeHasNothingResident) {
  const Range range = map_pages(2);
  std::memset(pointer_to(range.start), 1, range.bytes);
  ASSERT_TRUE(os::unmap(range));
  EXPECT_EQ(os::Residency().bytes_in(range), 0U);
}

TEST_ON(real_and_fake, Memory, ARefusalIsCountedAndLeavesErrnoAlone) {
  const Range range = map_pages(1);
  errno = EDOM;
  EXPECT_EQ(os::map(bit(62)), 0U);
  EXPECT_EQ(os::remap(range, bit(62)), 0U);
  EXPECT_EQ(errno, EDOM);
  EXPECT_EQ(os::count_of(os::Event::kMmap), 2U);
  EXPECT_EQ(os::count_of(os::Event::kMremap), 1U);
}

TEST_ON(real_and_fake, Memory, AnMadviseThatDoesNothingIsNoticedAndNotAskedAgain) {
  const Range range = map_pages(2);
  fake::deafen_madvise();
  EXPECT_FALSE(os::discard(range));
  const size_t calls = fake::calls(fake::Call::kMadvise);
  EXPECT_FALSE(os::discard(range));
  EXPECT_EQ(fake::calls(fake::Call::kMadvise), calls);
}

TEST_ON(real_and_fake, Memory, PagesThatWereNotDiscardedAreAsTheyWere) {
  const Range range = map_pages(2);
  for (const bool is_deaf : {false, true}) {
    is_deaf ? fake::deafen_madvise() : fake::fail(fake::Call::kMadvise, fake::Failing::kOnce);
    EXPECT_FALSE(os::discard(range));
    EXPECT_TRUE(support::is_zero(pointer_to(range.start), range.bytes));
  }
}

}  // namespace
}  // namespace arena
