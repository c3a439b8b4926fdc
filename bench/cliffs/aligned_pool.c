// Blocks of 32 KiB, aligned to their size, are replaced at random.
#include "cliff.h"

enum { kBytes = 32768, kReplacements = 100000 };

static void* blocks[640 * MiB / kBytes];

int main(void) {
  for (long i = 0; i < COUNT(blocks); i++) blocks[i] = touch(aligned_alloc(kBytes, kBytes), kBytes);
  const double began = processor_seconds();
  for (long i = 0; i < kReplacements; i++) {
    void** chosen = &blocks[random_below(COUNT(blocks))];
    free(*chosen);
    *chosen = touch(aligned_alloc(kBytes, kBytes), kBytes);
  }
  printf("%.2f us each\n", (processor_seconds() - began) * 1e6 / kReplacements);
}
