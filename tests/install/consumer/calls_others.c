/* Frees a block that it got by another allocator's own name: -DALLOCATE='mallocx(9, 0)'. */
#include <stdio.h>
#include <stdlib.h>

void* mallocx(size_t size, int flags);
void* tc_malloc(size_t size);

#ifndef ALLOCATE
#define ALLOCATE malloc(9)
#endif

int main(void) {
  free(ALLOCATE);
  puts("hello");
  return 0;
}
