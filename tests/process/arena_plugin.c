/* A plug-in that is linked to arena, for a program that is not. Its malloc is still the program's, and libc's. */
#include <arena.h>
#include <dlfcn.h>

#include "churn.h"

void run_plugin(void) {
  arena_heap* heap = arena_heap_create(0);
  CHECK(heap);
  for (size_t size = 1; size < 5000000; size *= 2) {
    arena_heap_free(heap, memset(arena_heap_malloc(heap, size), 1, size));
    CHECK(arena_heap_calloc(heap, 1, size));
  }
  churn();
  CHECK(dlsym(dlopen("libc.so.6", RTLD_NOW), "free") == dlsym(RTLD_DEFAULT, "free"));
  arena_heap_destroy(heap);
}
