/* The program is linked to own_functions.c, and gets that library's functions as they are. */
#include <sched.h>
#include <stdatomic.h>

#include "harm/cases.h"

int thrd_create(pthread_t* thread, int (*run)(void*), void* argument);
double own_nice(double value) __asm__("nice");

static int count_run(void* runs) { return ++*(atomic_int*)runs; }

CASE(each_thread_of_a_librarys_own_thrd_create_runs_once_and_the_process_ends, kAnyMalloc, "") {
  for (int round = 0; round < 3; ++round) {
    atomic_int runs = 0;
    pthread_t thread;
    CHECK(thrd_create(&thread, count_run, &runs) == 1 && pthread_join(thread, NULL) == 0);
    CHECK(runs == 1 && living_threads() == 1);
  }
  pthread_exit(NULL);
}

CASE(such_a_thread_brings_the_helper, kHelper, "") {
  pthread_t thread;
  CHECK(thrd_create(&thread, (int (*)(void*))(void*)pause, NULL) == 1 && living_threads() == 3);
}

CASE(arguments_that_the_library_ignores_are_not_read, kAnyMalloc, "") {
  CHECK(sched_setaffinity(0, sizeof(cpu_set_t), (cpu_set_t*)8) == 0);
}

CASE(a_function_that_only_shares_its_name_with_libcs_is_untouched, kAnyMalloc, "") { CHECK(own_nice(2.5) == 2); }
