#include "internal/spans/helpers.hpp"
#include "internal/support/crosscheck.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "spans/page_map.hpp"
#include "spans/shard.hpp"
#include "stats/census.hpp"
#include "support/block.hpp"

namespace arena {
namespace {

TEST_ON(every_page_size, Release, GivingASpanMakesNoSystemCall) {
  Span& span = take_span(64 * kMiB);
  const size_t calls = fake::calls(fake::Call::kMadvise) + fake::calls(fake::Call::kMunmap);
  spans::give(span);
  EXPECT_EQ(fake::calls(fake::Call::kMadvise) + fake::calls(fake::Call::kMunmap), calls);
  EXPECT_EQ(account.waiting, 64 * kMiB);
}

TEST_ON(every_page_size, Release, PagesGoBackOnceTheyHaveLainIdleAndNoSooner) {
  take_span(kChunk);  // so that the others lie on whole pages
  Span& older = take_and_touch(kMiB / 2);
  take_span(kMiB / 2);
  Span& newer = take_and_touch(kMiB / 2);
  const Range old_pages = give_span(older);
  for (int tick = 0; tick < static_cast<int>(Age::kStale); ++tick) {
    spans::age();
    EXPECT_EQ(release_spans(Age::kStale), 0U);
  }
  const Range new_pages = give_span(newer);
  spans::age();
  EXPECT_EQ(release_spans(Age::kStale), old_pages.bytes);
  EXPECT_EQ(fake::resident_bytes(old_pages), 0U);
  EXPECT_EQ(fake::resident_bytes(new_pages), new_pages.bytes);
}

TEST_ON(small_pages, Release, PagesThatServeInEveryTickNeverGrowStale) {
  for (int tick = 0; tick < 10; ++tick) {
    spans::give(take_span(kMiB));
    spans::age();
    EXPECT_FALSE(spans::has_stale());
  }
}

TEST_ON(every_page_size, Release, ItStopsWithinAChunkOfWhatItIsToKeep) {
  spans::give(take_span(64 * kMiB));
  release_spans(Age::kAny, 9 * kMiB);
  EXPECT_LE(account.waiting, 9 * kMiB);
  EXPECT_GE(account.waiting, 9 * kMiB - kChunk);
}

TEST_ON(every_page_size, Release, APageThatIsSharedWithASpanInUseStays) {
  Ledger ledger;
  std::vector<Span*> unwanted;
  for (size_t i = 0; i < 30; ++i) {
    unwanted.push_back(&take_and_touch((1 + i % 9) * kGranule));
    ledger.add(take_span(kGranule).range);
  }
  for (Span* span : unwanted) spans::give(*span);
  release_spans();
  EXPECT_GT(account.returned, 0U);
  ledger.verify_all();
}

TEST_ON(every_page_size, Release, AddressSpaceGoesBackToo) {
  std::vector<Span*> taken(64);
  for (Span*& span : taken) span = &take_span(kMiB);
  for (Span* span : taken) spans::give(*span);
  release_spans();
  spans::unmap_free();
  EXPECT_EQ(account.mapped, 0U);
  EXPECT_LT(fake::mapped_bytes(), 8 * kMiB);  // the records
}

TEST_ON(small_pages, Release, AVastColdSpanIsUnmappedUnlessTheProgramKeepsItsMappings) {
  for (const bool keeps : {false, true}) {
    spans::limits.keeps_mappings = keeps;
    const Range range = give_span(take_span(64 * kMiB));
    release_spans();
    EXPECT_EQ(fake::is_mapped(range.start), keeps);
  }
}

TEST_ON(small_pages, Release, WhatTheKernelRefusesToDiscardIsUnmappedOrElseZeroed) {
  fake::fail(fake::Call::kMadvise);
  for (const bool keeps : {false, true}) {
    spans::limits.keeps_mappings = keeps;
    const Range range = give_span(take_and_touch(kMiB));
    release_spans();
    ASSERT_EQ(fake::is_mapped(range.start), keeps);
    EXPECT_TRUE(!keeps || support::is_zero(pointer_to(range.start), range.bytes));
  }
}

TEST_ON(small_pages, Release, SoDoThePagesOfTheMapAndOfTheRecordsWhichThenServeAgain) {
  const auto map_bytes = [] {
    return fake::resident_bytes({address_of(&page_map::first_window), sizeof(page_map::Window)});
  };
  const auto record_bytes = [] { return stats::take_census(stats::Depth::kPages).totals.bookkeeping_bytes; };
  for (int round = 0; round < 2; ++round) {
    std::vector<Span*> taken(16'000);
    for (Span*& span : taken) span = &take_span(4 * kGranule);
    const size_t map_before = map_bytes();
    ASSERT_GE(record_bytes(), taken.size() * sizeof(Span));
    for (Span* span : taken) spans::give(*span);
    release_spans();
    Budget budget = Budget::endless();
    spans::release_records(0, budget);
    EXPECT_LE(map_bytes(), map_before / 2);
    EXPECT_LE(spans::shards[0].records.spare_count(), taken.size() / 8);
    crosscheck::of_spans();
  }
}

}  // namespace
}  // namespace arena
