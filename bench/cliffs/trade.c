// Two busy threads, each on its own core, free one another's blocks. Arguments: 0 to swap them through a table, 1 for a
// queue or 2 for both to free what one made; slots.
#include <sched.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "cliff.h"

enum { kSwap, kQueue, kBothFree };
enum { kBlocks = 4000000 };

static long pattern;
static long slots;
static void* _Atomic* table;  // a store that releases publishes the block to the load that takes it out
static pthread_barrier_t turn;
static cpu_set_t allowed_cores;

static void* make(long number) { return memset(malloc(16 + (number * 2654435761 >> 8) % 240), 1, 8); }

static void drop(void* block) {
  if (!block) return;
  (void)*(volatile long*)block;
  free(block);
}

static void swap_blocks(void) {
  for (long i = 0; i < kBlocks; i++) {
    void* block = make(i);
    drop(atomic_exchange_explicit(&table[quick_random_below(slots)], block, memory_order_acq_rel));
  }
}

static void pass_through_queue(bool is_consumer) {
  for (long i = 0; i < kBlocks; i++) {
    void* mine = is_consumer ? NULL : make(i);
    void* _Atomic* slot = &table[i & (slots - 1)];
    void* theirs = *slot;
    while ((theirs != NULL) != is_consumer) theirs = *slot;
    atomic_store_explicit(slot, mine, memory_order_release);
    drop(theirs);
  }
}

// The barrier orders the table's stores and loads.
static void free_together(long thread) {
  for (long round = 0; round < 2L * kBlocks / slots; round++) {
    for (long i = 0; thread == 0 && i < slots; i++) atomic_store_explicit(&table[i], make(i), memory_order_relaxed);
    pthread_barrier_wait(&turn);
    for (long i = thread; i < slots; i += 2) drop(table[i]);
    pthread_barrier_wait(&turn);
  }
}

static void move_to_own_core(long thread) {
  int core = -1;
  for (long found = 0; found <= thread; found += CPU_ISSET(core, &allowed_cores) != 0) core++;
  cpu_set_t own;
  CPU_ZERO(&own);
  CPU_SET(core, &own);
  sched_setaffinity(0, sizeof own, &own);
}

static void* work(void* number) {
  const long thread = (long)number;
  move_to_own_core(thread);
  skip_random(1000 * thread);
  if (pattern == kSwap) swap_blocks();
  if (pattern == kQueue) pass_through_queue(thread == 1);
  if (pattern == kBothFree) free_together(thread);
  return NULL;
}

int main(int argc, char** argv) {
  pattern = argument(argc, argv, 1, kQueue);
  slots = argument(argc, argv, 2, 64);
  require(pattern <= kBothFree && slots >= 1 && slots <= kBlocks, "it takes a pattern up to 2, and 1 to 4000000 slots");
  require(pattern != kQueue || (slots & (slots - 1)) == 0, "a queue's slots are a power of two");
  sched_getaffinity(0, sizeof allowed_cores, &allowed_cores);
  require(CPU_COUNT(&allowed_cores) >= 2, "it needs two cores");
  table = calloc(slots, sizeof *table);
  pthread_barrier_init(&turn, NULL, 2);

  const double began = wall_seconds();
  const pthread_t first = start_thread(work, (void*)0);
  const pthread_t second = start_thread(work, (void*)1);
  pthread_join(first, NULL);
  pthread_join(second, NULL);
  printf("%.1f ns a block, %ld MiB at the peak\n", (wall_seconds() - began) * 1e9 / kBlocks, peak_mib());
}
