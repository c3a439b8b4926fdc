// Arrays of one size are walked in step, like the columns of a table. Arguments: arrays, bytes.
#include "cliff.h"

int main(int argc, char** argv) {
  const long count = argument(argc, argv, 1, 16);
  const long bytes = argument(argc, argv, 2, 100000);
  const long rows = bytes / 4;
  const long passes = 1 + 40000000 / (count * rows);
  volatile int** columns = calloc(count, sizeof *columns);
  for (long i = 0; i < count; i++) columns[i] = memset(malloc(bytes), 1, bytes);
  const double began = processor_seconds();
  for (long pass = 0; pass < passes; pass++) {
    for (long row = 0; row < rows; row++) {
      for (long i = 0; i < count; i++) columns[i][row] = (int)(columns[i][row] + row);
    }
  }
  printf("%.2f ns an element\n", (processor_seconds() - began) * 1e9 / (double)(passes * rows * count));
}
