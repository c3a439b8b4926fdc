// A zeroed image is drawn on, but for a blank margin at its top, and freed, over and over. Arguments: KiB, KiB of
// margin.
#include "cliff.h"

static long bytes;
static long margin;

static void draw(void) {
  char* image = calloc(1, bytes);
  memset(image + margin, 1, bytes - margin);
  free(image);
}

int main(int argc, char** argv) {
  bytes = argument(argc, argv, 1, 1024) * 1024;
  margin = argument(argc, argv, 2, 16) * 1024;
  require(margin <= bytes, "the margin is larger than the image");
  printf("%.1f us a round\n", seconds_each(draw) * 1e6);
}
