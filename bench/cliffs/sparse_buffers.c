// Many buffers have only their first byte in use. Then all are freed. Arguments: buffers, KiB each.
#include <malloc.h>

#include "cliff.h"

int main(int argc, char** argv) {
  const long count = argument(argc, argv, 1, 20000);
  void** buffers = calloc(count, sizeof *buffers);
  for (long i = 0; i < count; i++) {
    buffers[i] = malloc(argument(argc, argv, 2, 8192) * 1024);
    require(buffers[i] != NULL, "out of address space");
    touch(buffers[i], 1);
  }
  for (long i = 0; i < count; i++) free(buffers[i]);
  free(buffers);
  malloc_trim(0);
  printf("%ld MiB resident, %ld MiB at the peak\n", resident_mib(), peak_mib());
}
