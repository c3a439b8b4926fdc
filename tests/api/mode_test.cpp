// The suite runs under many allocators, and would pass just as well if the one asked for had not loaded.
#include <arena.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <cstring>

#pragma weak arena_design
#pragma weak arena_watch_begin
#pragma weak arena_watch_end

namespace {

TEST(Mode, TheAllocatorAskedForServesLibc) {
  const char* design = std::getenv("ARENA_DESIGN");
  ASSERT_EQ(&arena_design != nullptr, design != nullptr) << "run with both arena and ARENA_DESIGN, or with neither";
  if (design == nullptr) return;
  EXPECT_STREQ(arena_design(), design);

  arena_watch watch{};
  arena_watch_begin(&watch);
  std::free(strdup("allocated inside libc"));
  arena_watch_end(&watch);
  EXPECT_EQ(watch.allocations, 1U);
}

}  // namespace
