/* System call filters, as sandboxes install them. */
#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "harm/cases.h"

#define WHICH_CALL BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))
#define OTHERWISE(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), OTHERWISE(action)
#define ALLOW(call) ON(call, SECCOMP_RET_ALLOW)

/* For all threads of the process. */
static inline void confine(struct sock_filter* rules, unsigned short count) {
  const struct sock_fprog filter = {count, rules};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &filter) != 0) {
    skip_because("no filter can be installed here");
  }
}
