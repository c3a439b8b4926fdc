#include "heaps/audit.hpp"

#include "internal/heaps/helpers.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST_ON(every_page_size, Audit, FindsEverySlabWhoseCountdownWasLost) {
  const std::array heaps{&new_heap(), &new_heap(HeapKind::kOwn)};
  for (Heap* heap : heaps) {
    for (const uintptr_t block : take_blocks(*heap, 5000, 2000)) put_block_unheard(block);
    ASSERT_EQ(heap->used_blocks(class_of(5000)), 2000U);
  }
  audit_all_slabs();
  for (Heap* heap : heaps) release_from(*heap);
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

TEST_ON(small_pages, Audit, MendsACountdownThatALateStoreHasOverwritten) {
  Heap& heap = new_heap();
  const Blocks taken = take_blocks(heap, 64, 100);
  Slab::around(taken[0]).countdown = INT32_MAX;
  audit_all_slabs();
  put_blocks(taken);
  EXPECT_EQ(heap.slabs(class_of(64)), 0U);
}

TEST_ON(small_pages, Audit, OneThatIsAskedForDuringAnotherSeesWhatThatHasPassed) {
  Heap& heap = new_heap();
  const Blocks taken = take_blocks(heap, 5000, 2000);
  Budget little(10 * price::kSpan);
  audit::request();
  ASSERT_FALSE(audit::advance(little));
  for (const uintptr_t block : taken) put_block_unheard(block);
  audit::request();
  for (Budget budget = Budget::endless(); audit::is_pending();) audit::advance(budget);
  EXPECT_EQ(heap.used_blocks(class_of(5000)), 0U);
  crosscheck::of_everything();
}

}  // namespace
}  // namespace arena
