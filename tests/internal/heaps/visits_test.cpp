#include "heaps/visits.hpp"

#include "internal/support/isolated.hpp"
#include "settings/settings.hpp"

namespace arena {
namespace {

// As its owner leaves it between two calls.
ThreadHeap& open_heap() {
  ThreadHeap& heap = *ThreadHeaps::attach(Slabs::kPassedOn);
  const ThreadHeap::Stay stay(heap);
  return heap;
}

TEST_ON(small_pages, Visit, ReachesEverythingAfterAFenceOnceTheOwnerHasLeft) {
  ThreadHeap& heap = open_heap();
  heap.enter();
  Visit visit(heap);
  EXPECT_EQ(visit.reach(), Reach::kNothing);
  EXPECT_NE(fake::calls(fake::Call::kMembarrier), 0U);
  heap.leave();
  visit.try_again();
  EXPECT_EQ(visit.reach(), Reach::kAll);
}

TEST_ON(small_pages, Visit, IsRefusedWithoutTheFenceButNeedsNoneWhereThereIsNoOwner) {
  fake::fail(fake::Call::kMembarrier);
  ThreadHeap& heap = open_heap();
  EXPECT_EQ(Visit(heap).reach(), Reach::kRefused);
  ThreadHeaps::detach(heap);
  EXPECT_EQ(Visit(heap).reach(), Reach::kAll);
}

TEST_ON(small_pages, Visit, ReachesOnlyTheSlabsAndMakesNoSystemCallWhereTheHelperIsOff) {
  settings.helper_thread = HelperThread::kOff;
  ThreadHeap& heap = open_heap();
  EXPECT_EQ(Visit(heap).reach(), Reach::kSlabs);
  EXPECT_EQ(fake::calls(fake::Call::kMembarrier), 0U);
  EXPECT_EQ(Visit(heap, Fence::kAlways).reach(), Reach::kAll);
}

TEST_ON(small_pages, Visit, NeverEntersAHeapWhoseOwnerWasInsideAtAFork) {
  ThreadHeap& torn = open_heap();
  ThreadHeap& whole = open_heap();
  torn.enter();
  current_generation += 1;
  EXPECT_EQ(Visit(torn).reach(), Reach::kNever);
  EXPECT_EQ(Visit(whole).reach(), Reach::kAll);
}

}  // namespace
}  // namespace arena
