// A block is freed twice, from each side and with anything in between.
#include "internal/front/helpers.hpp"
#include "internal/spans/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/isolated.hpp"

namespace arena {
namespace {

enum class Side : uint8_t { kOwner, kOther };
enum class Between : uint8_t { kNothing, kManyFrees, kOverwritten, kPagesReturned };

// A few blocks stay in use, so that slabs outlive the rest.
[[noreturn]] void free_twice(size_t size, Side first, Between between, Side second) {
  std::array<Actor, 2> threads;
  const auto on = [&](Side side, const std::function<void()>& work) { threads[static_cast<size_t>(side)].run(work); };
  Blocks all;
  on(Side::kOwner, [&] { all = allocate_many(size, size <= kLargestSmall ? 2000 : 40); });
  on(Side::kOther, [] { free_all(allocate_many(2000, 200)); });
  const size_t victim = all.size() / 2 + 3;
  const bool frees_many = between == Between::kManyFrees || between == Between::kPagesReturned;
  on(first, [&] {
    for (size_t i = victim - 2; i < (frees_many ? all.size() - 1 : victim + 1); ++i) {
      if (i <= victim || (i * size) % kGranule >= size) free_one(all[i]);
    }
  });
  if (between == Between::kOverwritten) touch({all[victim], size});
  if (between == Between::kPagesReturned) blocks::trim();
  on(second, [&] { free_one(all[victim]); });
  _exit(0);
}

// A span that has gone back to the kernel keeps no trace of its blocks.
TEST_ON(each_design_once, DoubleFree, StopsTheProgramAtThatCallOnEitherThread) {
  for (const size_t size : {48, 3000, 100'000}) {
    for (const Between between :
         {Between::kNothing, Between::kManyFrees, Between::kOverwritten, Between::kPagesReturned}) {
      for (const Side first : {Side::kOwner, Side::kOther}) {
        for (const Side second : {Side::kOwner, Side::kOther}) {
          EXPECT_DEATH(free_twice(size, first, between, second),
                       between == Between::kPagesReturned ? "double free|not ours" : "double free")
              << size << " bytes, "
              << testing::PrintToString(
                     std::array{static_cast<int>(first), static_cast<int>(between), static_cast<int>(second)});
        }
      }
    }
  }
}

TEST_ON(each_design_once, InteriorFree, StopsTheProgramAtThatCallOnEitherThread) {
  for (const size_t size : {48, 3000}) {
    const uintptr_t inside = allocate_many(size, 100).back() + kBlockAlignment;
    EXPECT_DEATH(free_one(inside), "interior") << size;
    in_a_thread([&] {
      grow_up();
      EXPECT_DEATH(free_one(inside), "interior") << size;
    });
  }
}

// The page map's windows after the first are found by the address's low bits.
TEST_ON(tiered, ForeignFree, ABlocksAddressWithAHighBitSetIsNotOurs) {
  allocate_one(16);
  os::map(2 * page_map::kWindowBytes);
  allocate_many(kLargestInSlab, 100);
  const uintptr_t far = allocate_many(48, 1000).back();
  ASSERT_NE(page_map::window_of(far), &page_map::first_window);
  for (size_t high = os::kAddressBits; high < kWordBits; ++high) {
    EXPECT_DEATH(free_one(far | bit(high)), "not ours") << high;
  }
}

}  // namespace
}  // namespace arena
