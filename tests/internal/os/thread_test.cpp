#include "os/thread.hpp"

#include <sys/auxv.h>

#include <csignal>

#include "internal/support/isolated.hpp"
#include "os/report.hpp"
#include "os/symbols.hpp"
#include "os/sync.hpp"

namespace arena {
namespace {

bool is_blocked(int signal) {
  sigset_t blocked;
  pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
  return sigismember(&blocked, signal) == 1;
}

TEST_ON(real_kernel, Thread, StartsWithSignalsBlockedAndLeavesTheCallersAlone) {
  pthread_t thread{};
  ASSERT_TRUE(os::start_thread(
      thread,
      [](void*) -> void* {
        EXPECT_TRUE(is_blocked(SIGTERM) && is_blocked(SIGUSR1));
        return nullptr;
      },
      os::thread_local_bytes()));
  os::join_thread(thread);
  EXPECT_FALSE(is_blocked(SIGTERM));
}

TEST_ON(real_kernel, Thread, TellsTheLoadersCodeFromTheProgramsOwn) {
  EXPECT_TRUE(os::is_in_loader(getauxval(AT_BASE)));
  EXPECT_FALSE(os::is_in_loader(reinterpret_cast<uintptr_t>(&is_blocked)));
}

TEST_ON(real_kernel, Sync, AWaitEndsAtItsLimitOrAtOnceIfTheWordHasChanged) {
  Atomic<uint32_t> word{1};
  errno = EDOM;
  os::futex_wait(word, 0);
  const os::Milliseconds start = os::now();
  os::futex_wait(word, 1, 40);
  EXPECT_GE(os::now() - start, 20U);
  EXPECT_EQ(errno, EDOM);
}

TEST_ON(real_kernel, Sync, ARefusedFenceIsReported) {
  fake::fail(fake::Call::kMembarrier);
  EXPECT_FALSE(os::fence_all_threads());
}

TEST(Symbols, FindsFunctionsOfTheCxxRuntimeAndNoOthers) {
  const auto get_handler = reinterpret_cast<std::new_handler (*)()>(os::find_in_cxx_runtime("_ZSt15get_new_handlerv"));
  ASSERT_NE(get_handler, nullptr);
  const std::new_handler before = std::set_new_handler(std::abort);
  EXPECT_EQ(get_handler(), std::abort);
  std::set_new_handler(before);
  EXPECT_EQ(os::find_in_cxx_runtime("getpagesize"), nullptr);
}

TEST_ON(small_pages, Report, AWarningIsOneLineWhateverItQuotes) {
  warn({"a\nb", "\x1b[2J"});
  EXPECT_EQ(fake::take_messages(), "arena: a?b?[2J\n");
  warn({std::string(100'000, 'x')});
  const std::string line = fake::take_messages();
  EXPECT_LT(line.size(), 4096U);
  EXPECT_EQ(line.find('\n'), line.size() - 1);
}

TEST_ON(real_kernel, Report, AStopNamesTheFaultAndTheAddress) {
  EXPECT_DEATH(stop_double_free(0xabc0), "^arena: double free: 0xabc0\n$");
  EXPECT_DEATH(stop_foreign_pointer(UINTPTR_MAX), "not ours: 0xffffffffffffffff .*libarena-compat");
}

}  // namespace
}  // namespace arena
