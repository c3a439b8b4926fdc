// What /proc says of a process.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/range.hpp"
#include "common/failure.hpp"

namespace arena::outside {

// The whole process's memory, in bytes.
struct Footprint {
  uint64_t anonymous = 0;
  uint64_t files = 0;
  uint64_t shared = 0;
  uint64_t swapped = 0;
  uint64_t peak = 0;  // 0 if the kernel does not say
  uint64_t address_space = 0;

  [[nodiscard]] uint64_t resident() const { return anonymous + files + shared; }
};

// Whether pages of files and of shared memory count in full, or are divided among the processes that have them.
enum class Sharing : uint8_t { kInFull, kDivided };

// As the kernel numbers them.
enum class Seccomp : uint8_t { kNone, kStrict, kFilter };

struct Mapping {
  Range range;
  std::string device;
  uint64_t inode = 0;  // 0 unless it is of a file
  std::string path;    // any bytes
  uint64_t offset = 0;
  bool is_code = false;
  bool is_data = false;  // writable and private
};

class Process {
 public:
  // The number of any of its threads will do. These throw Failure.
  explicit Process(pid_t id);

  [[nodiscard]] pid_t id() const { return id_; }
  [[nodiscard]] const std::string& name() const { return name_; }  // any bytes
  [[nodiscard]] uint64_t threads() const { return threads_; }

  // Numbers are used again, but not within a tick of the clock.
  bool operator==(const Process& other) const { return id_ == other.id_ && start_time_ == other.start_time_; }

  // The same process, as it is now.
  [[nodiscard]] Process again() const;

  // A thread that was alive. The kernel shows no memory through one that has ended, even if that is the main one.
  [[nodiscard]] pid_t thread() const { return thread_; }
  [[nodiscard]] std::string path_of(const char* file) const;

  // Whether that thread is still there, so that what was read through it is whole and the process's own.
  [[nodiscard]] bool is_unchanged() const;

  [[nodiscard]] Footprint footprint(Sharing sharing) const;
  [[nodiscard]] std::vector<Mapping> mappings() const;

  // Each thread has its own. This is that of any thread that has one.
  [[nodiscard]] Seccomp seccomp() const;
  [[nodiscard]] bool is_stopped() const;

 private:
  pid_t id_;
  pid_t thread_ = 0;
  std::string name_;
  uint64_t threads_ = 0;
  uint64_t start_time_ = 0;
};

// The process's children, theirs, and so on.
std::vector<pid_t> descendants_of(pid_t id);

// For the errno of a call on a process that was there.
[[noreturn]] void fail_with_errno(const char* call);

}  // namespace arena::outside
