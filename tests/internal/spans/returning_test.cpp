#include "internal/spans/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "spans/reserve.hpp"

namespace arena {
namespace {

// Takes spans of 1 MiB and gives them back. The result is how many bytes went to the kernel meanwhile.
size_t cycle_spans(size_t count) {
  const size_t before = spans::totals().returned_bytes;
  std::vector<Span*> taken(count);
  for (Span*& span : taken) span = &take_span(kMiB);
  for (Span* span : taken) spans::give(*span);
  return spans::totals().returned_bytes - before;
}

TEST_ON(every_page_size, Returning, ASingleBurstGoesBackAsItIsFreed) { EXPECT_GE(cycle_spans(64), 48 * kMiB); }

TEST_ON(every_page_size, Returning, AProgramThatWorksInCyclesSoonKeepsItsPages) {
  for (int i = 0; i < 3; ++i) cycle_spans(64);
  EXPECT_EQ(cycle_spans(64), 0U);
}

TEST_ON(every_page_size, Returning, TheReserveSettingBoundsWhatIsKept) {
  settings.reserve = 8 * kMiB;
  for (int i = 0; i < 5; ++i) {
    cycle_spans(14);
    EXPECT_LE(spans::totals().free_resident_bytes, settings.reserve);
  }
}

TEST_ON(small_pages, Returning, FreeLeavesItToAHelperThread) {
  helper_is_running = true;
  EXPECT_EQ(cycle_spans(64), 0U);
  helper_is_running = false;
  EXPECT_TRUE(spans::holds_large_reserve());
  EXPECT_GE(spans::return_all(), 48 * kMiB);
}

TEST_ON(every_page_size, Returning, PagesGoBackOnceTheyHaveLainIdleAndNoSooner) {
  Span& older = take_and_touch(kMiB / 2);
  take_span(kMiB / 2);
  Span& newer = take_and_touch(kMiB / 2);
  const Range old_pages = give_span(older);
  EXPECT_EQ(spans::return_idle(), 0U);
  const Range new_pages = give_span(newer);
  EXPECT_EQ(spans::return_idle(), old_pages.bytes);
  EXPECT_EQ(fake::resident_bytes(old_pages), 0U);
  EXPECT_EQ(fake::resident_bytes(new_pages), new_pages.bytes);
}

TEST_ON(every_page_size, Returning, EverythingGoesBackAfterAWholeDelayWithoutAFree) {
  const Range range = give_span(take_and_touch(kMiB));
  fake::advance_clock(settings.return_delay);
  spans::return_idle();
  EXPECT_EQ(fake::resident_bytes(range), 0U);
}

TEST_ON(every_page_size, Returning, APageThatIsSharedWithASpanInUseStays) {
  Ledger ledger;
  std::vector<Span*> unwanted;
  for (size_t i = 0; i < 30; ++i) {
    unwanted.push_back(&take_and_touch((1 + i % 9) * kGranule));
    ledger.add(take_span(kGranule).range);
  }
  for (Span* span : unwanted) spans::give(*span);
  EXPECT_GT(spans::return_all(), 0U);
  ledger.verify_all();
}

TEST_ON(every_page_size, Returning, AddressSpaceGoesBackToo) {
  cycle_spans(64);
  spans::unmap_free();
  EXPECT_EQ(spans::totals().mapped_bytes, 0U);
  EXPECT_LT(fake::mapped_bytes(), 8 * kMiB);  // the records
}

}  // namespace
}  // namespace arena
