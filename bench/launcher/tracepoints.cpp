#include "tracepoints.hpp"

#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "require.hpp"

namespace launcher {
namespace {

int open_counter(std::uint64_t id) {
  perf_event_attr event{};
  event.size = sizeof(event);
  event.type = PERF_TYPE_TRACEPOINT;
  event.config = id;
  event.disabled = 1;  // and it stays so in the launcher, which never execs
  event.inherit = 1;
  event.enable_on_exec = 1;
  return static_cast<int>(syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC));
}

}  // namespace

TracepointCounter::TracepointCounter(std::uint64_t id, const std::string& filter) : file_(open_counter(id)) {
  require(file_ >= 0, "perf_event_open");
  require(filter.empty() || ioctl(file_, PERF_EVENT_IOC_SET_FILTER, filter.c_str()) == 0, "a tracepoint's filter");
}

TracepointCounter::~TracepointCounter() { close(file_); }

std::uint64_t TracepointCounter::count() const {
  std::uint64_t value = 0;
  require(read(file_, &value, sizeof(value)) == sizeof(value), "reading a tracepoint's count");
  return value;
}

}  // namespace launcher
