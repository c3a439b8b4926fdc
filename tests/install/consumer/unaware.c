/* Names no function of arena's, not even malloc, so a linker sees no need for the library. */
#include <stdio.h>

int main(void) { return puts("hello") < 0; }
