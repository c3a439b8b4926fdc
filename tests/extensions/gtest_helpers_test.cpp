// <arena_gtest.hpp>, and through it the watches of <arena.h>.
#include <gtest/gtest-spi.h>
#include <gtest/gtest.h>
#include <malloc.h>

#include <arena_gtest.hpp>
#include <array>
#include <cstdlib>
#include <latch>
#include <thread>

#include "api/refusal.hpp"
#include "support/block.hpp"
#include "support/run.hpp"

namespace support {
namespace {

// Every way to allocate, on the small and on the large path.
constexpr std::array<void* (*)(), 7> kWaysToAllocate{
    [] { return malloc(10); },
    [] { return malloc(5 * kMiB); },
    [] { return calloc(3, 10); },
    [] { return realloc(nullptr, 10); },
    [] { return aligned_alloc(64, 64); },
    [] { return valloc(100'000); },
    [] { return operator new(10, std::nothrow); },
};

TEST(Watch, CountsEveryWayToAllocateInUsableBytes) {
  for (const auto allocate : kWaysToAllocate) {
    arena_watch watch{};
    arena_watch_begin(&watch);
    void* block = allocate();
    const size_t usable = malloc_usable_size(block);
    free(block);
    free(nullptr);
    opaque(malloc(opaque(SIZE_MAX)));
    arena_watch_end(&watch);
    free(malloc(10));
    EXPECT_EQ((std::array{watch.allocations, watch.frees, watch.allocated_bytes, watch.freed_bytes, watch.failures}),
              (std::array<uint64_t, 5>{1, 1, usable, usable, 0}));
  }
}

TEST(Watch, SeesNeitherEndOfAPrivateHeapsBlock) {
  arena_heap* heap = arena_heap_create(0);
  arena_watch watch{};
  arena_watch_begin(&watch);
  for (const size_t size : {size_t{10}, 5 * kMiB}) {
    arena_heap_free(heap, arena_heap_malloc(heap, size));
    free(arena_heap_malloc(heap, size));
  }
  arena_watch_end(&watch);
  arena_heap_destroy(heap);
  EXPECT_EQ(watch.allocations + watch.frees, 0U);
}

TEST(Watch, DoesNotCountTheStartOfTheHelperThread) {
  IN_FRESH_PROCESS();
  std::latch enrolled(1);
  std::latch done(1);
  const std::jthread second([&] { free(opaque(malloc(10))), enrolled.count_down(), done.wait(); });
  enrolled.wait();
  arena_watch watch{};
  arena_watch_begin(&watch);
  free(opaque(malloc(8 * kMiB)));
  arena_watch_end(&watch);
  done.count_down();
  EXPECT_EQ((std::array{watch.allocations, watch.frees}), (std::array<uint64_t, 2>{1, 1}));
}

TEST(ExpectNoLeaks, PassesAScopeThatFreesAllHoweverItWasResized) {
  const arena::ExpectNoLeaks guard;
  void* block = malloc(20);
  for (const size_t size : {24, 17, 5000, 3'000'000, 3'100'000, 90'000'000, 2'000'000, 8}) block = realloc(block, size);
  free(block);
  delete opaque(new int);
  delete[] opaque(new int[10]);
  EXPECT_TRUE(heap_works());
}

TEST(ExpectNoLeaks, FailsAScopeThatKeepsABlockOrGrowsOne) {
  void* block = nullptr;
  const auto resize = [&](size_t size) {
    const arena::ExpectNoLeaks guard;
    block = realloc(block, size);
  };
  EXPECT_NONFATAL_FAILURE(resize(64), "it allocated 1 blocks (");
  EXPECT_NONFATAL_FAILURE(resize(6400), "The scope leaked");
  free(block);
}

TEST(ExpectNoLeaks, ReportsTheLineOfTheGuard) {
  testing::TestPartResultArray results;
  int line = 0;
  void* block = nullptr;
  {
    const testing::ScopedFakeTestPartResultReporter reporter(&results);
    const arena::ExpectNoLeaks guard;
    line = __LINE__ - 1;
    block = malloc(1);
  }
  free(block);
  ASSERT_EQ(results.size(), 1);
  EXPECT_STREQ(results.GetTestPartResult(0).file_name(), __FILE__);
  EXPECT_EQ(results.GetTestPartResult(0).line_number(), line);
}

TEST(ExpectAllocationsAtMost, AllowsTheLimitAndNoMoreCountingInnerScopes) {
  const auto allocate = [](int times) {
    const arena::ExpectAllocationsAtMost guard(3);
    for (int i = 0; i < times; ++i) {
      const arena::ExpectAllocationsAtMost inner(1);
      free(malloc(10));
    }
  };
  allocate(3);
  EXPECT_NONFATAL_FAILURE(allocate(4), "allocated 4 times; the limit is 3");
}

TEST(ExpectNoAllocations, FailsAScopeThatAllocates) {
  const auto allocate = [] {
    const arena::ExpectNoAllocations guard;
    free(malloc(10));
  };
  EXPECT_NONFATAL_FAILURE(allocate(), "allocated 1 times; the limit is 0");
}

TEST(ExpectNoAllocations, IgnoresFreesAndOtherThreads) {
  void* block = malloc(10);
  std::latch watching(1);
  std::thread other([&] {
    watching.wait();
    EXPECT_TRUE(heap_works());
  });
  const arena::ExpectNoAllocations guard;
  watching.count_down();
  free(block);
  other.join();
}

TEST(FailAllocation, FailsTheNthAndNoOther) {
  for (const auto allocate : kWaysToAllocate) {
    const arena::FailAllocation failure(2);
    void* first = allocate();
    const bool happened_early = failure.happened();
    EXPECT_REFUSED(allocate(), ENOMEM);
    void* third = allocate();
    EXPECT_TRUE(first != nullptr && third != nullptr && !happened_early && failure.happened());
    free(first);
    free(third);
  }
}

TEST(FailAllocation, MakesNewThrowAndReallocKeepItsBlock) {
  void* block = malloc(10);
  fill(block, 10, 1);
  {
    const arena::FailAllocation failure(1);
    EXPECT_REFUSED(realloc(opaque(block), 1000), ENOMEM);
  }
  EXPECT_TRUE(holds(block, 10, 1));
  free(block);

  const arena::FailAllocation failure(1);
  EXPECT_THROW(opaque(new int), std::bad_alloc);
}

TEST(FailAllocation, RefusesToCountFromZero) { EXPECT_NONFATAL_FAILURE(arena::FailAllocation(0), "counts from 1"); }

}  // namespace
}  // namespace support
