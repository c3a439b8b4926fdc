/* The released layout of each public struct and type of each function. A change to one breaks programs that are
 * already built. This is C, so it also shows that <arena.h> is. */
#include <arena.h>
#include <stdio.h>

static int changes = 0;

static void expect(int holds, const char* what) {
  if (!holds) printf("changed: %s\n", what);
  changes += !holds;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define SIZE(type, size) expect(sizeof(type) == (size), "the size of " #type)
#define TYPE(expression, type) expect(_Generic(expression, type : 1, default : 0), "the type of " #expression)
#define FIELD(owner, name, type, offset) \
  (TYPE(((owner*)0)->name, type), expect(offsetof(owner, name) == (offset), "the offset of " #owner "." #name))
/* NOLINTEND(bugprone-macro-parentheses) */

int main(void) {
  SIZE(arena_watch, 56);
  FIELD(arena_watch, allocations, uint64_t, 0);
  FIELD(arena_watch, frees, uint64_t, 8);
  FIELD(arena_watch, allocated_bytes, uint64_t, 16);
  FIELD(arena_watch, freed_bytes, uint64_t, 24);
  FIELD(arena_watch, fail_at, uint64_t, 32);
  FIELD(arena_watch, failures, uint64_t, 40);
  FIELD(arena_watch, outer, arena_watch*, 48);

  /* Fields may be added at its end. */
  FIELD(arena_stats, resident_bytes, uint64_t, 0);
  FIELD(arena_stats, live_bytes, uint64_t, 8);
  FIELD(arena_stats, untouched_bytes, uint64_t, 16);
  FIELD(arena_stats, rounding_bytes, uint64_t, 24);
  FIELD(arena_stats, thread_free_bytes, uint64_t, 32);
  FIELD(arena_stats, global_free_bytes, uint64_t, 40);
  FIELD(arena_stats, bookkeeping_bytes, uint64_t, 48);
  FIELD(arena_stats, returned_bytes, uint64_t, 56);
  FIELD(arena_stats, mapped_bytes, uint64_t, 64);
  FIELD(arena_stats, live_blocks, uint64_t, 72);
  FIELD(arena_stats, most_padding_bytes, uint64_t, 80);
  FIELD(arena_stats, unexamined_bytes, uint64_t, 88);
  FIELD(arena_stats, thread_heaps, uint64_t, 96);
  FIELD(arena_stats, remote_frees, uint64_t, 104);
  FIELD(arena_stats, contended_locks, uint64_t, 112);
  FIELD(arena_stats, futex_waits, uint64_t, 120);
  FIELD(arena_stats, futex_wakes, uint64_t, 128);
  FIELD(arena_stats, mmap_calls, uint64_t, 136);
  FIELD(arena_stats, munmap_calls, uint64_t, 144);
  FIELD(arena_stats, mremap_calls, uint64_t, 152);
  FIELD(arena_stats, madvise_calls, uint64_t, 160);
  FIELD(arena_stats, mincore_calls, uint64_t, 168);
  FIELD(arena_stats, membarrier_calls, uint64_t, 176);
  FIELD(arena_stats, peak_live_bytes, uint64_t, 184);
  FIELD(arena_stats, peak_resident_bytes, uint64_t, 192);

  TYPE(&arena_version, const char* (*)(void));
  TYPE(&arena_design, const char* (*)(void));
  TYPE(&arena_trim, size_t(*)(void));
  TYPE(&arena_heap_create, arena_heap * (*)(size_t));
  TYPE(&arena_heap_malloc, void* (*)(arena_heap*, size_t));
  TYPE(&arena_heap_calloc, void* (*)(arena_heap*, size_t, size_t));
  TYPE(&arena_heap_aligned_alloc, void* (*)(arena_heap*, size_t, size_t));
  TYPE(&arena_heap_realloc, void* (*)(arena_heap*, void*, size_t));
  TYPE(&arena_heap_free, void (*)(arena_heap*, void*));
  TYPE(&arena_heap_reset, void (*)(arena_heap*));
  TYPE(&arena_heap_destroy, void (*)(arena_heap*));
  TYPE(&arena_watch_begin, void (*)(arena_watch*));
  TYPE(&arena_watch_end, void (*)(arena_watch*));
  TYPE(&arena_stats_read, size_t(*)(arena_stats*, size_t));
  TYPE(&arena_stats_text, size_t(*)(char*, size_t));
  TYPE(&arena_stats_json, size_t(*)(char*, size_t));
  TYPE(&arena_profile_write, int (*)(const char*));
  return changes;
}
