/* Its constructor runs before those of the program, and so before the archive's. */
#include <dlfcn.h>

void* (*swap_opened_early)(void*);

__attribute__((constructor)) static void open_library(void) {
  swap_opened_early = dlsym(dlopen(EARLY_DEEP_LIBRARY, RTLD_NOW | RTLD_DEEPBIND), "swap");
}
