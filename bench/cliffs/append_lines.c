// Strings grow by realloc, a line at a time and in random turns. Arguments: strings, KiB each, rounds.
#include "cliff.h"

struct String {
  char* text;
  long bytes;
};

int main(int argc, char** argv) {
  const long count = argument(argc, argv, 1, 1);
  const long lines = count * argument(argc, argv, 2, 10240) * 1024 / 100;
  const long rounds = argument(argc, argv, 3, 10);
  require(lines > 0 && rounds > 0, "there is no line to append");
  struct String* strings = calloc(count, sizeof *strings);
  const double began = processor_seconds();
  for (long round = 0; round < rounds; round++) {
    for (long line = 0; line < lines; line++) {
      struct String* string = &strings[random_below(count)];
      const long more = 1 + random_below(199);
      char* longer = realloc(string->text, string->bytes + more);
      memset(longer + string->bytes, 'x', more);
      *string = (struct String){longer, string->bytes + more};
    }
    for (long i = 0; i < count; i++) free(strings[i].text);
    memset(strings, 0, count * sizeof *strings);
  }
  printf("%.1f ns a line, %ld MiB at the peak\n", (processor_seconds() - began) * 1e9 / (double)(lines * rounds),
         peak_mib());
}
