#include <stdio.h>
#include <stdlib.h>

int main(void) {
  void* volatile block = malloc(1);
  free(block);
  return puts("hello") < 0;
}
