// Linking arena makes it the test program's malloc, and <arena_gtest.hpp> can then watch a scope.
#include <gtest/gtest.h>

#include <arena_gtest.hpp>
#include <string>
#include <vector>

namespace {

// The code under test: appends all of `lines` to `queue`, or none if memory runs out.
void append_all(std::vector<std::string>& queue, const std::vector<std::string>& lines) {
  std::vector<std::string> copies = lines;
  queue.reserve(queue.size() + copies.size());
  for (std::string& copy : copies) queue.push_back(std::move(copy));
}

const std::vector<std::string> kLines(3, "long enough to need a block of its own");

TEST(AppendAll, AllocatesOnceForEachLineAndTwiceMore) {
  std::vector<std::string> queue;
  const arena::ExpectAllocationsAtMost guard(kLines.size() + 2);
  append_all(queue, kLines);
}

TEST(AppendAll, OfNothingDoesNotAllocate) {
  std::vector<std::string> queue;
  const arena::ExpectNoAllocations guard;
  append_all(queue, {});
}

TEST(AppendAll, ChangesAndLeaksNothingWhicheverAllocationFails) {
  for (int nth = 1;; ++nth) {
    const arena::ExpectNoLeaks guard;
    std::vector<std::string> queue;
    const arena::FailAllocation failure(nth);
    try {
      append_all(queue, kLines);
    } catch (const std::bad_alloc&) {
      EXPECT_TRUE(queue.empty());
    }
    if (!failure.happened()) break;
  }
}

}  // namespace
