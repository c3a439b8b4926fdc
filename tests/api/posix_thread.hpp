// Threads with what std::thread cannot give: a stack size, and cancellation.
#pragma once

#include <pthread.h>

#include <system_error>

#include "support/block.hpp"

namespace support {

inline pthread_t start_thread(void* (*work)(void*), void* argument = nullptr, size_t stack_size = 128 * kKiB) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_t thread{};
  int error = pthread_attr_setstacksize(&attributes, stack_size);
  if (error == 0) error = pthread_create(&thread, &attributes, work, argument);
  pthread_attr_destroy(&attributes);
  if (error != 0) throw std::system_error(error, std::generic_category(), "pthread_create");
  return thread;
}

inline void* join(pthread_t thread) {
  void* result = nullptr;
  pthread_join(thread, &result);
  return result;
}

}  // namespace support
