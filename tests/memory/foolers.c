/* Programs that would fool one of the allocator's guesses. The argument names one, and it prints its figure in MiB. */
#include <semaphore.h>
#include <sys/mman.h>

#include "cliff.h"

static void* blocks[1000];

static void job(long count, long bytes) {
  for (long i = 0; i < count; i++) blocks[i] = allocate_touched(bytes);
  for (long i = 0; i < count; i++) free(blocks[i]);
}

static long buffers_then_stacks(void) {
  job(1000, MiB / 4);
  for (long i = 0; i < 1000; i++) touch(malloc(MiB / 4), 8192);
  return resident_mib();
}

static long sparse_among_small(void) {
  for (long i = 0; i < 2000; i++) {
    for (long small = 0; small < 200; small++) allocate_touched(256);
    touch(malloc(200000), 1);
  }
  return peak_mib();
}

static long shrink_to_fit(void) {
  for (long i = 0; i < 200000; i++) touch(realloc(allocate_touched(1024), 520), 1);
  return peak_mib();
}

static long grow_sparse(void) {
  for (long i = 0; i < 200; i++) blocks[i] = touch(malloc(MiB), 1);
  for (long i = 0; i < 200; i++) blocks[i] = realloc(blocks[i], 2 * MiB);
  return peak_mib();
}

static long doubling(void) {
  for (long i = 0; i < 80; i++) {
    char* buffer = allocate_touched(4096);
    for (long bytes = 4096; bytes <= 2 * MiB; bytes *= 2) {
      buffer = realloc(buffer, 2 * bytes);
      touch(buffer + bytes, bytes < 2 * MiB ? bytes : 4096);
    }
  }
  return peak_mib();
}

static long untouched_cycles_then_a_job(void) {
  for (long i = 0; i < 20; i++) free(touch(malloc(200 * MiB), 1));
  job(1, 200 * MiB);
  return resident_mib();
}

static long cycles_then_map(void) {
  start_a_sleeper();
  for (long i = 0; i < 2; i++) job(200, MiB);
  const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE;
  if (mmap(NULL, 200 * MiB, PROT_READ | PROT_WRITE, flags, -1, 0) == MAP_FAILED) abort();
  return peak_mib();
}

static void* serve_and_sleep(void* served) {
  job(200, 4096);
  sem_post(served);
  for (;;) pause();
  return served;
}

static long pool_of_sleepers(void) {
  static sem_t served;
  sem_init(&served, 0, 0);
  for (long i = 0; i < 300; i++) {
    start_thread(serve_and_sleep, &served);
    sem_wait(&served);
  }
  return peak_mib();
}

#define NAMED(function) \
  { #function, function }

int main(int argc, char** argv) {
  static const struct {
    const char* name;
    long (*run)(void);
  } programs[] = {
      NAMED(buffers_then_stacks), NAMED(sparse_among_small), NAMED(shrink_to_fit),
      NAMED(grow_sparse),         NAMED(doubling),           NAMED(untouched_cycles_then_a_job),
      NAMED(cycles_then_map),     NAMED(pool_of_sleepers),
  };
  for (long i = 0; argc == 2 && i < COUNT(programs); i++) {
    if (strcmp(argv[1], programs[i].name) == 0) return printf("%ld\n", programs[i].run()) < 0;
  }
  return 2;
}
