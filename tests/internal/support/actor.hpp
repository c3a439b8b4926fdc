// A thread that runs what it is given while the caller waits, and sleeps in between. So a test decides every turn.
#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace arena {

class Actor {
 public:
  ~Actor() { run(nullptr); }

  // Null ends the thread.
  void run(const std::function<void()>& work) {
    std::unique_lock lock(mutex_);
    work_ = &work;
    changed_.notify_all();
    changed_.wait(lock, [this] { return work_ == nullptr; });
  }

 private:
  void serve() {
    std::unique_lock lock(mutex_);
    for (bool goes_on = true; goes_on;) {
      changed_.wait(lock, [this] { return work_ != nullptr; });
      goes_on = *work_ != nullptr;
      if (goes_on) (*work_)();
      work_ = nullptr;
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  const std::function<void()>* work_ = nullptr;
  std::jthread thread_{[this] { serve(); }};
};

}  // namespace arena
