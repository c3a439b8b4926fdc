/* A C program that opens a plug-in, runs it on two threads and closes it, several times. The second thread ends, and
 * the process forks, after the closing, when a handler left behind would point at unmapped code. */
#include <dlfcn.h>

#include "churn.h"

static void (*run_plugin)(void);
static pthread_barrier_t step;

static void* run_and_outlive_the_plugin(void* unused) {
  run_plugin();
  pthread_barrier_wait(&step);
  pthread_barrier_wait(&step);
  churn();
  return unused;
}

int main(int argc, char** argv) {
  CHECK(argc == 2);
  CHECK(dlsym(RTLD_DEFAULT, "__cxa_throw") == NULL); /* no C++ library has been loaded */
  pthread_barrier_init(&step, NULL, 2);
  for (int round = 0; round < 5; ++round) {
    void* plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
    check(plugin != NULL, plugin ? "" : dlerror(), __LINE__);
    *(void**)&run_plugin = dlsym(plugin, "run_plugin");
    CHECK(run_plugin);

    const pthread_t thread = start(run_and_outlive_the_plugin, NULL);
    pthread_barrier_wait(&step);
    run_plugin();
    CHECK(dlclose(plugin) == 0);
    pthread_barrier_wait(&step);
    CHECK(pthread_join(thread, NULL) == 0);
    fork_and_churn();
  }
  return 0;
}
