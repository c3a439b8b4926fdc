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
  return changes;
}
