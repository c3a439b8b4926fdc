// A block is freed twice, by each route that its first free can take and from each side.
#include "internal/front/helpers.hpp"
#include "internal/support/actor.hpp"
#include "internal/support/isolated.hpp"
#include "stats/census.hpp"

namespace arena {
namespace {

enum class Side : uint8_t { kOwner, kOther };
enum class Between : uint8_t { kNothing, kManyFrees, kBinsEmptied, kPagesReturned };

// A few blocks stay in use, so that slabs outlive the rest.
[[noreturn]] void free_twice(size_t size, Side first, Between between, Side second) {
  std::array<Actor, 2> threads;
  const auto on = [&](Side side, const std::function<void()>& work) { threads[static_cast<size_t>(side)].run(work); };
  Blocks all;
  on(Side::kOwner, [&] { all = allocate_many(size, size <= kLargestSmall ? 2000 : 40); });
  on(Side::kOther, [] { free_all(allocate_many(2000, 200)); });
  const size_t victim = all.size() / 2 + 3;
  on(first, [&] {
    for (size_t i = victim - 2; i < (between == Between::kNothing ? victim + 1 : all.size() - 1); ++i) {
      if (i <= victim || (i * size) % kGranule >= size) free_one(all[i]);
    }
  });
  if (between == Between::kBinsEmptied) stats::take_census(stats::Depth::kBlocks);
  if (between == Between::kPagesReturned) blocks::trim();
  on(second, [&] { free_one(all[victim]); });
  stats::take_census(stats::Depth::kBlocks);  // a parcel is found out when it arrives
  _exit(0);
}

// A span that has gone back to the kernel keeps no trace of its blocks.
TEST_ON(each_design_once, DoubleFree, StopsTheProgramByEveryRoute) {
  for (const size_t size : {48, 3000, 100'000}) {
    for (const Between between :
         {Between::kNothing, Between::kManyFrees, Between::kBinsEmptied, Between::kPagesReturned}) {
      for (const Side first : {Side::kOwner, Side::kOther}) {
        for (const Side second : {Side::kOwner, Side::kOther}) {
          EXPECT_DEATH(free_twice(size, first, between, second),
                       between == Between::kPagesReturned ? "double free|not ours" : "double free|freed twice")
              << size << " bytes, "
              << testing::PrintToString(
                     std::array{static_cast<int>(first), static_cast<int>(between), static_cast<int>(second)});
        }
      }
    }
  }
}

TEST_ON(every_design, DoubleFree, ABlockWhoseDataLooksLikeTheMarkIsFreedAsAnyOther) {
  const Blocks all = allocate_many(64, 1000);
  for (const uintptr_t block : all) link::mark(block);
  in_a_thread([&] { free_all({all.begin(), all.begin() + 500}); });
  free_all({all.begin() + 500, all.end()});
  blocks::trim();
  EXPECT_EQ(span_bytes_in_use(), 0U);
}

}  // namespace
}  // namespace arena
