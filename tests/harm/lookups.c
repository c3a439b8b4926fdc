/* The process has one malloc, however it is looked up. The program is linked to early_opener.c. */
#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <malloc.h>

#include "harm/cases.h"

extern void* (*swap_opened_early)(void*);

static void* in_libc(const char* name) { return dlsym(dlopen(LIBC_SO, RTLD_NOW | RTLD_NOLOAD), name); }

static void check_blocks_cross(void* (*swap)(void*)) {
  for (int i = 0; i < 100; ++i) free(swap(strdup("a block that libc made")));
}

/* As PHP opens its extensions. */
CASE(blocks_cross_to_and_from_a_deeply_bound_library, kAnyMalloc, "") {
  check_blocks_cross(dlsym(dlopen(DEEP_LIBRARY, RTLD_NOW | RTLD_DEEPBIND), "swap"));
}

CASE(blocks_cross_to_one_that_another_librarys_constructor_opened, kAnyMalloc, "") {
  check_blocks_cross(swap_opened_early);
}

/* As with Python's ctypes. */
CASE(libcs_handle_gives_the_functions_that_the_program_calls, kAnyMalloc, "") {
  char names[] =
      "malloc calloc realloc reallocarray free posix_memalign aligned_alloc memalign valloc pvalloc malloc_usable_size "
      "malloc_trim mallopt mallinfo malloc_stats malloc_info __libc_malloc __libc_calloc __libc_realloc __libc_free "
      "__libc_memalign __libc_valloc __libc_pvalloc __libc_mallopt __libc_mallinfo";
  for (const char* name = strtok(names, " "); name != NULL; name = strtok(NULL, " ")) {
    check(in_libc(name) != NULL && in_libc(name) == dlsym(RTLD_DEFAULT, name), name, __LINE__);
  }
  const void* newer = in_libc("mallinfo2"); /* from glibc 2.33 on */
  CHECK(newer == NULL || newer == dlsym(RTLD_DEFAULT, "mallinfo2"));
  CHECK(in_libc("free") == (void*)free);
}

#ifdef __x86_64__
CASE(a_function_that_has_only_an_old_version_is_of_the_same_malloc, kAnyMalloc, "") {
  CHECK(dlvsym(dlopen(LIBC_SO, RTLD_NOW), "cfree", "GLIBC_2.2.5") == (void*)free);
}
#endif

static void check_is_read_only(const void* address) {
  FILE* maps = fopen("/proc/self/maps", "r");
  void* first = NULL;
  void* end = NULL;
  char access[5] = "";
  do {
    CHECK(fscanf(maps, "%p-%p %4s%*[^\n]", &first, &end, access) == 3);
  } while (address >= end);
  CHECK(access[1] == '-' && fclose(maps) == 0);
}

CASE(libcs_symbol_table_stays_read_only, kAnyMalloc, "") {
  Dl_info libc;
  void* entry = NULL;
  CHECK(dladdr1(in_libc("getpagesize"), &libc, &entry, RTLD_DL_SYMENT) != 0);
  check_is_read_only(entry);
}

CASE(a_thread_from_libcs_handle_brings_the_helper_too, kAnyMalloc, "") {
  __typeof__(&pthread_create) create = in_libc("pthread_create");
  pthread_t thread;
  if (create == NULL) skip_because("this libc has its threads in libpthread");
  CHECK(create(&thread, NULL, (void* (*)(void*))(void*)pause, NULL) == 0);
  CHECK(living_threads() == (has(kHelper) ? 3 : 2));
}
