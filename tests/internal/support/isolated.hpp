// The allocator's state is global, so a test that uses it runs in a forked child, and the parent never does.
#pragma once

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <functional>

#include "internal/support/fake_kernel.hpp"
#include "internal/support/machine.hpp"
#include "support/run.hpp"

extern "C" [[gnu::weak]] void __gcov_dump();

namespace arena {

inline bool passes_on(const Machine& machine, const std::function<void()>& test) {
  if (!machine.is_possible()) return true;
  const testing::TestResult& result = *testing::UnitTest::GetInstance()->current_test_info()->result();
  return 0 == support::in_child([&] {
           const int failures_before = result.total_part_count();
           alarm(300);
           prctl(PR_SET_DUMPABLE, 0);  // many tests abort on purpose
           machine.boot();
           test();
           if (__gcov_dump != nullptr) __gcov_dump();
           return result.total_part_count() == failures_before;
         });
}

inline void run_on_each(Machines machines, void (*test)()) {
  for (const Machine& machine : machines) EXPECT_TRUE(passes_on(machine, test)) << "on " << machine.name;
}

}  // namespace arena

// As TEST, with an unused allocator on each of the machines.
#define TEST_ON(machines, suite, name)                             \
  struct suite##name {                                             \
    static void run();                                             \
  };                                                               \
  TEST(suite, name) { run_on_each(machines(), suite##name::run); } \
  void suite##name::run()
