#include <gmock/gmock.h>
#include <malloc.h>

#include <cstdio>
#include <cstdlib>

#include "support/block.hpp"

namespace support {
namespace {

using testing::MatchesRegex;

TEST(Mallinfo, CountsBlocksInUseAndMappedOnesApart) {
  const struct mallinfo2 before = mallinfo2();
  void* block = std::malloc(10 * kMiB);
  void* mapped = std::malloc(300 * kMiB);
  const struct mallinfo2 during = mallinfo2();
  std::free(block);
  std::free(mapped);
  const struct mallinfo2 after = mallinfo2();

  EXPECT_NEAR(during.uordblks - before.uordblks, 10 * kMiB, 64 * kKiB);
  EXPECT_NEAR(during.hblkhd - before.hblkhd, 300 * kMiB, 64 * kKiB);
  EXPECT_EQ(during.hblks, before.hblks + 1);
  EXPECT_EQ(during.arena, during.uordblks + during.fordblks);
  EXPECT_EQ(after.uordblks, before.uordblks);
  EXPECT_EQ(after.hblks, before.hblks);
}

TEST(Mallinfo, TheOldFormAgrees) {
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
  const struct mallinfo narrow = mallinfo();
#pragma GCC diagnostic pop
  const struct mallinfo2 wide = mallinfo2();
  EXPECT_GT(narrow.uordblks, 0);
  EXPECT_EQ(static_cast<size_t>(narrow.uordblks), wide.uordblks);
}

TEST(MallocStats, HasGlibcsLines) {
  testing::internal::CaptureStderr();
  const size_t in_use = mallinfo2().uordblks;
  malloc_stats();
  const std::string text = testing::internal::GetCapturedStderr();
  const std::string number = " = [ 0-9]{10}\n";
  const std::string pair = "system bytes    " + number + "in use bytes    " + number;
  EXPECT_THAT(text, MatchesRegex("Arena 0:\n" + pair + "Total \\(incl. mmap\\):\n" + pair + "max mmap regions" +
                                 number + "max mmap bytes  " + number));
  EXPECT_THAT(text, testing::HasSubstr(" " + std::to_string(in_use) + "\nTotal"));
}

TEST(MallocInfo, HasGlibcsElements) {
  char* text = nullptr;
  size_t length = 0;
  FILE* stream = open_memstream(&text, &length);
  EXPECT_EQ(malloc_info(1, stream), EINVAL);
  EXPECT_EQ(malloc_info(0, stream), 0);
  std::fclose(stream);

  const std::string totals = R"(<total type="fast" count="0" size="0"/>
<total type="rest" count="[1-9][0-9]*" size="[1-9][0-9]*"/>
)";
  const std::string system = R"(<system type="current" size="[1-9][0-9]*"/>
<system type="max" size="[1-9][0-9]*"/>
<aspace type="total" size="[1-9][0-9]*"/>
<aspace type="mprotect" size="[1-9][0-9]*"/>
)";
  EXPECT_THAT(text,
              MatchesRegex(R"(<malloc version="1">
<heap nr="0">
<sizes>
(  <size from="[0-9]+" to="[0-9]+" total="[0-9]+" count="[0-9]+"/>
)+</sizes>
)" + totals + system + "</heap>\n" +
                           totals + R"(<total type="mmap" count="0" size="0"/>)" + "\n" + system + "</malloc>\n"));
  std::free(text);
}

}  // namespace
}  // namespace support
