/* What this system's headers, libstdc++ and Google Test expect of glibc, and 2.31 lacks. It goes into the C++ runtime
 * of the tests and of the wheel's tools. The libraries are linked without it. */
#include <fcntl.h>
#include <malloc.h>
#include <stdint.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

char __libc_single_threaded;

uint32_t arc4random(void) {
  uint32_t value = 0;
  return getrandom(&value, sizeof value, 0) < 0 ? 0 : value;
}

/* From glibc 2.38 on, the headers give strtoul this name. The label reaches the old one whatever they say. */
unsigned long old_strtoul(const char* text, char** end, int base) __asm__("strtoul");
unsigned long __isoc23_strtoul(const char* text, char** end, int base) { return old_strtoul(text, end, base); }

int stat(const char* path, struct stat* status) { return (int)syscall(SYS_newfstatat, AT_FDCWD, path, status, 0); }

int lstat(const char* path, struct stat* status) {
  return (int)syscall(SYS_newfstatat, AT_FDCWD, path, status, AT_SYMLINK_NOFOLLOW);
}

int fstat(int file, struct stat* status) { return (int)syscall(SYS_fstat, file, status); }
int fstat64(int file, struct stat* status) { return fstat(file, status); }

/* Weak, so that arena's is taken in a static program. */
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
__attribute__((weak)) struct mallinfo2 mallinfo2(void) {
  const struct mallinfo narrow = mallinfo();
  return (struct mallinfo2){narrow.arena,   narrow.ordblks, narrow.smblks,   narrow.hblks,    narrow.hblkhd,
                            narrow.usmblks, narrow.fsmblks, narrow.uordblks, narrow.fordblks, narrow.keepcost};
}
