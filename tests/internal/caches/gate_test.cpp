#include "caches/gate.hpp"

#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST(Gate, AdmitsSmallSizesOnlyWhileOpen) {
  Gate gate;
  EXPECT_FALSE(gate.admits(1));
  gate.reopen([] {});
  EXPECT_TRUE(gate.admits(1) && gate.admits(kLargestSmall));
  EXPECT_FALSE(gate.admits(0) || gate.admits(kLargestSmall + 1));
  gate.close_own();
  EXPECT_FALSE(gate.admits(1) || gate.is_open());
}

TEST(Gate, AVisitNeedsItClosedThenAFenceAndTheOwnerOutside) {
  Gate gate;
  gate.reopen([] {});
  ASSERT_TRUE(gate.try_bar(5));
  EXPECT_FALSE(gate.is_open() || gate.try_bar(5));
  EXPECT_TRUE(gate.needs_fence(5) && gate.is_owner_inside());
  gate.leave();
  EXPECT_FALSE(gate.needs_fence(6) || gate.is_owner_inside());
  gate.unbar();

  ASSERT_TRUE(gate.try_bar(6));
  EXPECT_FALSE(gate.needs_fence(6));
}

}  // namespace
}  // namespace arena
