// When the helper thread exists, and that a program does not notice it.
#include <arena.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "memory/burst.hpp"
#include "support/run.hpp"

namespace support {
namespace {

size_t threads_after_a_burst() {
  Burst burst;
  burst.allocate();
  burst.free_all();
  return thread_count();
}

TEST(HelperThread, NeverStartsInAProcessWithOneThread) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=600s");
  EXPECT_EQ(threads_after_a_burst(), 1U);
  EXPECT_EQ(threads_after_a_burst(), 1U);
}

TEST(HelperThread, CanBeForbidden) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=600s", "ARENA_HELPER_THREAD=off");
  const Sleeper second = second_thread();
  EXPECT_EQ(threads_after_a_burst(), 2U);
}

// glibc calls malloc and free with the locks held that pthread_create takes.
TEST(HelperThread, IsStartedWithTheProgramsThreadAndNeverByMallocOrFree) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=600s");
  Burst burst;
  burst.allocate();
  EXPECT_EQ(thread_count(), 1U);
  const Sleeper second([] {});
  EXPECT_EQ(thread_count(), 3U);
  burst.free_all();
  const Sleeper third = second_thread();
  EXPECT_EQ(threads_after_a_burst(), 4U);
}

TEST(HelperThread, TakesNoSignal) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=600s");
  sigset_t all;
  sigset_t mask;
  sigfillset(&all);
  const Sleeper second([&] {
    free(malloc(1));
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
  });
  ASSERT_EQ(threads_after_a_burst(), 3U);

  // Starting it left this thread's mask alone. Once only the helper could take a signal, each stays pending.
  pthread_sigmask(SIG_SETMASK, &all, &mask);
  EXPECT_FALSE(sigismember(&mask, SIGTERM));
  for (const int signal : {SIGHUP, SIGINT, SIGTERM, SIGUSR1, SIGPIPE, SIGALRM, SIGPROF, SIGRTMIN, SIGRTMAX}) {
    kill(getpid(), signal);
    int taken = 0;
    sigwait(&all, &taken);
    EXPECT_EQ(taken, signal);
  }
}

TEST(HelperThread, IsNotInheritedAndTheChildStillReturnsMemory) {
  IN_FRESH_PROCESS("ARENA_RETURN_DELAY=600s", "ARENA_RESERVE=2M");
  const Sleeper second = second_thread();
  ASSERT_EQ(threads_after_a_burst(), 3U);
  arena_trim();
  const auto work = [] {
    Burst burst;
    burst.allocate();
    burst.free_all();
    EXPECT_EQ(thread_count(), 1U);
    EXPECT_LE(burst.resident(), kBurstBytes / 20);
    return !HasFailure();
  };
  EXPECT_EQ(in_child(work), 0);
}

TEST(HelperThread, DoesNotKeepAProcessAliveAfterPthreadExitFromMain) {
  for (const char* delay : {"ARENA_RETURN_DELAY=1s", "ARENA_RETURN_DELAY=600s"}) {
    EXPECT_EQ(run({EXIT_FROM_MAIN}, {delay}), success("3 threads\nexit handlers ran\n")) << delay;
  }
}

}  // namespace
}  // namespace support
