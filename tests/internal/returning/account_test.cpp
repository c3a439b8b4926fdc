// The account of free resident memory, held against the pages that the kernel has.
#include <set>

#include "internal/front/helpers.hpp"
#include "internal/spans/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/tested.hpp"
#include "support/block.hpp"

namespace arena {
namespace {

// 4 MiB of such blocks, written all over.
Blocks allocate_written(size_t size) {
  Blocks all = allocate_many(size, 4 * kMiB / size);
  for (const uintptr_t block : all) touch({block, size});
  return all;
}

size_t bytes_of_pages_under(const Blocks& all, size_t size) {
  std::set<uintptr_t> pages;
  for (const uintptr_t block : all) {
    for (uintptr_t page = block / kPageUnit; page * kPageUnit < block + size; ++page) pages.insert(page);
  }
  return pages.size() * kPageUnit;
}

// The fake kernel gives no huge pages, which the account would expect. The ends of spans are never written to.
TEST_ON(each_design_once, Account, WhatWaitsIsWhatTheKernelHasResidentInFreeSpans) {
  settings.huge_pages = HugePages::kOff;
  pretend_helper();
  std::array<Actor, 2> threads;
  size_t turn = 0;
  for (const size_t size : {1 * kKiB, 20 * kKiB, 252 * kKiB, 2 * kMiB - kPageUnit}) {
    Blocks all;
    threads[turn++ % 2].run([&] { all = allocate_written(size); });
    threads[turn % 2].run([&] { free_all(all); });
    size_t most = 0;
    for (int tick = 0; tick < 3; ++tick, tick_for(returning::tick_length())) {
      const size_t resident = crosscheck::resident_bytes_in(SpanKind::kFree);
      EXPECT_LE(resident, account.waiting) << size;
      EXPECT_GE(resident + kMiB / 4, account.waiting / 8 * 7) << size;
      most = std::max(most, resident);
    }
    EXPECT_GE(most, kMiB / 4) << size;
  }
  tick_for(2 * settings.return_delay);
  EXPECT_EQ(account.waiting + crosscheck::resident_bytes_in(SpanKind::kFree), 0U);
}

TEST_ON(each_design_once, Account, LoosePagesAreFreeAndResidentAndAllGoBackWithinTwiceTheDelay) {
  constexpr size_t kSize = 2 * kKiB;
  pretend_helper();
  Actor sleeper;
  Blocks kept;
  sleeper.run([&] { kept = free_all_but_each(16, allocate_written(kSize), free_one); });
  const size_t pinned = bytes_of_pages_under(kept, kSize);
  const size_t loose = crosscheck::resident_bytes_in(SpanKind::kSlab) - pinned;
  crosscheck::of_everything();
  EXPECT_LE(account.loose, loose);
  EXPECT_GE(account.loose, loose / 2);

  tick_for(2 * settings.return_delay);
  EXPECT_EQ(kept_in_heaps(), 0U);
  EXPECT_EQ(crosscheck::resident_bytes_in(SpanKind::kSlab), pinned);
}

void expect_zeros_from_reused_memory() {
  for (int round = 0; round < 3; ++round) {
    for (const size_t size : {3000, 40'000, 300'000, 3'000'000}) {
      Blocks all(3 * kMiB / size);
      for (uintptr_t& block : all) {
        block = address_of(tested_calloc(size, 1));
        ASSERT_TRUE(support::is_zero(pointer_to(block), size)) << size;
        touch({block + size / 2, size / 2});
      }
      const Blocks kept = free_all_but_each(5, all, free_one);
      blocks::trim();
      free_all(kept);
    }
    blocks::trim();
  }
  EXPECT_LE(crosscheck::resident_bytes_in(SpanKind::kFree), kMiB);
  crosscheck::of_nothing_left();
}

TEST_ON(each_design_once, Account, WhereMadviseDoesNothingMemoryIsUnmappedAndCallocGivesZeros) {
  fake::deafen_madvise();
  expect_zeros_from_reused_memory();
}

TEST_ON(each_design_once, Account, SoItIsWhereMadviseIsRefused) {
  fake::fail(fake::Call::kMadvise);
  expect_zeros_from_reused_memory();
}

}  // namespace
}  // namespace arena
