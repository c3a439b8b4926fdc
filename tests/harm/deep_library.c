/* Opened with RTLD_DEEPBIND, so its references are looked up in libc before the program and what is preloaded. */
#include <stdlib.h>

void* swap(void* block) {
  free(realloc(block, 2000));
  return calloc(1, 100);
}
