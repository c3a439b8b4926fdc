/* Registers fork handlers that allocate, both before the allocator can register its own and after, and forks while
 * other threads allocate. */
#include <sched.h>
#include <stdatomic.h>

#include "churn.h"

static atomic_int done;

static void register_handlers(void) { CHECK(pthread_atfork(churn, churn, churn) == 0); }
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = register_handlers;

static void* keep_churning(void* unused) {
  while (!done) {
    churn();
    sched_yield();
  }
  return unused;
}

int main(void) {
  const pthread_t threads[] = {start(keep_churning, NULL), start(keep_churning, NULL)};
  churn();
  register_handlers();
  for (int round = 0; round < 20; ++round) fork_and_churn();
  done = 1;
  CHECK(pthread_join(threads[0], NULL) == 0 && pthread_join(threads[1], NULL) == 0);
  return 0;
}
