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

/* The library's version, such as "0.3.0". */
ARENA_API const char* arena_version(void);

/* The design in use: "tiered", "arenas", "per-thread" or "one-lock". */
ARENA_API const char* arena_design(void);

/* Returns all free memory to the kernel now. The result is the number of bytes returned. */
ARENA_API size_t arena_trim(void);

/* ---- Settings ----
 *
 * Names and values are spelt as in the environment: arena_set("ARENA_RETURN_DELAY", "250ms"). Any thread may call these
 * at any time, but not arena_set() from a signal handler. On failure they change nothing, give -1 and set errno: to
 * ENOENT for an unknown name, EINVAL for a wrong value or NULL, and EPERM for a setting that can no longer change. */

/* The result is 0. An empty value means the default. ENOMEM says that the value was taken but the profile could not
 * start; the same call tries again. */
ARENA_API int arena_set(const char* name, const char* value);

/* The value in force. As snprintf(), it ends the text with a zero byte, cuts it to fit, and gives its full length.
 * 32 bytes are enough for any but a file name, and 4096 for that. */
ARENA_API int arena_get(const char* name, char* text, size_t size);

/* ---- Statistics ----
 *
 * Any thread may ask at any time, but not from a signal handler. A look takes time in proportion to the heap. */

/* Later versions add fields at the end only. */
typedef struct arena_stats {
  /* resident = live - untouched + rounding + thread_free + global_free + bookkeeping */
  uint64_t resident_bytes;
  uint64_t live_bytes;        /* the usable sizes of the blocks that the program holds */
  uint64_t untouched_bytes;   /* the part of those that is not resident */
  uint64_t rounding_bytes;    /* resident, between the last block of a span and its end */
  uint64_t thread_free_bytes; /* resident and free in threads' heaps */
  uint64_t global_free_bytes; /* resident and free in the heaps and spans that all threads share */
  uint64_t bookkeeping_bytes;

  uint64_t returned_bytes; /* to the kernel, since the start */
  uint64_t mapped_bytes;   /* address space for blocks */
  uint64_t live_blocks;
  uint64_t most_padding_bytes; /* a bound on the part of live_bytes that was not asked for */
  uint64_t unexamined_bytes;   /* the part of live_bytes that may be free; 0, since every block's state is read */
  uint64_t thread_heaps;

  /* Events since the start. The system calls are the allocator's own. */
  uint64_t remote_frees; /* blocks freed for another thread's heap */
  uint64_t contended_locks;
  uint64_t futex_waits;
  uint64_t futex_wakes;
  uint64_t mmap_calls;
  uint64_t munmap_calls;
  uint64_t mremap_calls;
  uint64_t madvise_calls;
  uint64_t mincore_calls;
  uint64_t membarrier_calls;

  /* The most since the start. */
  uint64_t peak_live_bytes;
  uint64_t peak_resident_bytes;
} arena_stats;

/* `size` is sizeof(arena_stats). The result is how many of those bytes this library knows; it zeroes the others. */
ARENA_API size_t arena_stats_read(arena_stats* stats, size_t size);

/* What ARENA_STATS=1 and ARENA_STATS=json print. As snprintf(), they end the text with a zero byte, cut it to fit, and
 * give its full length. 16 KiB is always enough. */
ARENA_API size_t arena_stats_text(char* text, size_t size);
ARENA_API size_t arena_stats_json(char* text, size_t size);

/* ---- The heap profile ---- */

/* Writes the profile to `path`, or to the process's own file if that is NULL. The result is 0, or -1 with errno set:
 * to ENOTSUP if ARENA_PROFILE names no file, unless there is a `path` and arena_set() has switched the profile on. Safe
 * in a signal handler. */
ARENA_API int arena_profile_write(const char* path);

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
