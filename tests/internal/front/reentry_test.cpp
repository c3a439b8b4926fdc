// A signal handler interrupts a slow path, here as that enters the kernel.
#include "front/reentry.hpp"

#include "internal/front/helpers.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "internal/support/tested.hpp"

namespace arena {
namespace {

TEST_ON(every_design, Reentry, AHandlersCallsWorkAndItsBlocksOutliveIt) {
  Ledger ledger;
  void* earlier = tested_malloc(100 * kKiB);
  ledger.add({address_of(earlier), 100 * kKiB});
  fake::before_next(fake::Call::kMmap, [&] {
    ASSERT_TRUE(this_thread.is_inside);
    for (const size_t size : {1 * kKiB, 100 * kKiB, 3 * kMiB}) {
      const Range block{address_of(tested_calloc(1, size)), size};
      EXPECT_TRUE(looks_zero(block) && tested_malloc_usable_size(pointer_to(block.start)) >= size);
      ledger.add(block);
    }
    ledger.add({address_of(tested_aligned_alloc(kMiB, 8)), 8});
    ledger.move(address_of(earlier), {address_of(tested_realloc(earlier, kMiB)), kMiB});
    EXPECT_EQ(arena_trim(), 0U);
  });
  tested_free(tested_malloc(8 * kMiB));

  ASSERT_EQ(ledger.size(), 5U);
  while (!ledger.empty()) {
    const Range block = ledger.pick(0);
    EXPECT_GE(reentry::size_of(block.start), block.bytes);
    void* moved = tested_realloc(pointer_to(block.start), 2 * block.bytes);
    ledger.move(block.start, {address_of(moved), block.bytes});
    tested_free(pointer_to(ledger.remove(address_of(moved)).start));
  }
  crosscheck::of_everything();
}

TEST_ON(every_design, Reentry, AHandlerWaitsForNoLockThatItsThreadHolds) {
  void* earlier = tested_malloc(3000);
  reentry::allocate(1, 16);  // the fake kernel would not map under a lock
  const os::Guard guard(heap_of(address_of(earlier))->lock);
  this_thread.is_inside = true;
  EXPECT_NE(reentry::size_of(address_of(tested_malloc(5000))), 0U);
  tested_free(earlier);
}

TEST_ON(small_pages, Reentry, AnImpossibleOrRefusedRequestGetsNothing) {
  EXPECT_EQ(reentry::allocate(SIZE_MAX, 16), 0U);
  fake::fail(fake::Call::kMmap);
  EXPECT_EQ(reentry::allocate(1, 16), 0U);
}

}  // namespace
}  // namespace arena
