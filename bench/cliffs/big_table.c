// One table of 192 MiB is filled once and then probed at random, as a join or an index is.
#include "cliff.h"

int main(void) {
  const uint64_t words = 192 * MiB / 8;
  const uint64_t odd = 0x9e3779b97f4a7c15;
  volatile uint64_t* table = malloc(words * 8);
  for (uint64_t i = 0; i < words; i++) table[i] = i * odd;
  for (uint64_t i = 0, at = 1; i < 5000000; i++) at = (table[(at >> 20) % words] ^ at) * odd + i;
  printf("%.0f ms\n", processor_seconds() * 1e3);
}
