// A free block has a mark, or else its slab is careful.
#include "internal/heaps/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "remote/outbox.hpp"

namespace arena {
namespace {

bool has_careful_route(uintptr_t block) { return (page_map::route_of(block) & kCareful) != 0; }

void free_to_bin(Heap& heap, uintptr_t block) {
  if (Slab& slab = Slab::around(block); heap.free(slab, block)) heap.on_alarm(slab);
}

void send_as_a_run(Heap& heap, std::span<const uintptr_t> blocks) {
  Outbox outbox;
  for (const uintptr_t block : blocks) REQUIRE(outbox.add(block, Slab::around(block), heap) == nullptr);
  outbox.flush([](Mail& mail) { send(*mail.owner, mail.chain); });
}

void free_until_carefree(Heap& heap, uintptr_t block) {
  for (int frees = 0; frees < 256 && has_careful_route(block); ++frees) {
    free_to_bin(heap, block);
    REQUIRE(heap.bin(class_of(16)).allocate().block == block);
  }
  REQUIRE(!has_careful_route(block));
}

struct TaggedHeap : Heap {
  TaggedHeap() { tag = kTagStep; }
};

TEST_ON(small_pages, FreeMarks, ABlockHasOneInItsBinAndItsSlabAndNoneWhileItIsOut) {
  Heap heap;
  const uintptr_t block = take_blocks(heap, 16, 2)[0];
  heap.refill(class_of(16), {});
  free_to_bin(heap, block);
  EXPECT_TRUE(link::is_marked(block));
  EXPECT_FALSE(link::is_marked(heap.bin(class_of(16)).allocate().block));
  put_block(heap, block);
  EXPECT_TRUE(link::is_marked(block));
  ASSERT_EQ(take_blocks(heap, 16, 1)[0], block);
  EXPECT_FALSE(link::is_marked(block));
}

TEST_ON(small_pages, FreeMarks, ARunFromAnotherThreadMakesItsSlabCarefulUntilAllAreMarkedAnew) {
  TaggedHeap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 16, 10);
  send_as_a_run(heap, std::span(taken).subspan(1));
  EXPECT_TRUE(has_careful_route(taken[0]));
  collect_all(heap);
  EXPECT_FALSE(link::is_marked(taken[5]));
  EXPECT_DEATH(free_to_bin(heap, taken[5]), "double free");

  heap.refill(class_of(16), {});
  free_until_carefree(heap, taken[0]);
  for (size_t i = 1; i < taken.size(); ++i) EXPECT_TRUE(link::is_marked(taken[i]));
}

TEST_ON(small_pages, FreeMarks, ThoseThatWaitInTheBinsRunAreMarkedAnewToo) {
  TaggedHeap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 16, 10);
  send_as_a_run(heap, std::span(taken).subspan(1));
  collect_all(heap);
  heap.refill(class_of(16), heap.take(class_of(16)));
  free_until_carefree(heap, taken[0]);
  EXPECT_DEATH(free_to_bin(heap, taken[5]), "double free");
  EXPECT_FALSE(link::is_marked(heap.bin(class_of(16)).allocate().block));
}

TEST_ON(small_pages, FreeMarks, ASlabThatLosesPagesBecomesCareful) {
  TaggedHeap heap;
  const std::vector<uintptr_t> taken = take_blocks(heap, 16, 1000);
  for (size_t i = 1; i < taken.size(); ++i) put_block(heap, taken[i]);
  EXPECT_FALSE(has_careful_route(taken[0]));
  release_from(heap);
  ASSERT_FALSE(link::is_marked(taken.back()));
  EXPECT_TRUE(has_careful_route(taken.back()));
  EXPECT_DEATH(free_to_bin(heap, taken.back()), "double free");
}

}  // namespace
}  // namespace arena
