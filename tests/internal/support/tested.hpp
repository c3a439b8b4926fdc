// The exported functions, under the names that exports.renames gives them.
#pragma once

#include <cstddef>

#include "include/arena.h"

extern "C" {
void* tested_malloc(size_t size);
void* tested_calloc(size_t count, size_t size);
void* tested_realloc(void* block, size_t size);
void* tested_reallocarray(void* block, size_t count, size_t size);
void* tested_aligned_alloc(size_t alignment, size_t size);
void* tested_memalign(size_t alignment, size_t size);
int tested_posix_memalign(void** block, size_t alignment, size_t size);
void* tested_valloc(size_t size);
void* tested_pvalloc(size_t size);
size_t tested_malloc_usable_size(void* block);
int tested_mallopt(int parameter, int value);
void tested_free(void* block);
void tested_free_sized(void* block, size_t size);
}
