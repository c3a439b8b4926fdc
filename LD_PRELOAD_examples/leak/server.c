/* Serves requests, and leaks 64 MiB on the way. */
#include <stdio.h>
#include <stdlib.h>

enum { kRequests = 65536, kBufferSize = 4096, kSessionSize = 1024 };

static char* read_request(int number) {
  char* buffer = malloc(kBufferSize);
  snprintf(buffer, kBufferSize, "request %d", number);
  return buffer;
}

static char* open_session(const char* request) {
  char* session = malloc(kSessionSize);
  snprintf(session, kSessionSize, "session for %s", request);
  return session;
}

int main(void) {
  for (int number = 0; number < kRequests; ++number) {
    char* request = read_request(number);
    open_session(request); /* never freed */
    free(request);
  }
  return 0;
}
