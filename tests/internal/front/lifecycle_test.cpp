#include "front/lifecycle.hpp"

#include <gmock/gmock.h>

#include "internal/front/helpers.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST_ON(small_pages, Lifecycle, BlocksFromBeforeTheStartAreFreedByAnyDesign) {
  for (const Machine& machine : every_design()) {
    EXPECT_TRUE(passes_on({machine.name, 0}, [&] {
      environ = nullptr;  // as while the dynamic loader runs
      const Blocks early = allocate_many(64, 500);
      start_as(machine);
      free_all(allocate_many(64, 500));
      free_all(early);
      blocks::trim();
      EXPECT_EQ(span_bytes_in_use(), 0U);
    })) << machine.name;
  }
}

TEST_ON(small_pages, Lifecycle, WithoutHooksItSaysSoAndNoThreadGetsACache) {
  fake::fail(fake::Call::kCreateKey);
  start_as(per_thread()[0]);
  EXPECT_THAT(fake::take_messages(), testing::HasSubstr("share one heap"));
  EXPECT_TRUE(is_from_a_shared_bin(allocate_many(64, 10'000).back()));
}

TEST_ON(every_design, Lifecycle, AThreadWhoseEndWouldGoUnnoticedGetsNoCache) {
  fake::fail(fake::Call::kSetKey);
  free_all(allocate_many(64, 10'000));
  EXPECT_EQ(this_thread.seat.cache, nullptr);
}

}  // namespace
}  // namespace arena
