#pragma once

#include <cstdint>
#include <string>

namespace launcher {

// Counts one of the kernel's tracepoints in this process's future children, from their exec on, threads and
// descendants included. Unlike strace it never stops the thread that it counts.
class TracepointCounter {
 public:
  // `id` is from tracefs; `filter`, if not empty, is in tracefs's syntax. Throws if the kernel refuses.
  TracepointCounter(std::uint64_t id, const std::string& filter);
  TracepointCounter(const TracepointCounter&) = delete;
  TracepointCounter& operator=(const TracepointCounter&) = delete;
  ~TracepointCounter();

  [[nodiscard]] std::uint64_t count() const;

 private:
  int file_;
};

}  // namespace launcher
