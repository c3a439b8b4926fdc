// One thread makes messages of 1 to 64 KiB, and a pool of workers frees them. Arguments: workers, messages in flight,
// 1 if the workers reply.
#include <semaphore.h>

#include "cliff.h"

enum { kMessages = 200000 };

static void* ring[4096];
static long taken;  // under the lock
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static sem_t filled;
static sem_t room;
static long replies;

static void* make_message(unsigned* seed) {
  const long least = 1024L << rand_r(seed) % 6;
  return allocate_touched(least + rand_r(seed) % least);
}

static void* work(void* number) {
  unsigned seed = (unsigned)((long)number * 2654435761 + 1);
  for (;; sem_post(&room)) {
    sem_wait(&filled);
    pthread_mutex_lock(&lock);
    void* message = ring[taken++ % COUNT(ring)];
    pthread_mutex_unlock(&lock);
    if (replies) free(make_message(&seed));
    free(message);
  }
}

int main(int argc, char** argv) {
  const long workers = argument(argc, argv, 1, 48);
  const long in_flight = argument(argc, argv, 2, 500);
  replies = argument(argc, argv, 3, 1);
  require(workers >= 1 && in_flight >= 1 && in_flight <= COUNT(ring), "it takes a worker, and 1 to 4096 messages");
  sem_init(&filled, 0, 0);
  sem_init(&room, 0, in_flight);
  for (long i = 0; i < workers; i++) start_thread(work, (void*)i);
  unsigned seed = 0;
  for (long i = 0; i < kMessages; i++) {
    sem_wait(&room);
    ring[i % COUNT(ring)] = make_message(&seed);
    sem_post(&filled);
  }
  printf("%ld MiB at the peak, %.2f s\n", peak_mib(), process_seconds());
}
