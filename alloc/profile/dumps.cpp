#include "profile/dumps.hpp"

#include <algorithm>
#include <climits>

#include "base/output.hpp"
#include "os/atomic.hpp"
#include "os/files.hpp"
#include "os/keep_errno.hpp"
#include "os/process.hpp"
#include "os/report.hpp"
#include "os/scratch.hpp"
#include "profile/pprof.hpp"
#include "spans/bookkeeping.hpp"

namespace arena::profile {
namespace {

// A directory, the setting, and our endings. The kernel refuses what is too long.
using Path = std::array<char, 2 * PATH_MAX + 64>;

// Each is written once, over zeros.
struct Paths {
  Path latest, draft, numbered, numbered_draft, expired;
};

enum class Numbered : uint8_t { kNo, kYes };

// Absolute, since the program may change its directory. Stored with release, to pair with the acquire of each load.
constinit Atomic<const char*> stem{nullptr};

// Relaxed: they order nothing.
constinit Atomic<uint64_t> drafts{0};
constinit Atomic<uint64_t> warned_process{0};
constinit Atomic<uint64_t> last_dump{0};  // the process in the high half, so that a forked child counts anew

uint64_t next_dump_number(uint64_t process) {
  uint64_t last = last_dump.load(kRelaxed);
  for (;;) {
    const uint64_t next = (last >> 32 == process ? last : process << 32) + 1;
    if (last_dump.compare_exchange_weak(last, next, kRelaxed)) return next & UINT32_MAX;
  }
}

// Several threads and signal handlers may write at once, each to a draft of its own.
const char* name_draft(Path& draft, const char* path) {
  Output(draft) << path << ".draft" << os::process_id() << "-" << drafts.fetch_add(1, kRelaxed);
  return draft.data();
}

// Closes the file, which may have failed to open.
int write_and_close(int file) {
  if (file < 0) return errno;
  const int error = write_pprof(file) ? 0 : errno;
  return os::close_file(file) || error != 0 ? error : errno;
}

// `error` is that of writing the draft.
int publish(const char* draft, const char* path, int error) {
  if (error == 0 && !os::rename_file(draft, path)) error = errno;
  if (error != 0) os::remove_file(draft);
  return error;
}

// The oldest dump goes only once the newest is whole. On a file system without hard links, that is written again.
int keep_numbered(Paths& paths, uint64_t process) {
  const char* second = name_draft(paths.numbered_draft, paths.latest.data());
  const int error = os::link_file(paths.draft.data(), second) ? 0 : write_and_close(os::create_file(second));
  if (error != 0) return publish(second, nullptr, error);

  const uint64_t number = next_dump_number(process);
  Output(paths.numbered) << paths.latest.data() << "." << number;
  if (const int failure = publish(second, paths.numbered.data(), 0)) return failure;
  if (number > kDumpsKept) {
    Output(paths.expired) << paths.latest.data() << "." << number - kDumpsKept;
    os::remove_file(paths.expired.data());
  }
  return 0;
}

int replace_own_file(const char* start, uint64_t process, Numbered numbered) {
  const os::Scratch<Paths> scratch;
  if (!scratch) return ENOMEM;
  Paths& paths = *scratch;
  Output(paths.latest) << start << "." << process;
  const char* draft = name_draft(paths.draft, paths.latest.data());
  const int error = write_and_close(os::create_file(draft));
  const int numbering_error = error == 0 && numbered == Numbered::kYes ? keep_numbered(paths, process) : 0;
  const int failure = publish(draft, paths.latest.data(), error);
  return failure != 0 ? failure : numbering_error;
}

int write_own_file_or_warn(Numbered numbered) {
  const char* start = stem.load(kAcquire);
  if (start == nullptr) return ENOTSUP;
  const os::KeepErrno keep;
  const uint64_t process = os::process_id();
  const int error = replace_own_file(start, process, numbered);
  if (error != 0 && warned_process.exchange(process, kRelaxed) != process) {
    const std::string_view cause = os::describe(error);
    const Decimal number(static_cast<uint64_t>(error));
    warn({"cannot write the heap profile (", cause.empty() ? "errno " : cause, cause.empty() ? number.text() : "",
          "): ", start, ".", Decimal(process).text()});
  }
  return error;
}

}  // namespace

bool name_files(std::string_view name) {
  const char* none = stem.load(kAcquire);
  if (none != nullptr) return true;
  auto* path = static_cast<Path*>(bookkeeping::allocate(sizeof(Path)));
  if (path == nullptr) return false;
  size_t length = name.starts_with('/') ? 0 : os::working_directory(path->data(), PATH_MAX);
  if (length != 0) (*path)[length++] = '/';
  *std::ranges::copy(name, path->begin() + length).out = '\0';
  stem.compare_exchange_strong(none, path->data(), kRelease, kRelaxed);
  return true;
}

// Anything else, such as a pipe or the empty file that mkstemp made, must stay the same file. So must one in a
// directory that takes no draft, or one that is a mount point.
int write_to(const char* path) {
  const os::KeepErrno keep;
  if (const std::optional<unsigned> permissions = os::permissions_if_replaceable(path)) {
    const os::Scratch<Path> room;
    if (!room) return ENOMEM;
    const char* draft = name_draft(*room, path);
    const int error = publish(draft, path, write_and_close(os::create_file(draft, *permissions)));
    if (error != EACCES && error != EPERM && error != EROFS && error != EBUSY && error != ENAMETOOLONG) return error;
  }
  return write_and_close(os::open_to_write(path));
}

int write_own_file() { return write_own_file_or_warn(Numbered::kNo); }

int dump() { return write_own_file_or_warn(Numbered::kYes); }

}  // namespace arena::profile
