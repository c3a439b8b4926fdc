// The threads of a pool serve requests and never rest. Arguments: threads, largest block.
#include "pool.h"

static _Atomic long served;
static long largest;
static double end;

static void serve(void) {
  for (; wall_seconds() < end; served++) serve_a_request(largest);
}

int main(int argc, char** argv) {
  largest = argument(argc, argv, 2, 65536);
  end = wall_seconds() + 2;
  run_pool(argument(argc, argv, 1, 64), serve);
  printf("%ld MiB at the peak, %.2f us a request\n", peak_mib(), process_seconds() * 1e6 / (double)served);
}
