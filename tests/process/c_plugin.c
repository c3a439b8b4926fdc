/* Allocates inside dlopen and dlclose, and makes the loader allocate its thread-local storage on first use. */
#include "churn.h"

static _Thread_local char thread_data[100000];
static char* greeting;

__attribute__((constructor)) static void on_open(void) {
  greeting = strdup("hello");
  churn();
}

__attribute__((destructor)) static void on_close(void) {
  free(greeting);
  churn();
}

void run_plugin(void) {
  memset(thread_data, 1, sizeof thread_data);
  churn();
  CHECK(strcmp(greeting, "hello") == 0 && thread_data[sizeof thread_data - 1] == 1);
}
