/* Who holds which bytes: no block has two owners, and no cache line two threads. */
#include <malloc.h>
#include <signal.h>
#include <stdint.h>

#include "harm/cases.h"

enum { kMostBlocks = 8000 };

static size_t block_bytes;
static size_t frees_between;
static void (*meanwhile)(void);
static void (*free_again)(void*);

static int by_address(const void* left, const void* right) {
  const uintptr_t first = *(const uintptr_t*)left;
  const uintptr_t second = *(const uintptr_t*)right;
  return (first > second) - (first < second);
}

/* Every other block stays, so that the freed one is not merged away. */
static void free_twice(void) {
  static char* blocks[2 * kMostBlocks];
  const size_t first_count = 2 * frees_between + 2;
  const size_t fitting = 64 * kMiB / block_bytes;
  const size_t count = first_count + (fitting < kMostBlocks ? fitting : kMostBlocks) + 2;
  close(STDERR_FILENO);
  for (size_t i = 0; i < first_count; ++i) blocks[i] = malloc(block_bytes);
  for (size_t i = 0; i < first_count; i += 2) free(blocks[i]);
  if (meanwhile != NULL) meanwhile();
  free_again(blocks[0]);

  for (size_t i = 0; i < count; ++i) {
    if (i % 2 == 0 || i >= first_count) CHECK(blocks[i] = malloc(block_bytes));
  }
  qsort(blocks, count, sizeof *blocks, by_address);
  for (size_t i = 1; i < count; ++i) CHECK(blocks[i - 1] + block_bytes <= blocks[i]);
}

/* The program may be stopped, or go on unharmed. glibc crashes on a block whose mapping is gone. */
static void free_twice_at_all_sizes(const size_t* gaps, size_t gap_count) {
  const size_t sizes[] = {8, 48, 400, 1024, 4096, 20000, 65536, 200000, 2 * kMiB, 300 * kMiB};
  for (size_t turn = 0; turn < COUNT(sizes) * gap_count; ++turn) {
    block_bytes = sizes[turn / gap_count];
    frees_between = gaps[turn % gap_count];
    if (block_bytes * frees_between > 16 * kMiB || (block_bytes > 2 * kMiB && !has(kUnchecked))) continue;
    const int status = status_of_child(free_twice);
    if (status == 0 || (WIFSIGNALED(status) && (WTERMSIG(status) == SIGABRT || !has(kArena)))) continue;
    fprintf(stderr, "status %#x for %zu bytes and %zu frees between\n", status, block_bytes, frees_between);
    CHECK(!"no block has two owners");
  }
}

static const size_t few_gaps[] = {0, 300};

CASE(a_double_free_gives_no_block_two_owners_after_any_number_of_frees, kAnyMalloc, "") {
  const size_t gaps[] = {0, 1, 2, 20, 300, 3000};
  free_again = free;
  free_twice_at_all_sizes(gaps, COUNT(gaps));
}

static void trim(void) { malloc_trim(0); }

CASE(a_double_free_gives_no_block_two_owners_after_a_trim, kAnyMalloc, "") {
  meanwhile = trim;
  free_again = free;
  free_twice_at_all_sizes(few_gaps, COUNT(few_gaps));
}

static void* free_as_a_busy_thread(void* block) {
  for (int call = 0; call < 100; ++call) free(malloc(100));
  free(block);
  return NULL;
}

static void free_in_another_thread(void* block) { CHECK(pthread_join(start(free_as_a_busy_thread, block), NULL) == 0); }

/* glibc searches only the cache of the thread that frees. */
CASE(a_double_free_by_another_thread_gives_no_block_two_owners, kArena, "") {
  free_again = free_in_another_thread;
  free_twice_at_all_sizes(few_gaps, COUNT(few_gaps));
}

static char* neighbours[2];
static pthread_barrier_t both;

static bool share_a_line(void) {
  const uintptr_t first = (uintptr_t)neighbours[0];
  const uintptr_t second = (uintptr_t)neighbours[1];
  return first / 64 <= (second + block_bytes - 1) / 64 && second / 64 <= (first + block_bytes - 1) / 64;
}

static void* replace_block(void* place) {
  for (int call = 0; call < 1000; ++call) free(malloc(block_bytes));
  pthread_barrier_wait(&both);
  free(*(char**)place);
  *(char**)place = malloc(block_bytes);
  pthread_barrier_wait(&both);
  return NULL;
}

static void hand_neighbours_to_two_threads(void) {
  do {
    neighbours[0] = neighbours[1];
    neighbours[1] = malloc(block_bytes);
  } while (!share_a_line());
  pthread_barrier_init(&both, NULL, 2);
  const pthread_t first = start(replace_block, &neighbours[0]);
  const pthread_t second = start(replace_block, &neighbours[1]);
  CHECK(pthread_join(first, NULL) == 0 && pthread_join(second, NULL) == 0);
  CHECK(!share_a_line());
}

CASE(foreign_frees_hand_no_two_threads_one_cache_line, kArena | kThreadHeaps, "") {
  const size_t sizes[] = {16, 48, 80, 208};
  for (size_t i = 0; i < COUNT(sizes); ++i) {
    block_bytes = sizes[i];
    CHECK(status_of_child(hand_neighbours_to_two_threads) == 0);
  }
}
