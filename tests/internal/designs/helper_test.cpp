#include "designs/helper.hpp"

#include <sys/auxv.h>

#include "internal/designs/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/isolated.hpp"
#include "support/proc.hpp"

namespace arena {
namespace {

// Two threads and a heap that is worth a helper.
void give_the_helper_work(Actor& other) {
  other.run([] { free_all(allocate_many(4 * kKiB, 2048)); });
  free_all(allocate_many(16, 1));
}

template <typename Condition>
bool holds_as_time_passes(Condition condition) {
  return support::eventually([&] {
    fake::advance_clock(upkeep::tick_length());
    return condition();
  });
}

TEST_ON(tiered, Helper, DoesNotStartInAProcessWithOneThread) {
  allocate_many(4 * kKiB, 2048);
  helper::start_if_wanted(0);
  EXPECT_EQ(fake::calls(fake::Call::kCreateThread), 0U);
}

TEST_ON(tiered, Helper, DoesNotStartFromTheDynamicLoaderOrWhenSwitchedOff) {
  Actor other;
  give_the_helper_work(other);
  helper::start_if_wanted(getauxval(AT_BASE));
  settings.helper_thread = HelperThread::kOff;
  helper::start_if_wanted(0);
  EXPECT_EQ(fake::calls(fake::Call::kCreateThread), 0U);
}

TEST_ON(every_design, Helper, ReturnsMemoryWhileNoThreadMakesACall) {
  Actor other;
  give_the_helper_work(other);
  helper::start_if_wanted(0);
  EXPECT_TRUE(holds_as_time_passes([] { return span_bytes_in_use() == 0; }));
  helper::stop();
  EXPECT_FALSE(helper_is_running);
}

TEST_ON(tiered, Helper, EndsWhenOneThreadIsLeftAndStartsAgainWithASecond) {
  for (int round = 0; round < 2; ++round) {
    {
      Actor other;
      give_the_helper_work(other);
      helper::start_if_wanted(0);
      EXPECT_TRUE(helper_is_running);
    }
    EXPECT_TRUE(holds_as_time_passes([] { return !helper_is_running; }));
  }
}

TEST_ON(tiered, Helper, IsTriedAgainAfterAFailureButNotAtEveryCall) {
  Actor other;
  give_the_helper_work(other);
  fake::fail(fake::Call::kCreateThread, fake::Failing::kOnce);
  for (int i = 0; i < 10; ++i) helper::start_if_wanted(0);
  EXPECT_FALSE(helper_is_running);
  fake::advance_clock(60'000);
  helper::start_if_wanted(0);
  EXPECT_TRUE(helper_is_running);
}

}  // namespace
}  // namespace arena
