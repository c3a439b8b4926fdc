/* A library that guards itself across fork as POSIX advises: its prepare handler takes its mutex. It also allocates
 * under that mutex, so an allocator that takes its own locks before this handler runs deadlocks. */
#include <sched.h>
#include <stdatomic.h>

#include "churn.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static atomic_int mutex_is_held;
static atomic_int fork_has_begun;

static void prepare(void) {
  const char* way = getenv("LOCKING_LIBRARY_WAITS_BY");
  fork_has_begun = 1;
  if (way == NULL) pthread_mutex_lock(&mutex);
  while (way != NULL && pthread_mutex_trylock(&mutex) != 0) {
    if (strcmp(way, "polling") == 0) usleep(100);
  }
}

static void resume(void) { pthread_mutex_unlock(&mutex); }

__attribute__((constructor)) static void register_handlers(void) {
  CHECK(pthread_atfork(prepare, resume, resume) == 0);
}

static void* allocate_under_the_mutex(void* unused) {
  pthread_mutex_lock(&mutex);
  mutex_is_held = 1;
  while (!fork_has_begun) sched_yield();
  churn();
  pthread_mutex_unlock(&mutex);
  return unused;
}

void fork_while_the_library_is_busy(void) {
  const pthread_t thread = start(allocate_under_the_mutex, NULL);
  while (!mutex_is_held) sched_yield();
  fork_and_churn();
  CHECK(pthread_join(thread, NULL) == 0);
}
