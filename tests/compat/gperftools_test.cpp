// What gperftools' headers promise of tc_* and MallocExtension.
#include <gperftools/malloc_extension.h>
#include <gperftools/malloc_extension_c.h>
#include <gperftools/nallocx.h>
#include <gperftools/tcmalloc.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <optional>

#include "compat/heap.hpp"
#include "support/proc.hpp"

namespace {

using compat_tests::Load;
using std::nothrow;
using support::kMiB;

constexpr double kSlack = 2 * kMiB;
constexpr std::align_val_t kAlignment{256};
const size_t kTooMuch = support::opaque(SIZE_MAX / 2);

MallocExtension& extension() { return *MallocExtension::instance(); }

size_t property(const char* name) {
  size_t value = 0;
  EXPECT_TRUE(extension().GetNumericProperty(name, &value)) << name;
  return value;
}

TEST(TcMalloc, SharesItsBlocksWithMalloc) {
  for (const size_t size : {size_t{1}, size_t{100}, size_t{5000}, kMiB}) {
    void* block = tc_malloc(size);
    support::fill(block, size, 1);
    EXPECT_GE(tc_nallocx(size, 0), size);
    EXPECT_GE(tc_malloc_size(block), tc_nallocx(size, 0));
    block = tc_realloc(realloc(block, 2 * size), 4 * size);
    EXPECT_TRUE(support::holds(block, size, 1));
    free(block);
    tc_free_sized(std::memset(malloc(size), 1, size), size);
    block = tc_calloc(size, 1);
    EXPECT_TRUE(support::is_zero(block, size));
    tc_cfree(block);
  }
  tc_free(nullptr);
  EXPECT_EQ(tc_malloc_size(nullptr), 0U);
  EXPECT_EQ(tc_realloc(tc_realloc(nullptr, 1), 0), nullptr);
}

TEST(TcMalloc, Aligns) {
  const auto page = static_cast<size_t>(getpagesize());
  void* block = nullptr;
  EXPECT_EQ(tc_posix_memalign(&block, 3, 1), EINVAL);
  ASSERT_EQ(tc_posix_memalign(&block, page, 1), 0);
  void* whole_pages = tc_pvalloc(page + 1);
  EXPECT_GE(tc_malloc_size(whole_pages), 2 * page);
  for (void* each : {block, whole_pages, tc_valloc(1), tc_memalign(page, 1)}) {
    EXPECT_TRUE(support::is_aligned(each, page));
    tc_free(each);
  }
}

TEST(TcMalloc, FailsWithENOMEM) {
  errno = 0;
  EXPECT_EQ(tc_malloc(kTooMuch), nullptr);
  EXPECT_EQ(errno, ENOMEM);
  EXPECT_EQ(tc_calloc(kTooMuch, 4), nullptr);
  void* block = nullptr;
  EXPECT_EQ(tc_posix_memalign(&block, 64, kTooMuch), ENOMEM);
}

TEST(TcNew, EachFormOfDeleteFreesItsFormOfNew) {
  const size_t before = property("generic.current_allocated_bytes");
  constexpr size_t kSize = 4 * kMiB;
  const auto aligned = [](void* block) {
    EXPECT_TRUE(block != nullptr && support::is_aligned(block, static_cast<size_t>(kAlignment)));
    return block;
  };
  tc_delete(tc_new(kSize));
  tc_delete_sized(tc_new(kSize), kSize);
  tc_delete_nothrow(tc_new_nothrow(kSize, nothrow), nothrow);
  tc_deletearray(tc_newarray(kSize));
  tc_deletearray_sized(tc_newarray(kSize), kSize);
  tc_deletearray_nothrow(tc_newarray_nothrow(kSize, nothrow), nothrow);
  tc_delete_aligned(aligned(tc_new_aligned(kSize, kAlignment)), kAlignment);
  tc_delete_sized_aligned(aligned(tc_new_aligned(kSize, kAlignment)), kSize, kAlignment);
  tc_delete_aligned_nothrow(aligned(tc_new_aligned_nothrow(kSize, kAlignment, nothrow)), kAlignment, nothrow);
  tc_deletearray_aligned(aligned(tc_newarray_aligned(kSize, kAlignment)), kAlignment);
  tc_deletearray_sized_aligned(aligned(tc_newarray_aligned(kSize, kAlignment)), kSize, kAlignment);
  tc_deletearray_aligned_nothrow(aligned(tc_newarray_aligned_nothrow(kSize, kAlignment, nothrow)), kAlignment, nothrow);
  EXPECT_NEAR(property("generic.current_allocated_bytes"), before, kSlack);
}

int handler_calls = 0;

TEST(TcNew, AFailureGoesToTheNewHandler) {
  EXPECT_THROW(tc_new(kTooMuch), std::bad_alloc);
  EXPECT_EQ(tc_new_nothrow(kTooMuch, nothrow), nullptr);

  handler_calls = 0;
  std::set_new_handler([] {
    ++handler_calls;
    throw std::bad_alloc();
  });
  EXPECT_THROW(tc_new_aligned(kTooMuch, kAlignment), std::bad_alloc);
  EXPECT_EQ(tc_newarray_nothrow(kTooMuch, nothrow), nullptr);
  EXPECT_EQ(tc_malloc(kTooMuch), nullptr);
  EXPECT_EQ(handler_calls, 2);

  EXPECT_EQ(tc_set_new_mode(1), 0);
  EXPECT_EQ(tc_malloc(kTooMuch), nullptr);
  EXPECT_EQ(handler_calls, 3);
  EXPECT_EQ(tc_set_new_mode(0), 1);
  std::set_new_handler(nullptr);
}

TEST(Extension, AllocatedBytesFollowTheProgram) {
  const size_t before = property("generic.current_allocated_bytes");
  std::optional<Load> load(std::in_place);
  size_t during = 0;
  ASSERT_TRUE(MallocExtension_GetNumericProperty("generic.current_allocated_bytes", &during));
  EXPECT_NEAR(during, before + Load::kBytes, kSlack);
  EXPECT_NEAR(tc_mallinfo().uordblks, during, kSlack);
  EXPECT_GT(property("generic.total_physical_bytes"), during);
  load.reset();
  EXPECT_NEAR(property("generic.current_allocated_bytes"), before, kSlack);
}

TEST(Extension, TheHeapIsTheSumOfItsParts) {
  const Load load;
  size_t sum = 0;
  for (const char* name :
       {"generic.current_allocated_bytes", "tcmalloc.thread_cache_free_bytes", "tcmalloc.central_cache_free_bytes",
        "tcmalloc.transfer_cache_free_bytes", "tcmalloc.pageheap_free_bytes", "tcmalloc.pageheap_unmapped_bytes"}) {
    sum += property(name);
  }
  EXPECT_NEAR(property("generic.heap_size"), sum, kSlack);
  EXPECT_NEAR(property("tcmalloc.pageheap_committed_bytes"), sum - property("tcmalloc.pageheap_unmapped_bytes"),
              kSlack);
}

TEST(Extension, OnlyKnownPropertiesAreReadAndOnlyKnobsWritten) {
  size_t value = 0;
  EXPECT_FALSE(extension().GetNumericProperty("nothing", &value));
  EXPECT_FALSE(MallocExtension_SetNumericProperty("generic.heap_size", 1));
  EXPECT_TRUE(extension().SetNumericProperty("tcmalloc.max_total_thread_cache_bytes", 64 * kMiB));
  EXPECT_EQ(property("tcmalloc.max_total_thread_cache_bytes"), 64 * kMiB);
  extension().SetMemoryReleaseRate(2.5);
  EXPECT_EQ(extension().GetMemoryReleaseRate(), 2.5);
}

TEST(Extension, ReleasingGivesMemoryBackToTheKernel) {
  const std::array<void (*)(), 4> ways{
      MallocExtension_ReleaseFreeMemory, [] { MallocExtension_ReleaseToSystem(kTooMuch); },
      [] { extension().ReleaseFreeMemory(); }, [] { extension().ReleaseToSystem(kTooMuch); }};
  for (const auto release : ways) {
    std::optional<Load> load(std::in_place);
    const size_t real = support::resident_bytes();
    const size_t reported = property("generic.total_physical_bytes");
    load.reset();
    extension().MarkThreadIdle();
    release();
    extension().MarkThreadBusy();
    EXPECT_LT(support::resident_bytes() + Load::kBytes * 3 / 4, real);
    EXPECT_LT(property("generic.total_physical_bytes") + Load::kBytes * 3 / 4, reported);
    EXPECT_EQ(property("tcmalloc.pageheap_free_bytes"), 0U);
  }
}

TEST(Extension, KnowsItsBlocks) {
  for (const size_t size : {size_t{100}, kMiB}) {
    void* block = malloc(size);
    EXPECT_EQ(extension().GetOwnership(block), MallocExtension::kOwned);
    EXPECT_GE(extension().GetEstimatedAllocatedSize(size), size);
    EXPECT_GE(extension().GetAllocatedSize(block), MallocExtension_GetEstimatedAllocatedSize(size));
    EXPECT_EQ(MallocExtension_GetAllocatedSize(block), malloc_usable_size(block));
    EXPECT_TRUE(extension().VerifyMallocMemory(block));
    free(block);
  }
  EXPECT_EQ(MallocExtension_GetOwnership(&handler_calls), MallocExtension_kNotOwned);
  EXPECT_EQ(extension().GetOwnership(nullptr), MallocExtension::kNotOwned);
}

TEST(Extension, StatisticsAreCutToFit) {
  std::array<char, 64> text;
  text.fill('#');
  extension().GetStats(text.data(), 32);
  EXPECT_EQ(std::strlen(text.data()), 31U);
  EXPECT_EQ(text[32], '#');
}

TEST(Extension, NamesItsVersion) {
  int major = 0;
  EXPECT_TRUE(std::string(tc_version(&major, nullptr, nullptr)).starts_with("gperftools 2."));
  EXPECT_EQ(major, 2);
}

TEST(OnArena, TheFiguresAreThoseOfItsOwnStatistics) {
  extension().ReleaseFreeMemory();
  const Load load;
  const arena_stats own = compat_tests::own_statistics();
  EXPECT_NEAR(property("generic.current_allocated_bytes"), own.live_bytes, own.live_bytes / 50.0);
  EXPECT_NEAR(property("generic.total_physical_bytes"), own.resident_bytes, 2 * kSlack);
}

// By dlsym, since the installed header may be older than these.
TEST(OnArena, TheFunctionsOfNewerReleasesServeItsHeap) {
  const auto info = reinterpret_cast<struct mallinfo2 (*)()>(dlsym(RTLD_DEFAULT, "tc_mallinfo2"));
  const auto free_aligned =
      reinterpret_cast<void (*)(void*, size_t, size_t)>(dlsym(RTLD_DEFAULT, "tc_free_aligned_sized"));
  const auto size_of = reinterpret_cast<size_t (*)(void*)>(dlsym(RTLD_DEFAULT, "malloc_size"));
  ASSERT_TRUE(info != nullptr && free_aligned != nullptr && size_of != nullptr);

  constexpr size_t kPastInt = 3 * support::kGiB;
  const size_t before = info().uordblks;
  void* block = tc_memalign(256, kPastInt);
  EXPECT_EQ(size_of(block), kPastInt);
  EXPECT_NEAR(info().uordblks, before + kPastInt, kSlack);
  free_aligned(block, 256, kPastInt);
  EXPECT_NEAR(info().uordblks, before, kSlack);
}

TEST(OnArena, ThePropertiesOfNewerReleasesAreKnown) {
  EXPECT_TRUE(extension().SetNumericProperty("tcmalloc.min_per_thread_cache_bytes", kMiB));
  EXPECT_EQ(property("tcmalloc.min_per_thread_cache_bytes"), kMiB);
}

// The last places of the virtual table.
TEST(OnArena, WhatItDoesNotKeepIsEmpty) {
  std::string sample;
  extension().GetHeapSample(&sample);
  EXPECT_EQ(sample, "");
  int period = 0;
  EXPECT_EQ(extension().ReadStackTraces(&period), nullptr);
  extension().MarkThreadTemporarilyIdle();
  EXPECT_EQ(extension().GetThreadCacheSize(), 0U);
}

}  // namespace
