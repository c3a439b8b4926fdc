/* PROGRAM MODE [PATTERN] runs the cases whose names match, side by side. MODE says what the program was started with:
 * one of tests/modes.cmake, or `archive` or `fully_static` if it is linked to libarena.a. */
#include <fnmatch.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include "harm/cases.h"

extern const char* arena_design(void) __attribute__((weak));

enum { kSkipped = 77, kMostCases = 100, kPatienceSeconds = 60 };

static struct Case cases[kMostCases];
static size_t case_count;
static char** command;

void add_case(struct Case added) {
  CHECK(case_count < kMostCases);
  cases[case_count++] = added;
}

static bool is_mode(const char* mode) { return strcmp(command[1], mode) == 0; }

bool has(int needs) {
  int missing = geteuid() == 0 ? 0 : kRoot;
  if (is_mode("glibc")) missing |= kArena | kHelper;
  if (is_mode("fully_static")) missing |= kHelper;
  if (is_mode("checked")) missing |= kUnchecked;
  if (!is_mode("tiered") && !is_mode("per-thread") && !is_mode("archive") && !is_mode("fully_static")) {
    missing |= kThreadHeaps;
  }
  return (needs & missing) == 0;
}

void skip_because(const char* reason) {
  fprintf(stderr, "%s\n", reason);
  _exit(kSkipped);
}

static void execute_self(void) {
  execv("/proc/self/exe", command);
  CHECK(!"the program can be executed");
}

void start_again_after(void (*prepare)(void)) {
  if (getenv("HARM_SECOND_LIFE") != NULL) return;
  setenv("HARM_SECOND_LIFE", "1", 1);
  prepare();
  execute_self();
}

static pid_t start_case(const struct Case* started, int output) {
  const pid_t child = fork();
  CHECK(child >= 0);
  if (child != 0) return child;
  dup2(output, STDERR_FILENO);
  setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  setenv("HARM_CASE", started->name, 1);
  if (*started->setting != '\0') putenv((char*)started->setting);
  execute_self();
  return 0;
}

static void show(int output) {
  char text[4096];
  const ssize_t length = pread(output, text, sizeof text, 0);
  if (length > 0) fwrite(text, 1, (size_t)length, stdout);
}

/* A case that hangs may have every signal blocked, and children that hang too. False if it failed. */
static bool finish_case(const char* name, pid_t child, int output, double deadline) {
  siginfo_t end = {0};
  AWAIT((waitid(P_PID, child, &end, WEXITED | WNOHANG | WNOWAIT) == 0 && end.si_pid != 0) || seconds() > deadline);
  kill(-child, SIGKILL);
  waitpid(child, NULL, 0);

  const bool has_exited = end.si_pid != 0 && end.si_code == CLD_EXITED;
  if (has_exited && (end.si_status == 0 || end.si_status == kSkipped)) {
    printf("%-7s %s\n", end.si_status == 0 ? "passed" : "skipped", name);
    if (end.si_status != 0) show(output);
    return true;
  }
  printf("FAILED  %s: %s\n", name, end.si_pid == 0 ? "it hangs" : has_exited ? "a check" : strsignal(end.si_status));
  show(output);
  return false;
}

static int run_all(const char* pattern) {
  pid_t children[kMostCases] = {0};
  int outputs[kMostCases] = {0}; /* what each writes to standard error */
  size_t started = 0;
  for (size_t i = 0; i < case_count; ++i) {
    if (fnmatch(pattern, cases[i].name, 0) != 0 || !has(cases[i].needs & ~kRoot)) continue;
    outputs[i] = memfd_create("output", MFD_CLOEXEC);
    children[i] = start_case(&cases[i], outputs[i]);
    ++started;
  }
  CHECK(started != 0);
  const double deadline = seconds() + kPatienceSeconds;
  bool all_passed = true;
  for (size_t i = 0; i < case_count; ++i) {
    if (children[i] != 0) all_passed &= finish_case(cases[i].name, children[i], outputs[i], deadline);
  }
  return all_passed ? 0 : 1;
}

int main(int count, char** arguments) {
  CHECK(count == 2 || count == 3);
  command = arguments;
  CHECK((arena_design == NULL) == is_mode("glibc"));
  const char* name = getenv("HARM_CASE");
  if (name == NULL) return run_all(count == 3 ? arguments[2] : "*");

  for (size_t i = 0; i < case_count; ++i) {
    if (strcmp(name, cases[i].name) != 0) continue;
    if (!has(cases[i].needs)) skip_because("it needs root");
    cases[i].run();
    return 0;
  }
  return 1;
}
