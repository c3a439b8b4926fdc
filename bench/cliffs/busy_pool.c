// Each thread of a pool serves a request every few milliseconds. Arguments: threads, largest block, pause in ms,
// seconds.
#include "pool.h"

static long largest;
static long pause_ms;
static double end;

static void serve(void) {
  while (wall_seconds() < end) {
    serve_a_request(largest);
    usleep(pause_ms * 1000);
  }
}

int main(int argc, char** argv) {
  largest = argument(argc, argv, 2, 65536);
  pause_ms = argument(argc, argv, 3, 10);
  end = wall_seconds() + (double)argument(argc, argv, 4, 3);
  run_pool(argument(argc, argv, 1, 128), serve);
  printf("%ld MiB at the peak\n", peak_mib());
}
