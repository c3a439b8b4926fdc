/* Allocates at every stage of a process's life, and names each. Blocks pass from each stage to the next. */
#include "churn.h"

static void* handed_on;
static pthread_t main_thread;

static void stage(const char* name) {
  handed_on = realloc(handed_on, 100 * strlen(name));
  CHECK(handed_on);
  churn_in(name);
}

static void before_constructors(void) { stage("before constructors"); }
__attribute__((section(".preinit_array"), used)) static void (*preinit)(void) = before_constructors;

__attribute__((constructor(101))) static void first_constructor(void) { stage("constructor"); }
__attribute__((destructor(101))) static void last_destructor(void) { stage("destructor"); }
static void at_exit(void) { stage("atexit"); }

static void key_destructor(void* block) {
  free(block);
  stage("key destructor");
}

static void* outlive_main(void* block_of_main) {
  CHECK(pthread_join(main_thread, NULL) == 0);
  free(block_of_main);
  stage("after main's pthread_exit");
  return NULL;
}

int main(void) {
  stage("main");
  CHECK(atexit(at_exit) == 0);

  pthread_key_t key;
  CHECK(pthread_key_create(&key, key_destructor) == 0 && pthread_setspecific(key, malloc(10)) == 0);
  main_thread = pthread_self();
  start(outlive_main, malloc(10));
  churn(); /* now that there is a second thread, this may start the helper thread */
  pthread_exit(NULL);
}
