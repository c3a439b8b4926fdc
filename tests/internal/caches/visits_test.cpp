#include "caches/visits.hpp"

#include "caches/thread_caches.hpp"
#include "internal/support/isolated.hpp"
#include "settings/settings.hpp"

namespace arena {
namespace {

// As its owner leaves it between two calls.
ThreadCache& open_cache() {
  ThreadCache& cache = *ThreadCaches::attach([](ThreadCache&, size_t) { return true; });
  const ThreadCache::Stay stay(cache);
  return cache;
}

TEST_ON(small_pages, Visit, EntersAfterAFenceOnceTheOwnerHasLeft) {
  ThreadCache& cache = open_cache();
  cache.enter();
  EXPECT_EQ(Visit(cache).outcome(), Visit::Outcome::kOwnerIsInside);
  EXPECT_NE(fake::calls(fake::Call::kMembarrier), 0U);
  cache.leave();
  EXPECT_EQ(Visit(cache).outcome(), Visit::Outcome::kEntered);
  EXPECT_FALSE(cache.is_open());
}

TEST_ON(small_pages, Visit, IsRefusedWithoutTheFenceButNeedsNoneWhereThereIsNoOwner) {
  fake::fail(fake::Call::kMembarrier);
  ThreadCache& cache = open_cache();
  EXPECT_EQ(Visit(cache).outcome(), Visit::Outcome::kUnfenced);
  ThreadCaches::detach(cache);
  EXPECT_EQ(Visit(cache).outcome(), Visit::Outcome::kEntered);
}

TEST_ON(small_pages, Visit, StaysOutAndMakesNoSystemCallWhereTheHelperIsOff) {
  settings.helper_thread = HelperThread::kOff;
  EXPECT_EQ(Visit(open_cache()).outcome(), Visit::Outcome::kUnfenced);
  EXPECT_EQ(fake::calls(fake::Call::kMembarrier), 0U);
}

TEST_ON(small_pages, Visit, EntersWithoutAFenceACacheWhoseOwnerWasInsideAtAFork) {
  ThreadCache& cache = open_cache();
  cache.enter();
  current_generation += 1;
  EXPECT_EQ(Visit(cache).outcome(), Visit::Outcome::kEntered);
  EXPECT_EQ(fake::calls(fake::Call::kMembarrier), 0U);
}

}  // namespace
}  // namespace arena
