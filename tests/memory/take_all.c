/* take_all SIZE: prints how many MiB it could get in blocks of that size. To be run under a limit. */
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  const size_t size = strtoul(argv[1], NULL, 10);
  size_t total = 0;
  while (malloc(size) != NULL) total += size;
  return printf("%zu\n", total >> 20) < 0;
}
