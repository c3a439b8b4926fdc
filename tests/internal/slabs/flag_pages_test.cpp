#include "slabs/flag_pages.hpp"

#include <random>
#include <set>

#include "internal/spans/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/ledger.hpp"
#include "slabs/size_classes.hpp"

namespace arena {
namespace {

constexpr size_t kMostGroups = kMostBlocks / kGroup;

// Flags as many slabs hold them, each written with a pattern.
class HeldFlags {
 public:
  HeldFlags() { take_span(kGranule); }  // a slab has its span first, which takes the shard into use

  void take(size_t groups) {
    const flag_pages::Taken taken = flag_pages::take(0, groups);
    REQUIRE(address_of(taken.flags) % kGroup == 0);
    ledger_.add({address_of(taken.flags), groups * kGroup});
    taken_[address_of(taken.flags)] = taken;
    pages_.insert(align_down(address_of(taken.flags), os::page_size()));
  }

  void give(size_t number) {
    const Range flags = ledger_.remove(ledger_.pick(number).start);
    flag_pages::give(taken_.at(flags.start), flags.bytes / kGroup);
  }

  [[nodiscard]] size_t size() const { return ledger_.size(); }
  [[nodiscard]] size_t pages_ever_used() const { return pages_.size(); }

  [[nodiscard]] size_t resident_pages() const {
    return std::ranges::count_if(pages_, [](uintptr_t page) { return fake::resident_bytes({page, os::page_size()}); });
  }

 private:
  Ledger ledger_;
  std::map<uintptr_t, flag_pages::Taken> taken_;
  std::set<uintptr_t> pages_;
};

void release_flag_pages(size_t keep) {
  Budget budget = Budget::endless();
  flag_pages::release(keep, budget);
}

TEST_ON(every_page_size, FlagPages, AreFilledBeforeAnotherIsTaken) {
  HeldFlags held;
  for (size_t bytes = 0; bytes < 5 * os::page_size(); bytes += kMostGroups * kGroup) held.take(kMostGroups);
  EXPECT_EQ(held.pages_ever_used(), 5U);
}

TEST_ON(every_page_size, FlagPages, DoNotOverlapOrMultiplyWhileSlabsOfAnySizeComeAndGo) {
  constexpr size_t kSlabs = 300;
  std::mt19937 random(1);
  HeldFlags held;
  for (int step = 0; step < 3000; ++step) {
    if (held.size() == kSlabs) held.give(random());
    held.take(1 + random() % kMostGroups);
  }
  EXPECT_LE(held.pages_ever_used(), divide_up(kSlabs * kMostGroups * kGroup, os::page_size()));
}

TEST_ON(small_pages, FlagPages, ASlabWithFewBlocksTakesFewFlags) {
  HeldFlags held;
  for (size_t bytes = 0; bytes < os::page_size(); bytes += kGroup) held.take(1);
  EXPECT_EQ(held.pages_ever_used(), 1U);
}

TEST_ON(every_page_size, FlagPages, ThoseThatNoSlabUsesGoBackAndServeAgain) {
  constexpr size_t kPages = 6;
  const size_t slabs = kPages * os::page_size() / (kMostGroups * kGroup);
  HeldFlags held;
  for (int round = 0; round < 2; ++round) {
    while (held.size() < slabs) held.take(kMostGroups);
    EXPECT_EQ(account.idle_flags, 0U);
    while (held.size() > 1) held.give(0);
    EXPECT_EQ(account.idle_flags, (kPages - 1) * os::page_size());
    release_flag_pages(2 * os::page_size());
    EXPECT_EQ(held.resident_pages(), 3U);
    release_flag_pages(0);
    EXPECT_EQ(held.resident_pages(), 1U);
  }
  held.give(0);
  EXPECT_EQ(held.pages_ever_used(), kPages);
}

TEST_ON(small_pages, FlagPages, OneThatIsOnItsWayToTheKernelServesNobody) {
  HeldFlags held;
  held.take(1), held.give(0);
  fake::before_next(fake::Call::kMadvise, [&] { held.take(1); });
  release_flag_pages(0);
  ASSERT_EQ(held.pages_ever_used(), 2U);
  held.give(0);
}

}  // namespace
}  // namespace arena
