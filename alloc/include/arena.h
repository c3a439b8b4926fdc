/* arena's own functions. malloc, free, new and delete need no header of ours. */
#ifndef ARENA_H
#define ARENA_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ARENA_API __attribute__((visibility("default")))

/* ---- The process's heap ---- */

/* The library's version, such as "0.1.0". */
ARENA_API const char* arena_version(void);

/* The design in use: "tiered", "arenas", "per-thread" or "one-lock". */
ARENA_API const char* arena_design(void);

/* Returns all free memory to the kernel now. The result is the number of bytes returned. */
ARENA_API size_t arena_trim(void);

/* ---- Private heaps ----
 *
 * One thread uses a heap at a time; it may move between threads if the program orders the hand-over, as it would for
 * any other object. free(), realloc() and malloc_usable_size() work on a heap's blocks from any thread, but not at the
 * same time as its reset or destruction. On failure the functions return NULL and set errno. */

typedef struct arena_heap arena_heap;

/* A heap whose blocks may take up to `byte_limit` bytes, or any amount if that is 0. */
ARENA_API arena_heap* arena_heap_create(size_t byte_limit);

ARENA_API void* arena_heap_malloc(arena_heap* heap, size_t size);
ARENA_API void* arena_heap_calloc(arena_heap* heap, size_t count, size_t size);

/* `alignment` is a power of two. */
ARENA_API void* arena_heap_aligned_alloc(arena_heap* heap, size_t alignment, size_t size);

/* As realloc(); the resulting block belongs to `heap`. */
ARENA_API void* arena_heap_realloc(arena_heap* heap, void* block, size_t size);

/* As free(), but faster for the heap's own blocks. */
ARENA_API void arena_heap_free(arena_heap* heap, void* block);

/* Frees every block of the heap, in time that depends on its spans and not on its blocks. */
ARENA_API void arena_heap_reset(arena_heap* heap);

/* Frees every block and the heap itself. NULL is ignored. */
ARENA_API void arena_heap_destroy(arena_heap* heap);

/* ---- Watching one thread, for tests ---- */

/* What the calling thread did while the watch was on. Bytes are usable sizes. */
typedef struct arena_watch {
  uint64_t allocations; /* those that succeeded */
  uint64_t frees;
  uint64_t allocated_bytes;
  uint64_t freed_bytes;
  uint64_t fail_at;          /* input: the allocation to fail with ENOMEM, counted from 1; 0 for none */
  uint64_t failures;         /* 1 once that allocation has been failed */
  struct arena_watch* outer; /* arena's own */
} arena_watch;

/* Starts counting the calling thread's calls into `watch`, zeroed but for `fail_at`. Watches nest. */
ARENA_API void arena_watch_begin(arena_watch* watch);

/* Stops the calling thread's watch `watch`. */
ARENA_API void arena_watch_end(arena_watch* watch);

#ifdef __cplusplus
}
#endif

#endif /* ARENA_H */
