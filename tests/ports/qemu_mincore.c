/* qemu passes mincore straight to the host, which answers with a byte for each of its own 4 KiB pages and so overruns
 * a buffer sized for the larger pages that qemu pretends to have. This one answers as a real kernel would. */
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

int mincore(void* start, size_t length, unsigned char* resident) {
  enum { kHostPage = 4096, kLargestPage = 65536 };
  const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
  for (size_t page = 0; page * page_size < length; ++page) {
    unsigned char parts[kLargestPage / kHostPage];
    if (syscall(SYS_mincore, (char*)start + page * page_size, page_size, parts) != 0) return -1;
    resident[page] = 0;
    for (size_t part = 0; part < page_size / kHostPage; ++part) resident[page] |= parts[part] & 1;
  }
  return 0;
}
