// Found before the allocator's header of this name, so that every lock in the library reports to recording.cpp.
#pragma once

#define Mutex RealMutex
#include_next "os/mutex.hpp"
#undef Mutex

#include "recording.hpp"

namespace arena::os {

class Mutex {
 public:
  bool try_lock() {
    if (contention::is_first_try() || !mutex_.try_lock()) return false;
    contention::record(this, contention::Action::kTried);
    return true;
  }

  void lock() {
    if (!mutex_.try_lock()) {
      contention::stop_clock();
      mutex_.lock();
      contention::start_clock();
    }
    contention::record(this, contention::Action::kLocked);
  }

  void unlock() {
    contention::record(this, contention::Action::kUnlocked);
    contention::stop_clock();  // waking a sleeper is a cost of having too few cores
    mutex_.unlock();
    contention::start_clock();
  }

  [[nodiscard]] bool is_held() const { return mutex_.is_held(); }

 private:
  RealMutex mutex_;
};

}  // namespace arena::os
