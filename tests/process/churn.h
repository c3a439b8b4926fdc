/* What the small C programs of these tests share. They use nothing but libc, so they also run on other ports. */
#pragma once

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static inline void check(int holds, const char* what, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: failed: %s\n", line, what);
  _exit(1);
}
#define CHECK(condition) check(!!(condition), #condition, __LINE__)

/* Allocates, checks and frees blocks of many sizes: more than a thread keeps at hand, so that it must take locks. */
static inline void churn(void) {
  enum { kBlocks = 200 };
  unsigned char* blocks[kBlocks];
  for (size_t i = 0; i < kBlocks; ++i) {
    blocks[i] = (unsigned char*)malloc(16 + i * i * i / 16);
    CHECK(blocks[i]);
    memset(blocks[i], (int)i, 16);
  }
  for (size_t i = 0; i < kBlocks; ++i) {
    CHECK(blocks[i][0] == i && blocks[i][15] == i);
    free(blocks[i]);
  }
}

/* Churns, and says so without stdio, which may not be ready yet or any more. */
static inline void churn_in(const char* stage) {
  churn();
  CHECK(write(STDOUT_FILENO, stage, strlen(stage)) > 0 && write(STDOUT_FILENO, "\n", 1) == 1);
}

static inline pthread_t start(void* (*work)(void*), void* argument) {
  pthread_t thread;
  CHECK(pthread_create(&thread, NULL, work, argument) == 0);
  return thread;
}

static inline void fork_and_churn(void) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    churn();
    _exit(0);
  }
  int status = 0;
  CHECK(waitpid(child, &status, 0) == child && status == 0);
}
