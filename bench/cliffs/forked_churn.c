// A child of fork goes on replacing the 100 MiB of small objects that it inherited, as a daemon does.
#include <sys/wait.h>

#include "cliff.h"

enum { kBytes = 256 };

static void* blocks[100 * MiB / kBytes];

static void replace_some(void) {
  long chosen[1000];
  for (long i = 0; i < COUNT(chosen); i++) {
    chosen[i] = random_below(COUNT(blocks));
    free(blocks[chosen[i]]);
    blocks[chosen[i]] = NULL;
  }
  for (long i = 0; i < COUNT(chosen); i++) {
    if (!blocks[chosen[i]]) blocks[chosen[i]] = allocate_touched(kBytes);
  }
}

int main(void) {
  for (long i = 0; i < COUNT(blocks); i++) blocks[i] = allocate_touched(kBytes);
  if (fork()) return wait(NULL) < 0;
  for (long round = 0; round < COUNT(blocks) / 250; round++) replace_some();
  printf("%ld MiB at the peak\n", peak_mib());
}
