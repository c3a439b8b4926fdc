// C++'s threads are started and joined from inside libstdc++.
#include <thread>

#include "harm/cases.h"

CASE(alone_after_a_cpp_thread_is_joined, kAnyMalloc, "ARENA_RETURN_DELAY=1h") {
  std::thread(grow_heap, nullptr).join();
  CHECK(living_threads() == 1);
}

CASE(alone_once_a_detached_cpp_thread_has_ended, kAnyMalloc, "ARENA_RETURN_DELAY=1h") {
  std::thread(grow_heap, nullptr).detach();
  AWAIT(living_threads() == 1);
}

CASE(memory_goes_back_beside_a_cpp_thread, kHelper | kUnchecked, "ARENA_RETURN_DELAY=40ms") {
  std::thread(pause).detach();
  CHECK(living_threads() == 3);
  const long before = resident_bytes();
  free_list(allocate_list(32 * kMiB, 1000));
  AWAIT(resident_bytes() < before + 4 * kMiB);
}
