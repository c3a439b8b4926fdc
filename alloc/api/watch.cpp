#include "api/watch.hpp"

#include "front/thread.hpp"

namespace arena::watch {
namespace {

template <typename Visit>
void for_each(Visit visit) {
  for (arena_watch* watch = innermost; watch != nullptr; watch = watch->outer) visit(*watch);
}

}  // namespace

bool must_fail() {
  bool fails = false;
  for_each([&](arena_watch& watch) {
    if (watch.failures != 0 || watch.allocations + 1 != watch.fail_at) return;
    watch.failures = 1;
    fails = true;
  });
  return fails;
}

void note_allocation(size_t bytes) {
  for_each([bytes](arena_watch& watch) {
    ++watch.allocations;
    watch.allocated_bytes += bytes;
  });
}

void note_free(size_t bytes) {
  for_each([bytes](arena_watch& watch) {
    ++watch.frees;
    watch.freed_bytes += bytes;
  });
}

}  // namespace arena::watch

void arena_watch_begin(arena_watch* watch) {
  *watch = {0, 0, 0, 0, watch->fail_at, 0, arena::watch::innermost};
  arena::watch::innermost = watch;
  arena::this_thread.is_watched = true;
  arena::this_thread.connect();
}

void arena_watch_end(arena_watch* watch) {
  arena_watch** link = &arena::watch::innermost;
  while (*link != nullptr && *link != watch) link = &(*link)->outer;
  if (*link != nullptr) *link = watch->outer;
  arena::this_thread.is_watched = arena::watch::is_on();
  arena::this_thread.connect();
}
