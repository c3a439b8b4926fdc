// Promises about whole programs. Each is one of the small programs beside this file, and inherits this one's mode.
#include <gtest/gtest.h>

#include <string>

#include "support/run.hpp"

namespace support {
namespace {

std::string built(const std::string& name) { return PROGRAM_DIR "/" + name; }

// The parameter is how the program gets its allocator.
class Linkage : public testing::TestWithParam<std::string> {
 protected:
  static Outcome run_program(const std::string& name) {
    return run({built(name + "_" + GetParam())}, GetParam() == "preloaded" ? Strings{} : Strings{"LD_PRELOAD="});
  }
};

INSTANTIATE_TEST_SUITE_P(, Linkage, testing::Values("preloaded", "shared", "archive", "fully_static"),
                         [](const auto& info) { return info.param; });

TEST_P(Linkage, AllocationWorksFromBeforeConstructorsUntilAfterDestructors) {
  EXPECT_EQ(run_program("life_cycle"), success("before constructors\nconstructor\nmain\nkey destructor\n"
                                               "after main's pthread_exit\natexit\ndestructor\n"));
}

TEST_P(Linkage, ForkHandlersMayAllocateWheneverTheyWereRegistered) {
  EXPECT_EQ(run_program("fork_handlers"), success());
}

TEST_P(Linkage, ReplacingPlainNewAndDeleteAlsoReplacesTheirArraySizedAndNothrowForms) {
  EXPECT_EQ(run_program("replace_plain"), success("plain 3\narray 3\naligned 0\naligned array 0\n"));
}

TEST_P(Linkage, ReplacingArrayNewAndDeleteReplacesOnlyTheArrayForms) {
  EXPECT_EQ(run_program("replace_array"), success("plain 0\narray 3\naligned 0\naligned array 0\n"));
}

TEST_P(Linkage, ReplacingAlignedNewAndDeleteReplacesOnlyTheAlignedForms) {
  EXPECT_EQ(run_program("replace_aligned"), success("plain 0\narray 0\naligned 3\naligned array 3\n"));
}

TEST(ForkHandler, MayWaitForAThreadThatAllocates) { EXPECT_EQ(run({built("locking_library_user")}), success()); }

TEST(Plugin, MayAllocateWhileItIsOpenedAndClosed) {
  EXPECT_EQ(run({built("plugin_host"), built("libc_plugin.so")}), success());
}

TEST(Plugin, InCppCatchesBadAllocInsideACProgram) {
  EXPECT_EQ(run({built("plugin_host"), built("libcpp_plugin.so")}), success());
}

TEST(Plugin, MayDependOnArenaInAProgramThatDoesNot) {
  EXPECT_EQ(run({built("plugin_host"), built("libarena_plugin.so")}, {"LD_PRELOAD="}), success());
}

TEST(Plugin, MayHoldTheArchiveAndBeClosed) {
  EXPECT_EQ(run({built("plugin_host"), built("libarchive_plugin.so")}, {"LD_PRELOAD="}), success());
}

TEST(StaticRuntime, NewThrowsOrGivesNullWhicheverPartsOfItAreLinked) {
  for (const std::string caught : {"bad_alloc", "exception", "nothing"}) {
    EXPECT_EQ(run({built("catching_" + caught)}, {"LD_PRELOAD="}), success()) << caught;
  }
}

TEST(StaticRuntime, APluginMayBringTheSharedOne) {
  EXPECT_EQ(run({built("catching_exception"), built("libcpp_plugin.so")}, {"LD_PRELOAD="}), success());
}

}  // namespace
}  // namespace support
