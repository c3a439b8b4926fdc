// A process that a tool makes requests of (api/requests.hpp). This is the only code that writes to another process.
//
// It writes through a descriptor of /proc/PID/mem, which stays with one address space. So once the process has ended or
// called exec, nothing is written to whatever has its number or those addresses.
#pragma once

#include "api/requests.hpp"
#include "common/file.hpp"
#include "common/memory.hpp"
#include "stats/record.hpp"

namespace arena::outside {

// Everything here throws Failure.
class Target {
 public:
  explicit Target(const Process& process);

  [[nodiscard]] const Process& process() const { return process_; }
  [[nodiscard]] const stats::Record& record() { return *record_; }
  [[nodiscard]] bool has_helper();

  // After a read by other means: that was of this address space. It also finds a thread to read through next.
  void check_presence();

  // `calls` names the system calls that a request needs beyond arena's usual ones, or is empty.
  void check_confinement(const std::string& calls) const;

  // The result is the request as it was sent, with its ticket.
  requests::Request send(size_t kind, requests::Request request);

  // The last that any tool has sent.
  requests::Request last_request(size_t kind);

  enum class Stage : uint8_t { kWaiting, kTaken, kAnswered, kReplaced };
  struct Progress {
    Stage stage = Stage::kWaiting;
    int error = 0;
    uint64_t bytes = 0;
  };
  Progress progress_of(size_t kind, const requests::Request& sent);

  // Why a request is still waiting, as the end of a sentence.
  std::string what_it_waits_for();

  template <typename T>
  Copy<T> read(const T* remote) {
    Copy<T> copy;
    check_transfer(pread(memory_.descriptor(), &copy, sizeof(T), static_cast<off_t>(address_of(remote))), sizeof(T));
    return copy;
  }

 private:
  void write(const void* remote, const void* bytes, size_t count);
  void check_transfer(ssize_t count, size_t wanted) const;
  void check_door();
  void divert_next_allocation();

  Process process_;
  File memory_;
  Copy<stats::Record> record_{};
};

}  // namespace arena::outside
