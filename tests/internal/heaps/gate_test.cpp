#include "heaps/gate.hpp"

#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST(Gate, AdmitsSmallSizesOnlyWhileOpen) {
  Gate gate;
  EXPECT_FALSE(gate.admits_size(1));
  gate.reopen();
  EXPECT_TRUE(gate.admits_size(1) && gate.admits_size(kLargestSmall));
  EXPECT_FALSE(gate.admits_size(0) || gate.admits_size(kLargestSmall + 1));
  gate.close_own();
  EXPECT_FALSE(gate.admits_size(1) || gate.admits_position(0));
}

TEST(Gate, AdmitsOnlyAlignedPointersInItsWindow) {
  Gate gate;
  gate.reopen();
  const uintptr_t start = page_map::window_start(bit(40));
  const uintptr_t end = start + page_map::kWindowBytes;
  gate.look_at(start);
  for (const uintptr_t inside : {start, end - 16}) EXPECT_TRUE(gate.admits_position(gate.position_of(inside)));
  for (const uintptr_t other : {uintptr_t{0}, start - 16, start + 1, start + 8, end}) {
    EXPECT_FALSE(gate.admits_position(gate.position_of(other)));
  }
}

TEST(Gate, AVisitNeedsItClosedThenAFenceAndTheOwnerOutside) {
  Gate gate;
  gate.reopen();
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
