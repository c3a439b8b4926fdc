#include "settings/cgroup.hpp"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <map>

#include "base/bits.hpp"
#include "internal/support/isolated.hpp"

namespace arena::cgroup {
namespace {

using Files = std::map<std::string, std::string>;

constexpr const char* kUnified = "29 23 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";
constexpr const char* kUnlimited = "9223372036854771712\n";

// The limit on a system that has just these files.
std::optional<uint64_t> limit_with(const std::string& groups, const std::string& mounts, Files files) {
  std::string root = testing::TempDir() + "cgroupXXXXXX";
  EXPECT_NE(mkdtemp(root.data()), nullptr);
  files["/proc/thread-self/cgroup"] = groups;
  files["/proc/thread-self/mountinfo"] = "23 1 8:1 / / rw - ext4 /dev/sda1 rw\n" + mounts;
  for (const auto& [name, text] : files) {
    std::filesystem::create_directories(std::filesystem::path(root + name).parent_path());
    std::ofstream(root + name) << text;
  }
  const std::optional<uint64_t> limit = memory_limit(root);
  std::filesystem::remove_all(root);
  return limit;
}

TEST_ON(small_pages, Cgroup, TheLowestOfTheAncestorsCounts) {
  EXPECT_EQ(limit_with("0::/a/b c/d\n", kUnified,
                       {{"/sys/fs/cgroup/a/memory.max", "3000\n"},
                        {"/sys/fs/cgroup/a/b c/memory.max", "2000\n"},
                        {"/sys/fs/cgroup/a/b c/d/memory.max", "max\n"},
                        {"/sys/fs/cgroup/a/sibling/memory.max", "1000\n"}}),
            2000U);
}

TEST_ON(small_pages, Cgroup, AContainerSeesItsOwnGroupAsTheTop) {
  EXPECT_EQ(limit_with("0::/\n", kUnified, {{"/sys/fs/cgroup/memory.max", "1073741824"}}), kGiB);
}

TEST_ON(small_pages, Cgroup, TheLimitThatThrottlesCountsToo) {
  EXPECT_EQ(limit_with("0::/a\n", kUnified,
                       {{"/sys/fs/cgroup/a/memory.max", "3000\n"}, {"/sys/fs/cgroup/a/memory.high", "2000\n"}}),
            2000U);
}

TEST_ON(small_pages, Cgroup, VersionOneIsFoundBesideVersionTwoAndOtherControllers) {
  EXPECT_EQ(limit_with("5:cpu:/other\n4:blkio,memory:/a/b\n0::/\n",
                       std::string(kUnified) + "37 36 0:33 / /cpu rw - cgroup cgroup rw,cpu\n" +
                           "40 36 0:36 / /the\\040groups rw - cgroup cgroup rw,blkio,memory\n",
                       {{"/cpu/a/memory.limit_in_bytes", "1000\n"},
                        {"/the groups/other/memory.limit_in_bytes", "1000\n"},
                        {"/the groups/a/memory.limit_in_bytes", "2000\n"},
                        {"/the groups/a/b/memory.limit_in_bytes", kUnlimited}}),
            2000U);
}

TEST_ON(small_pages, Cgroup, VersionOneKnowsTheLimitsAboveWhatIsMounted) {
  EXPECT_EQ(limit_with("4:memory:/pod/box\n", "40 36 0:36 /pod/box /memory ro - cgroup cgroup rw,memory\n",
                       {{"/memory/memory.limit_in_bytes", kUnlimited},
                        {"/memory/memory.stat", "rss 5\nhierarchical_memory_limit 2000\ntotal_rss 5\n"}}),
            2000U);
}

TEST_ON(small_pages, Cgroup, NoLimitIsZero) {
  EXPECT_EQ(limit_with("0::/a\n", kUnified, {{"/sys/fs/cgroup/a/memory.max", "max\n"}}), 0U);
  EXPECT_EQ(limit_with("4:memory:/\n", "40 36 0:36 / /memory rw - cgroup cgroup rw,memory\n",
                       {{"/memory/memory.limit_in_bytes", kUnlimited}}),
            0U);
}

TEST_ON(small_pages, Cgroup, AGroupThatIsNotMountedIsNotFound) {
  EXPECT_EQ(memory_limit("/no/such/root"), std::nullopt);
  EXPECT_EQ(limit_with("0::/a\n", "", {}), std::nullopt);
  EXPECT_EQ(limit_with("0::/../a\n", kUnified, {{"/sys/fs/cgroup/memory.max", "1000\n"}}), std::nullopt);
  EXPECT_EQ(limit_with("0::/boxer\n", "29 23 0:26 /box /groups rw - cgroup2 cgroup2 rw\n", {}), std::nullopt);
}

}  // namespace
}  // namespace arena::cgroup
