// Each read gets a large buffer, which realloc then cuts down to what arrived.
// Arguments: KiB asked for, most bytes received, messages kept.
#include "cliff.h"

int main(int argc, char** argv) {
  const long asked = argument(argc, argv, 1, 256) * 1024;
  const long most = argument(argc, argv, 2, 65536);
  const long kept = argument(argc, argv, 3, 1000);
  require(most >= 2 && most <= asked && kept > 0, "a message has 2 bytes or more and fits, and one is kept");
  void** queue = calloc(kept, sizeof *queue);
  long reads = 0;
  const double began = processor_seconds();
  for (; reads % kept != 0 || processor_seconds() < began + 1 || reads < 3 * kept; reads++) {
    const long bytes = most / 2 + random_below(most / 2);
    free(queue[reads % kept]);
    queue[reads % kept] = realloc(memset(malloc(asked), 1, bytes), bytes);
  }
  printf("%ld MiB at the peak, %.2f us a read\n", peak_mib(), (processor_seconds() - began) * 1e6 / (double)reads);
}
