// A pool of threads whose requests each fill and free 20 blocks. The sizes are even over the orders of magnitude.
#pragma once

#include <math.h>

#include "cliff.h"

enum { kBlocksARequest = 20, kSmallestBlock = 16 };

static inline void serve_a_request(long largest) {
  void* blocks[kBlocksARequest];
  for (long i = 0; i < COUNT(blocks); i++) {
    const long bytes =
        (long)(kSmallestBlock * pow((double)largest / kSmallestBlock, (double)random_below(10000) / 1e4));
    blocks[i] = memset(malloc(bytes), 1, bytes);
  }
  for (long i = 0; i < COUNT(blocks); i++) free(blocks[i]);
}

static void (*pool_body)(void);

static inline void* enter_pool(void* number) {
  skip_random(7 * (long)number);
  pool_body();
  return NULL;
}

// Returns when `body` has returned on each thread.
static inline void run_pool(long count, void (*body)(void)) {
  require(count >= 1 && count <= 100000, "a pool has from 1 to 100000 threads");
  pthread_t threads[count];
  pool_body = body;
  for (long i = 0; i < count; i++) threads[i] = start_thread(enter_pool, (void*)i);
  for (long i = 0; i < count; i++) pthread_join(threads[i], NULL);
}
