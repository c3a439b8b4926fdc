/* Two things that glibc's malloc survives: a system call filter that kills on mincore, as systemd's @system-service
 * does, and fork from a signal handler in a program with one thread. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

static volatile sig_atomic_t forked;

static int forbid_mincore(void) {
  struct sock_filter rules[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_mincore, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
}

static void arm_timer(void) {
  const struct itimerval soon = {{0, 0}, {0, 200}};
  setitimer(ITIMER_REAL, &soon, NULL);
}

static void fork_and_wait(int signal) {
  (void)signal;
  const pid_t child = fork();
  if (child == 0) _exit(0);
  waitpid(child, NULL, 0);
  forked = 1;
}

int main(void) {
  signal(SIGALRM, fork_and_wait);
  for (int round = 0; round < 100; ++round) {
    forked = 0;
    arm_timer();
    while (!forked) free(malloc(1 << 20));
  }

  if (!forbid_mincore()) return 77;
  for (int round = 0; round < 3; ++round) free(calloc(2, 1 << 20));
  for (int block = 0; block < 100000; ++block) memset(malloc(500), 1, 500);
  return 0;
}
