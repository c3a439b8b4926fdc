/* Every kind of block, passed between threads, trimmed and forked, in a program that any port can build. It prints
 * the design that served it and the page size. */
#include <arena.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>

#include "../process/churn.h"

#pragma weak arena_design
#pragma weak malloc_trim
int malloc_trim(size_t pad); /* musl has none */

enum { kBlocks = 6000 };
static unsigned char* blocks[kBlocks];

static size_t size_of(size_t i) { return 1 + i * 7919 % (i % 500 == 0 ? 3000000 : i % 20 == 0 ? 70000 : 2000); }
static unsigned char byte_of(size_t i) { return (unsigned char)(1 + i % 255); }

static int is_filled_with(const unsigned char* block, size_t size, unsigned char byte) {
  return block[0] == byte && memcmp(block, block + 1, size - 1) == 0;
}

static void* fill_the_gaps(void* unused) {
  for (size_t i = 0; i < kBlocks; ++i) {
    if (blocks[i]) continue;
    const size_t alignment = i % 7 == 0 ? (size_t)32 << i % 13 : 16;
    blocks[i] = alignment == 16 ? calloc(1, size_of(i)) : memalign(alignment, size_of(i));
    CHECK(blocks[i] && (uintptr_t)blocks[i] % alignment == 0 && malloc_usable_size(blocks[i]) >= size_of(i));
    CHECK(alignment != 16 || is_filled_with(blocks[i], size_of(i), 0));
    memset(blocks[i], byte_of(i), size_of(i));
  }
  return unused;
}

static void free_all_but_every(size_t nth) {
  for (size_t i = 0; i < kBlocks; ++i) {
    if (i % 10 == 0) blocks[i] = realloc(blocks[i], 2 * size_of(i));
    CHECK(is_filled_with(blocks[i], size_of(i), byte_of(i)));
    if (i % nth == 0) continue;
    free(blocks[i]);
    blocks[i] = NULL;
  }
}

int main(void) {
  CHECK(&arena_design != NULL);
  for (size_t nth = 2; nth < 200; nth *= 7) {
    const pthread_t thread = start(fill_the_gaps, NULL);
    churn();
    CHECK(pthread_join(thread, NULL) == 0);
    free_all_but_every(nth);
    malloc_trim(0); /* with a wrong idea of the page size, this wipes the blocks that are kept */
    fill_the_gaps(NULL);
    free_all_but_every(nth);
    fork_and_churn();
  }

  const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
  void* page = valloc(1);
  CHECK(page && (uintptr_t)page % page_size == 0);
  CHECK(malloc(SIZE_MAX / 2) == NULL && errno == ENOMEM);
  free(strdup("allocated inside libc"));
  printf("%s %zu\n", arena_design(), page_size);
  return 0;
}
