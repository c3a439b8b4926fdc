#include "designs/gate.hpp"

#include "internal/support/isolated.hpp"

namespace arena {
namespace {

TEST(Gate, AdmitsSmallSizesOnlyWhileOpen) {
  Gate gate;
  EXPECT_FALSE(gate.admits_size(1));
  EXPECT_TRUE(gate.force_entry());
  EXPECT_TRUE(gate.admits_size(1) && gate.admits_size(kLargestSmall));
  EXPECT_FALSE(gate.admits_size(0) || gate.admits_size(kLargestSmall + 1));
  gate.close(0);
  EXPECT_FALSE(gate.admits_size(1) || gate.admits_position(0));
}

TEST(Gate, AdmitsOnlyAlignedPointersInItsWindow) {
  Gate gate;
  gate.force_entry();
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
  gate.force_entry();
  gate.leave();
  EXPECT_FALSE(gate.try_visit(5));
  gate.close(5);
  EXPECT_FALSE(gate.try_visit(5));
  gate.enter();
  EXPECT_FALSE(gate.try_visit(6));
  gate.leave();
  ASSERT_TRUE(gate.try_visit(6));
  EXPECT_FALSE(gate.try_visit(6));
  gate.end_visit();
}

}  // namespace
}  // namespace arena
