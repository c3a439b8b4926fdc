#include <unistd.h>

void fork_while_the_library_is_busy(void);

int main(void) {
  alarm(20);
  fork_while_the_library_is_busy();
  return 0;
}
