#include <arena.h>
#include <stdio.h>

int main(void) { return puts(arena_design()) < 0; }
