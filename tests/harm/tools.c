#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>

#include "harm/cases.h"

double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void sleep_for(double time) { usleep((useconds_t)(time * 1e6)); }

void* used(size_t bytes) {
  char* block = malloc(bytes);
  CHECK(block);
  for (size_t at = 0; at < bytes; at += 4096) block[at] = 1;
  block[bytes - 1] = 1;
  return block;
}

void* allocate_list(size_t total_bytes, size_t block_bytes) {
  void* list = NULL;
  for (size_t left = total_bytes / block_bytes; left != 0; --left) {
    void** block = used(block_bytes);
    *block = list;
    list = block;
  }
  return list;
}

void free_list(void* list) {
  while (list != NULL) {
    void* next = *(void**)list;
    free(list);
    list = next;
  }
}

/* Looking must not allocate, or it would give the allocator a chance to tidy up. */
static bool read_file(const char* path, char* text, size_t size) {
  const int file = open(path, O_RDONLY);
  if (file < 0) return false;
  const ssize_t length = read(file, text, size - 1);
  close(file);
  text[length < 0 ? 0 : length] = '\0';
  return length > 0;
}

long resident_bytes(void) {
  char status[8192];
  CHECK(read_file("/proc/thread-self/status", status, sizeof status));
  return 1024 * atol(strstr(status, "RssAnon:") + strlen("RssAnon:"));
}

/* The flags are the ninth field of `stat`, and the second is a name in brackets. */
static bool is_living(pid_t thread) {
  enum { kExiting = 4 }; /* the kernel's PF_EXITING */
  char path[64];
  char stat[1024];
  unsigned flags = 0;
  snprintf(path, sizeof path, "/proc/self/task/%d/stat", thread);
  if (!read_file(path, stat, sizeof stat)) return false;
  CHECK(sscanf(strrchr(stat, ')'), ") %*c %*d %*d %*d %*d %*d %u", &flags) == 1);
  return (flags & kExiting) == 0;
}

enum { kMostThreads = 64 };

static int list_living(pid_t threads[kMostThreads]) {
  _Alignas(struct dirent) char entries[kMostThreads * 32];
  const int directory = open("/proc/self/task", O_RDONLY | O_DIRECTORY);
  const long length = syscall(SYS_getdents64, directory, entries, sizeof entries);
  CHECK(length > 0 && close(directory) == 0);
  int count = 0;
  for (long at = 0; at < length && count < kMostThreads; at += ((struct dirent*)&entries[at])->d_reclen) {
    const pid_t thread = atoi(((struct dirent*)&entries[at])->d_name);
    if (thread != 0 && is_living(thread)) threads[count++] = thread;
  }
  return count;
}

int living_threads(void) {
  pid_t threads[kMostThreads];
  return list_living(threads);
}

pid_t another_thread(pid_t known) {
  pid_t threads[kMostThreads];
  for (int left = list_living(threads); left != 0; --left) {
    if (threads[left - 1] != known && threads[left - 1] != thread_id()) return threads[left - 1];
  }
  return 0;
}

pid_t thread_id(void) { return (pid_t)syscall(SYS_gettid); }

static atomic_int newest_sleeper;
static atomic_int sleeper_to_end;

static void* sleep_until_ended(void* unused) {
  const pid_t self = thread_id();
  newest_sleeper = self;
  AWAIT(sleeper_to_end == self);
  return unused;
}

struct Sleeper start_sleeper(void) {
  newest_sleeper = 0;
  const pthread_t thread = start(sleep_until_ended, NULL);
  AWAIT(newest_sleeper != 0);
  return (struct Sleeper){thread, newest_sleeper};
}

void end_sleeper(struct Sleeper sleeper) {
  sleeper_to_end = sleeper.id;
  CHECK(pthread_join(sleeper.thread, NULL) == 0);
}

void* grow_heap(void* unused) {
  allocate_list(4 * kMiB, 1024);
  free_list(allocate_list(2 * kMiB, 300));
  return unused;
}

int status_of_child(void (*work)(void)) {
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL); /* one that hangs must not outlive an interrupted run */
    work();
    _exit(0);
  }
  int status = 0;
  CHECK(child > 0 && waitpid(child, &status, 0) == child);
  return status;
}
