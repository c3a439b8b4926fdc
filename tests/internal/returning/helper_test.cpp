#include "returning/helper.hpp"

#include <latch>

#include "front/lifecycle.hpp"
#include "internal/front/helpers.hpp"
#include "internal/support/isolated.hpp"
#include "internal/support/tested.hpp"
#include "support/proc.hpp"

namespace arena {
namespace {

// Started as the exported pthread_create does it. It frees much, and sleeps for as long as this lives.
class ProgramThread {
 public:
  ProgramThread() {
    const auto create = [](void* handle, lifecycle::Routine run, void* argument) {
      return pthread_create(static_cast<pthread_t*>(handle), nullptr, run, argument);
    };
    REQUIRE(lifecycle::start_thread(create, &handle_, work, this) == 0);
    helper::start_if_wanted();
    may_work_.count_down();
    has_worked_.wait();
  }

  ~ProgramThread() {
    may_end_.count_down();
    pthread_join(handle_, nullptr);
  }

 private:
  static void* work(void* argument) {
    auto& self = *static_cast<ProgramThread*>(argument);
    self.may_work_.wait();
    for (int i = 0; i < 3; ++i) free_all(allocate_many(32 * kKiB, 1024));
    self.has_worked_.count_down();
    self.may_end_.wait();
    return nullptr;
  }

  pthread_t handle_{};
  std::latch may_work_{1};
  std::latch has_worked_{1};
  std::latch may_end_{1};
};

template <typename Condition>
bool holds_as_time_passes(Condition condition) {
  return support::eventually([&] {
    fake::advance_clock(returning::tick_length());
    return condition();
  });
}

size_t helper_starts() { return fake::calls(fake::Call::kCreateThread); }

TEST_ON(tiered, Helper, DoesNotStartInAProcessWithOneThreadUnlessItIsToAlways) {
  lifecycle::note_this_thread();
  allocate_many(4 * kKiB, 2048);
  helper::start_if_wanted();
  EXPECT_EQ(helper_starts(), 0U);
  settings.helper_thread = HelperThread::kAlways;
  helper::start_if_wanted();
  EXPECT_TRUE(returning::has_helper());
}

TEST_ON(tiered, Helper, IsNeverStartedByMallocOrFree) {
  helper::note_thread(), helper::note_thread();
  for (int i = 0; i < 2; ++i) {
    in_a_thread([] {
      std::vector<void*> all(2048);
      for (void*& block : all) block = tested_malloc(4 * kKiB);
      fake::advance_clock(settings.return_delay);
      for (void* block : all) tested_free(block);
    });
  }
  EXPECT_EQ(helper_starts(), 0U);
}

TEST_ON(tiered, Helper, DoesNotStartOrAskForFencesWhenSwitchedOff) {
  settings.helper_thread = HelperThread::kOff;
  const ProgramThread other;
  blocks::trim();
  EXPECT_EQ(helper_starts() + fake::calls(fake::Call::kMembarrier), 0U);
}

TEST_ON(every_design, Helper, ReturnsMemoryWhileNoThreadMakesACallAndThenParks) {
  const ProgramThread other;
  ASSERT_GE(kept_bytes(), 16 * kMiB);
  EXPECT_TRUE(holds_as_time_passes([] { return returning::helper_state == returning::kParked; }));
  EXPECT_EQ(span_bytes_in_use() + kept_bytes(), 0U);

  free_one(allocate_one(2 * kMiB));
  EXPECT_TRUE(holds_as_time_passes([] { return span_bytes_in_use() + kept_bytes() == 0; }));
  EXPECT_TRUE(helper::give_way());
  EXPECT_FALSE(returning::has_helper());
}

TEST_ON(tiered, Helper, HasEndedWhenTheSecondThreadIsJoinedAndStartsAgainWithAnother) {
  for (int round = 0; round < 2; ++round) {
    {
      const ProgramThread other;
      EXPECT_TRUE(returning::has_helper());
    }
    EXPECT_EQ(returning::helper_state, returning::kAbsent);
    EXPECT_LE(kept_bytes(), returning::Reserve::kSmall);
  }
}

TEST_ON(tiered, Helper, IsTriedAgainAfterAFailureButNotAtEveryCall) {
  fake::fail(fake::Call::kCreateThread, fake::Failing::kOnce);
  const ProgramThread second;
  fake::advance_clock(60'000);
  free_all(allocate_many(4 * kKiB, 100));
  EXPECT_FALSE(returning::has_helper());
  const ProgramThread third;
  EXPECT_TRUE(returning::has_helper());
}

TEST_ON(tiered, Helper, IsNotStartedForEachOfManyShortThreads) {
  helper::note_thread();
  for (int i = 0; i < 200; ++i) helper::note_thread(), helper::start_if_wanted(), helper::note_end();
  EXPECT_TRUE(helper_starts() != 0 && helper_starts() <= 33) << helper_starts();
}

TEST_ON(tiered, Helper, MakesWayForAThreadOfTheProgramsThatMeetsALimit) {
  const ProgramThread other;
  const auto create = [](void*, lifecycle::Routine, void*) { return returning::has_helper() ? EAGAIN : EPERM; };
  EXPECT_EQ(lifecycle::start_thread(create, nullptr, nullptr, nullptr), EPERM);
}

}  // namespace
}  // namespace arena
